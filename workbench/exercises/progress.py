"""A student's record: their name and what they answered. It holds no marks, so none are trusted."""

import json
import re
import unicodedata
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

from workbench.errors import InputError
from workbench.exercises.exercise import SEEDS, fingerprint

FORMAT, VERSION = "workbench-progress", 1
MAX_BYTES = 1_000_000
MAX_NAME = MAX_ANSWER = 100


class Attempt(NamedTuple):
    time: str
    exercise: str
    answer: str


@dataclass(frozen=True)
class Record:
    """`attempts` are in order of time."""

    student: str
    attempts: tuple[Attempt, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "student", " ".join(self.student.split()))
        if not 0 < len(self.student) <= MAX_NAME:
            raise InputError(f"Give a name or student number of 1 to {MAX_NAME} characters.")

    @property
    def identity(self) -> str:
        """The name, whatever its letter case."""
        return unicodedata.normalize("NFKC", self.student).casefold()

    @property
    def seed(self) -> int:
        """It follows from the name, so a copied file under another name has other questions."""
        return fingerprint(self.identity) % SEEDS

    @property
    def filename(self) -> str:
        letters = "-".join(re.findall(r"\w+", self.identity))[:40]
        return f"progress-{letters}-{self.seed}.json"

    def answers(self, exercise: str) -> list[str]:
        return [attempt.answer for attempt in self.attempts if attempt.exercise == exercise]

    def with_answer(self, exercise: str, answer: str) -> Self:
        if self.answers(exercise)[-1:] == [answer]:
            return self
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        return replace(self, attempts=(*self.attempts, Attempt(now, exercise, answer)))

    def merged(self, other: "Record") -> Self:
        """With the attempts that the same student made in another tab, notebook or file."""
        if other.identity != self.identity:
            raise InputError(f"The work of {other.student} cannot join that of {self.student}.")
        return replace(self, attempts=tuple(sorted({*self.attempts, *other.attempts})))

    def to_json(self) -> str:
        heading = {"format": FORMAT, "version": VERSION, "student": self.student}
        attempts = [attempt._asdict() for attempt in self.attempts]
        return json.dumps(heading | {"attempts": attempts}, indent=1)


def parse_record(content: bytes | str) -> Record:
    if len(content) > MAX_BYTES:
        raise InputError(f"This is not a progress file: it has over {MAX_BYTES:,} bytes.")
    try:
        data = json.loads(content)
        json.dumps(data, ensure_ascii=False).encode()  # JSON can spell half a character.
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not a progress file: {error}.") from error
    match data:
        case {"format": kind, "version": int(version)} if kind == FORMAT and version > VERSION:
            raise InputError("This progress file is from a later release. Update the workbench.")
        case {"format": kind, "version": 1, "student": str(name), "attempts": list(attempts)}:
            if kind == FORMAT:
                return Record(name, tuple(sorted(map(_attempt, attempts))))
    raise InputError("This is not a progress file: it lacks a format, student or attempts.")


def _attempt(data: object) -> Attempt:
    match data:
        case {"time": str(time), "exercise": str(exercise), "answer": str(answer)}:
            return Attempt(time, exercise, answer)
    raise InputError("This progress file is damaged: an attempt lacks a time, exercise or answer.")


def read_record(path: Path) -> Record:
    with path.open("rb") as file:
        return parse_record(file.read(MAX_BYTES + 1))


def add_to_folder(record: Record, folder: Path) -> Record:
    """Save the record together with what the student's file already holds, and return both."""
    path = folder / record.filename
    if path.exists():
        record = record.merged(read_record(path))
    draft = path.with_suffix(".part")
    draft.write_text(record.to_json())
    draft.replace(path)
    return record


def latest_in_folder(folder: Path) -> Record | None:
    files = sorted(folder.glob("progress-*.json"), key=lambda path: path.stat().st_mtime)
    return read_record(files[-1]) if files else None
