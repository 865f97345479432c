"""Find the columns that the options name, in one table or two."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

import pandas as pd

from workbench.data.faults import CohortError, Findings, Remedy, listed, quoted
from workbench.data.options import FIRST_VISIT, ReadOptions
from workbench.data.tables import Table, plain_name
from workbench.data.values import without_missing


class Column(NamedTuple):
    table: Table
    name: str

    def text(self, missing: tuple[str, ...] = ()) -> pd.Series:
        return without_missing(self.table.text(self.name), missing)


@dataclass(frozen=True)
class Columns:
    """Where everything is. A long table has one of `readings`; a wide one has one a visit."""

    ids: dict[Table, Column]
    readings: list[tuple[Column | float, Column]]
    """(time, marker)."""
    where: dict[Column, str]
    followup: Column | None
    event: Column | None
    baseline: Column | None
    covariates: dict[str, Column]

    @property
    def measured(self) -> list[Column]:
        """The columns that may hold numbers or dates."""
        of_readings = [column for pair in self.readings for column in pair]
        columns = [*of_readings, self.followup, self.baseline, *self.covariates.values()]
        return [column for column in columns if isinstance(column, Column)]

    def spare(self, names: tuple[str, ...]) -> list[Column]:
        """The columns that play no role, and whose `plain_name` is one of these."""
        used = [*self.measured, *self.where, *self.ids.values(), self.event]
        return [
            Column(table, name)
            for table in self.ids
            for name in table.columns
            if plain_name(name) in names
            and table.columns.count(name) == 1
            and Column(table, name) not in used
        ]


def find_columns(
    visits: Table, subjects: Table | None, options: ReadOptions, findings: Findings, outcome: bool
) -> Columns:
    """Raises every fault in the columns' names, since nothing else can be checked without them."""
    tables = [visits] if subjects is None else [subjects, visits]
    roles: dict[Column, str] = {}

    def find(option: str, name: str, among: list[Table] = tables) -> Column:
        column = _find(option, name, among, findings)
        if option != "where" and (role := roles.setdefault(column, option)) != option:
            findings.fault(
                f"The column {quoted(column.name)} cannot serve as both {role} and {option}.",
                Remedy(f"Name another column as {role}", role),
            )
        return column

    readings: list[tuple[Column | float, Column]] = [
        (
            find("time", time, [visits]) if isinstance(time, str) else time,
            find("wide" if options.wide else "marker", marker, [visits]),
        )
        for marker, time in (options.wide or {options.marker: options.time}).items()
    ]
    baseline = None if options.baseline_date == FIRST_VISIT else options.baseline_date
    columns = Columns(
        ids={table: find("id", options.id, [table]) for table in tables},
        readings=readings,
        where={find("where", name, [visits]): value for name, value in options.where.items()},
        followup=find("followup", options.followup) if outcome else None,
        event=find("event", options.event) if outcome else None,
        # In a wide table, the date of the first visit may well be the baseline too.
        baseline=_find("baseline_date", baseline, tables, findings) if baseline else None,
        covariates={name: find("covariates", name) for name in options.covariates},
    )
    if findings.faults:
        inventory = (f"The columns of {quoted(t.name)}: {listed(t.columns, 40)}." for t in tables)
        raise CohortError(findings.faults, "\n".join(inventory))
    return columns


def numbered_columns(table: Table, stem: str) -> list[str]:
    """`sbp1`, `sbp2`, ... for the stem `sbp`: the mark of a wide layout."""
    pattern = re.escape(plain_name(stem)) + r"\d+"
    return [name for name in table.columns if re.fullmatch(pattern, plain_name(name))]


def _find(option: str, name: str, tables: list[Table], findings: Findings) -> Column:
    for exactly in (True, False):
        for table in tables:
            matches = table.matches(name, exactly)
            if len(matches) > 1:
                findings.fault(
                    f"{quoted(table.name)} has several columns called {quoted(name)}: "
                    f"{listed(matches)}. Give the exact name, or rename one."
                )
            if matches:
                return Column(table, matches[0])
    message = f"There is no column {quoted(name)} (for {option}) in "
    message += " or ".join(quoted(table.name) for table in tables) + "."
    remedies = [Remedy("Name the column", option)]
    if option == "marker" and len(numbered := numbered_columns(tables[0], name)) > 1:
        message += f" With {listed(numbered, 3)}, the layout looks wide."
        remedies = [Remedy(f"Give each column's visit time, as in {numbered[0]}=0", "wide")]
    elif close := get_close_matches(name, [c for table in tables for c in table.columns], 1, 0.85):
        message += f" Is it {quoted(close[0])}?"
    if option in ("followup", "event") and len(tables) == 1:
        remedies.append(Remedy("If outcomes are in a second table, add that", "subjects"))
    findings.fault(message, *remedies)
    return Column(tables[0], name)
