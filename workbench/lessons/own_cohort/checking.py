"""The first step on the page: read the tables, and show their faults or the cohort."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import panel as pn

from workbench.data import tables
from workbench.data.cohort import Cohort
from workbench.data.faults import CohortError, Fault, Note, Remedy, quoted
from workbench.data.options import ROLES
from workbench.data.read import read_cohort
from workbench.data.roles import status_values
from workbench.errors import InputError
from workbench.lessons.framework.parts import Table, Text, button, card, row, side_by_side, stack
from workbench.lessons.own_cohort.form import (
    FIELDS,
    Answers,
    answers_from,
    options_from,
    whereabouts,
)
from workbench.lessons.own_cohort.sources import Files
from workbench.model.estimable import estimable_design
from workbench.model.spec import named_model
from workbench.plots.own_cohort import Readings
from workbench.report.tables import flow_table, opening_rows

type OnRemedy = Callable[[Remedy], None]


class Checked(NamedTuple):
    """There is a cohort, or there are faults."""

    tables: list[tables.Table]
    answers: Answers
    statuses: list[str]
    cohort: Cohort | None = None
    faults: tuple[Fault, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [name for table in self.tables for name in table.columns]


def check(files: Files, answers: Answers | None) -> Checked:
    """Without `answers`, the columns' roles are proposed."""
    answers = answers or answers_from(files.proposal())
    checked = Checked(files.tables, answers, status_values(files.tables, answers["event"]))
    needed = [role for role in ROLES if not (answers["wide"] and role in ("time", "marker"))]
    if blank := [FIELDS[role][0] for role in needed if not answers[role]]:
        message = (
            f"Choose a column for: {', '.join(blank)}. If the outcomes are in a second table, "
            "upload it. If each visit has its own column, give the wide layout under More settings."
        )
        return checked._replace(faults=(Fault(message),))
    try:
        cohort = read_cohort(*files.tables, **options_from(answers).changes())
        estimable_design(named_model("correlated", covariates=cohort.covariates), cohort)
    except CohortError as error:
        return checked._replace(faults=error.faults)
    except InputError as error:
        return checked._replace(faults=tuple(map(Fault, str(error).splitlines())))
    return checked._replace(cohort=cohort)


class CohortCards:
    """The flow table, the reader's notes and some subjects' readings."""

    def __init__(self, on_remedy: OnRemedy) -> None:
        self._on_remedy = on_remedy
        self._flow, self._notes, self._readings = Table(), stack(gap=0.35), Readings()
        self.row = row(
            card("Who is analysed", self._flow, self._notes),
            card("Some subjects' readings", self._readings, note="Dark: those who had the event."),
        )

    def show(self, cohort: Cohort) -> None:
        self._flow.update(flow_table(cohort))
        self._notes.objects = [
            _with_remedies(note if isinstance(note, Note) else Note(note), "note", self._on_remedy)
            for note in cohort.notes
        ]
        self._readings.update(cohort)


class DataCards:
    """Faults with a button for each remedy, or else the cohort; then the tables' first rows."""

    def __init__(self, on_remedy: OnRemedy) -> None:
        self._on_remedy, self._cohort = on_remedy, CohortCards(on_remedy)
        self._faults, self._previews = stack(gap=0.5), stack()
        self.column = stack(self._faults, self._cohort.row, self._previews)

    def show(self, checked: Checked) -> None:
        faults = [_with_remedies(fault, "warning", self._on_remedy) for fault in checked.faults]
        self._faults.param.update(objects=faults, visible=bool(faults))
        self._cohort.row.visible = checked.cohort is not None
        if checked.cohort is not None:
            self._cohort.show(checked.cohort)
        previews = (
            card(f"The first rows of {quoted(table.name)}", Table().update(opening_rows(table)))
            for table in checked.tables
        )
        self._previews.objects = [row(*previews)]


def _with_remedies(
    finding: Fault | Note, kind: Literal["note", "warning"], on_remedy: OnRemedy
) -> pn.Column:
    remedies = [
        Text(f"{remedy.action}: set {whereabouts(remedy.option)}.", kind="note")
        if remedy.value is None
        else button(remedy.action, partial(on_remedy, remedy), sizing_mode=None)
        for remedy in finding.remedies
        if remedy.option in FIELDS
    ]
    offers = [side_by_side(*remedies)] if remedies else []
    return stack(Text(finding.message, kind=kind), *offers, gap=0.3)
