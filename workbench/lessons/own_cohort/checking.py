"""The first step on the page: read the tables, and show their faults or the cohort."""

from collections.abc import Callable
from typing import Any, NamedTuple

import panel as pn
import panel.ui as ui

from workbench.data import tables
from workbench.data.cohort import Cohort
from workbench.data.faults import CohortError, Fault, Remedy, quoted
from workbench.data.options import ROLES
from workbench.data.read import read_cohort
from workbench.data.roles import status_values
from workbench.errors import InputError
from workbench.lessons.framework import Table, Text, card, row
from workbench.lessons.own_cohort.form import FIELDS, Answers, answers_from, options_from
from workbench.lessons.own_cohort.sources import Files
from workbench.model.estimable import estimable_design
from workbench.model.spec import named_model
from workbench.plots.own_cohort import Readings
from workbench.report.tables import flow_table, opening_rows

_REMEDIES = {"gap": "0.5rem", "padding-left": "1.1rem"}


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

    def __init__(self) -> None:
        self._flow, self._notes, self._readings = Table(), Text(kind="note"), Readings()
        self.row = row(
            card("Who is analysed", self._flow, self._notes),
            card("Some subjects' readings", self._readings, note="Dark: those who had the event."),
        )

    def show(self, cohort: Cohort) -> None:
        self._flow.update(flow_table(cohort))
        self._notes.text = "\n".join(cohort.notes)
        self._readings.update(cohort)


class DataCards:
    """Faults with a button for each remedy, or else the cohort; then the tables' first rows."""

    def __init__(self, on_remedy: Callable[[Remedy], None]) -> None:
        self._on_remedy, self._cohort = on_remedy, CohortCards()
        self._faults = pn.Column(sizing_mode="stretch_width", styles={"gap": "0.5rem"})
        self._previews = pn.Column(sizing_mode="stretch_width")
        self.column = pn.Column(
            self._faults,
            self._cohort.row,
            self._previews,
            sizing_mode="stretch_width",
            styles={"gap": "0.75rem"},
        )

    def show(self, checked: Checked) -> None:
        self._faults.objects = [self._fault(fault) for fault in checked.faults]
        self._faults.visible = bool(checked.faults)
        self._cohort.row.visible = checked.cohort is not None
        if checked.cohort is not None:
            self._cohort.show(checked.cohort)
        previews = (
            card(f"The first rows of {quoted(table.name)}", Table().update(opening_rows(table)))
            for table in checked.tables
        )
        self._previews.objects = [row(*previews)]

    def _fault(self, fault: Fault) -> pn.Column:
        remedies = [self._remedy(remedy) for remedy in fault.remedies if remedy.option in FIELDS]
        return pn.Column(
            Text(fault.message, kind="warning"),
            pn.Row(*remedies, sizing_mode="stretch_width", styles=_REMEDIES),
            sizing_mode="stretch_width",
            styles={"gap": "0.3rem"},
        )

    def _remedy(self, remedy: Remedy) -> Any:
        if remedy.value is None:
            return Text(f"{remedy.action}: set “{FIELDS[remedy.option][0]}”.", kind="note")
        return ui.Button(
            label=remedy.action,
            size="small",
            variant="outlined",
            margin=0,
            on_click=lambda event: self._on_remedy(remedy),
        )
