"""An exercise, the question that it becomes for one student, and the verdict on an answer."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from workbench.errors import InputError
from workbench.exercises.figures import FIGURES, Figure
from workbench.exercises.formulas import Scope
from workbench.exercises.quantities import FUNCTIONS

type Answer = float | str

SEEDS = 1_000_000
"""Students' seeds lie below this, and the spare ones above."""
_TRIES = 3
_ROUNDING = 1e-9  # So that an answer exactly one tolerance away is right on every machine.


def fingerprint(text: str) -> int:
    """A number that looks random, and is the same on every machine and in every release."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


class Verdict(NamedTuple):
    correct: bool
    feedback: str

    def __repr__(self) -> str:
        return self.feedback


@dataclass(frozen=True)
class Question:
    """An exercise with one student's numbers in it. The fields are those of `Exercise`."""

    given: dict[str, Any]
    text: str
    options: list[str]
    answer: Answer
    tolerance: float
    mistakes: list[tuple[Answer, str]]
    hint: str
    solution: str
    table: list[list[str]]
    figure: Figure | None
    screen: dict[str, Any]

    def read(self, text: str) -> Answer:
        """What a student typed or chose, as an answer."""
        if self.options:
            if text not in self.options:
                raise InputError(f"Choose one of: {', '.join(self.options)}.")
            return text
        try:
            number = float(text.strip().removesuffix("%").replace("−", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError("Type one number, with a decimal point and no commas, such as 0.25.")
        return number

    def check(self, text: str) -> Verdict:
        answer = self.read(text)
        if self._is_near(answer, self.answer):
            return Verdict(True, f"Correct. {self.solution}")
        near = [mistake for mistake in self.mistakes if self._is_near(answer, mistake[0])]
        nearest = min(near, key=lambda mistake: _distance(answer, mistake[0]), default=None)
        return Verdict(False, f"Not yet. {self.hint if nearest is None else nearest[1]}")

    def _is_near(self, answer: Answer, target: Answer) -> bool:
        return _distance(answer, target) <= self.tolerance + _ROUNDING


def _distance(first: Answer, second: Answer) -> float:
    if isinstance(first, str) or isinstance(second, str):
        return 0 if first == second else math.inf
    return abs(first - second)


@dataclass(frozen=True, eq=False)
class Exercise:
    """One `[exercise.name]` table of an exercise file. docs/teaching.md describes the fields."""

    name: str
    lesson: str
    title: str
    question: str
    answer: str | float
    solution: str
    kind: str = "Calculate"
    hint: str = "Check your working, and try again."
    given: Mapping[str, Any] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)
    tolerance: str | float = "0.02 * abs(answer)"
    mistakes: Mapping[str, str] = field(default_factory=dict)
    table: list[list[str]] = field(default_factory=list)
    figure: str = ""
    screen: Mapping[str, Any] = field(default_factory=dict)

    def pose(self, seed: int) -> Question:
        """The question for the student with this seed. It may take a second or two.

        Now and then a simulated cohort gives no answer, so that a spare seed takes its place.
        """
        errors = []
        for spare in range(_TRIES):
            try:
                return self._pose(seed + spare * SEEDS)
            except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
                errors.append(error)
        raise InputError(f"The exercise {self.name!r} cannot be set. {errors[0]}") from errors[0]

    def _pose(self, seed: int) -> Question:
        scope = Scope(FUNCTIONS | FIGURES, seed=seed)
        for name, rule in self.given.items():
            scope.values[name] = _draw(rule, scope, fingerprint(f"{seed}/{self.name}/{name}"))
        given, fill = dict(scope.values), scope.format

        def solve(formula: str | float) -> Answer:
            return fill(str(formula)) if self.options else float(scope.evaluate(formula))

        scope.values["answer"] = answer = solve(self.answer)
        question = Question(
            given,
            text=fill(self.question),
            options=[fill(option) for option in self.options],
            answer=answer,
            tolerance=0.0 if self.options else float(scope.evaluate(self.tolerance)),
            mistakes=[(solve(wrong), fill(why)) for wrong, why in self.mistakes.items()],
            hint=fill(self.hint),
            solution=fill(self.solution),
            table=[[fill(cell) for cell in row] for row in self.table],
            figure=scope.evaluate(self.figure) if self.figure else None,
            screen={name: scope.evaluate(formula) for name, formula in self.screen.items()},
        )
        if not question.check(str(answer)).correct:
            raise InputError("Its tolerance must be 0 or more.")
        if len({len(row) for row in self.table}) > 1:
            raise InputError("The rows of its table differ in length.")
        if not isinstance(question.figure, Figure | None):
            raise InputError(f"Its figure must come from one of: {', '.join(FIGURES)}.")
        return question


def _draw(rule: Any, scope: Scope, chance: int) -> Any:
    match rule:
        case [_, *_]:
            return rule[chance % len(rule)]
        case {"from": low, "to": high, "step": step} if low <= high and step > 0:
            steps = math.floor((high - low) / step + _ROUNDING)
            return round(low + step * (chance % (steps + 1)), 10)
        case str() | int() | float():
            return scope.evaluate(rule)
    raise InputError(f"{rule} is not a number, a formula, a list or a rising from, to and step.")
