"""The exercises and presets on offer: the bundled ones, and those of a lecturer's file."""

import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from workbench.errors import InputError
from workbench.exercises import COURSE_VARIABLE
from workbench.exercises.exercise import Exercise
from workbench.model.spec import require_choice


class Preset(NamedTuple):
    """A button that puts a lesson's settings in place."""

    lesson: str
    title: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Course:
    exercises: dict[str, Exercise]
    presets: list[Preset]

    def exercises_of(self, lesson: str) -> list[Exercise]:
        return [exercise for exercise in self.exercises.values() if exercise.lesson == lesson]


def lecturers_file() -> str | None:
    """Only whoever starts the process can name it, never a page or a progress file."""
    return os.environ.get(COURSE_VARIABLE) or None


def load_course(path: str | Path | None = None) -> Course:
    """The bundled course, with the file at `path` or else the one in $WORKBENCH_COURSE."""
    path = path or lecturers_file()
    return _bundled() if path is None else _extended(Path(path).read_bytes(), str(path))


@cache
def _bundled() -> Course:
    files = sorted(Path(__file__).with_name("bank").glob("*.toml"))
    parts = [_read(file.read_bytes(), file.name) for file in files]
    return Course({name: item for part in parts for name, item in part.exercises.items()}, [])


@cache
def _extended(content: bytes, source: str) -> Course:
    bundled, own = _bundled(), _read(content, source)
    lessons = dict.fromkeys(exercise.lesson for exercise in bundled.exercises.values())
    for preset in own.presets:
        require_choice("lesson", preset.lesson, lessons)
    for name, exercise in own.exercises.items():
        if name in bundled.exercises:
            raise InputError(f"{source}: {name!r} is the name of a bundled exercise. Rename it.")
        require_choice("lesson", exercise.lesson, lessons)
        exercise.pose(seed=0)  # So that the lecturer meets a fault before a student does.
    return Course(bundled.exercises | own.exercises, own.presets)


def _read(content: bytes, source: str) -> Course:
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
        for name in tables:
            require_choice("table", name, ("exercise", "preset"))
        return Course(
            {name: Exercise(name, **own) for name, own in tables.get("exercise", {}).items()},
            [Preset(**own) for own in tables.get("preset", [])],
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{source} is not a course file: {error}") from error
