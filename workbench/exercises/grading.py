"""Marks, worked out afresh from each student's seed and answers."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from workbench.errors import InputError
from workbench.exercises.course import Course, load_course
from workbench.exercises.exercise import Question, Verdict
from workbench.exercises.progress import Record, read_record
from workbench.fitting.engine import Progress, no_progress
from workbench.studies.processes import on_this_machine

_FEW_STUDENTS = 5  # Are marked before other processes could start.
_COUNTS = ["seed", "solved", "at_first_try", "attempted", "out_of"]


class Standing(NamedTuple):
    """The first right answer or else the latest, and how many `tries` it took to get there."""

    answer: str = ""
    verdict: Verdict = Verdict(False, "")
    tries: int = 0


def standing(question: Question, answers: Iterable[str]) -> Standing:
    latest = Standing()
    for tries, answer in enumerate(answers, 1):
        try:
            latest = Standing(answer, question.check(answer), tries)
        except InputError as error:
            latest = Standing(answer, Verdict(False, str(error)), tries)
        if latest.verdict.correct:
            break
    return latest


def grade(
    folder: str | Path,
    course: str | Path | None = None,
    progress: Progress = no_progress,
    *,
    workers: int | None = None,
) -> pd.DataFrame:
    """A row for each student with a progress file in `folder` or its subfolders.

    Each exercise has a column: 1 if solved, 0 if not, and empty if not attempted. A student's
    several files count together. A file that cannot be read has a row with only its `problem`.
    Some questions need a fit, so a class is marked on `workers` processes: by default one a core.
    """
    folder, offered = Path(folder), load_course(course)
    paths = sorted(path for path in folder.rglob("*.json", case_sensitive=False) if path.is_file())
    if not paths:
        raise InputError(f"{str(folder)!r} is not a folder with progress files (*.json) in it.")
    records: dict[str, Record] = {}
    files: dict[str, list[str]] = {}
    unread = []
    for path in paths:
        name = path.relative_to(folder).as_posix()
        try:
            record = read_record(path)
        except (InputError, OSError) as error:
            unread.append({"student": "", "files": name, "problem": str(error)})
        else:
            records[record.identity] = records.get(record.identity, record).merged(record)
            files.setdefault(record.identity, []).append(name)
    if workers is None and len(records) <= _FEW_STUDENTS:
        workers = 1
    marked = {}
    finished = on_this_machine(partial(_row, course=offered), list(records.values()), workers)
    with closing(finished):
        for identity, row in finished:
            marked[identity] = row | {"files": "; ".join(files[identity])}
            progress(len(marked) / len(records))
    rows = [marked[identity] for identity in sorted(marked)]
    numbers = [*_COUNTS, *offered.exercises]
    table = pd.DataFrame(rows + unread, columns=["student", *numbers, "files", "problem"])
    return table.astype(dict.fromkeys(numbers, "Int64"))


def _row(record: Record, course: Course) -> tuple[str, dict[str, Any]]:
    marks, problems = {}, []
    for name in dict.fromkeys(attempt.exercise for attempt in record.attempts):
        try:
            if name not in course.exercises:
                raise InputError(f"{name!r} is not an exercise of this course.")
            marks[name] = standing(course.exercises[name].pose(record.seed), record.answers(name))
        except InputError as error:
            problems.append(str(error))
    tries = [mark.tries for mark in marks.values() if mark.verdict.correct]
    counts = [record.seed, len(tries), tries.count(1), len(marks), len(course.exercises)]
    return record.identity, {
        **{name: int(mark.verdict.correct) for name, mark in marks.items()},
        **dict(zip(_COUNTS, counts, strict=True)),
        "student": record.student,
        "problem": " ".join(problems),
    }


def answer_key(student: str, course: str | Path | None = None) -> pd.DataFrame:
    """One student's right answers, by exercise."""
    seed = Record(student).seed
    rows = [
        (exercise.lesson, name, (question := exercise.pose(seed)).answer, question.tolerance)
        for name, exercise in load_course(course).exercises.items()
    ]
    return pd.DataFrame(rows, columns=["lesson", "exercise", "answer", "tolerance"])
