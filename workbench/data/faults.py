"""What is wrong with a user's tables, gathered so that it can all be said at once."""

import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple, Self, SupportsInt

from workbench.data.options import ReadOptions
from workbench.errors import InputError

_LONGEST_QUOTE = 60


class Remedy(NamedTuple):
    """A change to one of the `ReadOptions`. A `value` of None is the user's to choose."""

    action: str
    option: str
    value: Any = None

    def applied_to(self, options: ReadOptions) -> ReadOptions:
        current = getattr(options, self.option)
        adds = self.option in ("exclude", "categorical", "missing")
        value: Any = (*current, *self.value) if adds else self.value
        return replace(options, **{self.option: value})

    def __str__(self) -> str:
        flag = "--" + self.option.replace("_", "-")
        if self.value is None:
            return f"{self.action}: {flag}, or {self.option}= in Python"
        if self.value is not True:
            text = _as_typed(self.value)
            flag += ("=" if text.startswith("-") else " ") + shlex.quote(text)
        return f"{self.action}: {flag}, or {self.option}={self.value!r} in Python"


def _as_typed(value: str | tuple | dict) -> str:
    if isinstance(value, dict):
        value = tuple(f"{name}={item}" for name, item in value.items())
    return value if isinstance(value, str) else ",".join(map(str, value))


class Fault(NamedTuple):
    """The message holds the user's names and values: show it as plain text."""

    message: str
    remedies: tuple[Remedy, ...] = ()

    def __str__(self) -> str:
        return "\n  - ".join([self.message, *map(str, self.remedies)])


class Note(str):
    """One of a cohort's notes that ends in a remedy, which a page may offer as a button instead."""

    message: str
    remedies: tuple[Remedy, ...]

    def __new__(cls, message: str, *remedies: Remedy) -> Self:
        note = super().__new__(cls, " ".join([message, *(f"{remedy}." for remedy in remedies)]))
        note.message, note.remedies = message, remedies
        return note


class CohortError(InputError):
    """Every fault that was found in one pass over the tables."""

    def __init__(self, faults: Iterable[Fault], hint: str = "") -> None:
        self.faults, self.hint = tuple(faults), hint
        super().__init__(self.faults, hint)

    def __str__(self) -> str:
        heading = [f"The data have {len(self.faults)} faults."] if len(self.faults) > 1 else []
        return "\n".join([*heading, *map(str, self.faults), self.hint]).strip()


@dataclass
class Findings:
    """Faults stop the analysis; notes travel with the cohort.

    Attributes:
        unreadable: Columns with a fault of their own, whose gaps need no second complaint.
    """

    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unreadable: set[str] = field(default_factory=set)

    def fault(self, message: str, *remedies: Remedy, column: str | None = None) -> None:
        if (fault := Fault(message, remedies)) not in self.faults:
            self.faults.append(fault)
        if column is not None:
            self.unreadable.add(column)

    def raise_faults(self) -> None:
        if self.faults:
            raise CohortError(self.faults)


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def listed(values: Collection[Any], most: int = 5) -> str:
    """`'a', 'b' and 7 more`."""
    shown = ", ".join(map(quoted, islice(values, most)))
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def counted(number: SupportsInt, noun: str) -> str:
    return f"{int(number):,} {noun}{'s' * (int(number) != 1)}"


def named_subjects(ids: Collection[str]) -> str:
    """`2 subjects ('7', '12')`."""
    return f"{counted(len(ids), 'subject')} ({listed(ids)})"
