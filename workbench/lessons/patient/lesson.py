"""The settings and the screen of lesson 8."""

from functools import partial
from typing import Any

import numpy as np
import panel as pn
import panel.ui as ui
import param
from bokeh.events import Tap

from workbench.data.options import parse_number
from workbench.errors import InputError
from workbench.fitting.engine import Progress
from workbench.lessons.framework import Guess, Lesson, Settings, Text, card, number, row, stack
from workbench.lessons.framework.parts import COMPACT, button, side_by_side
from workbench.lessons.patient.cases import (
    MAX_TIME,
    SOURCES,
    WINDOW,
    Case,
    check_edits,
    fit_of,
    follow,
)
from workbench.plots.patient import (
    COLOURS,
    MarkerForecast,
    OutlookByVisit,
    SurvivalForecast,
    share_scale,
)

MAX_VISIT = 20
SAME_VISIT = 0.2
"""A reading set within this many years of a visit replaces that visit's."""


class Patient(Lesson):
    source = param.Selector(objects=list(SOURCES), label="Patients")
    visit = param.Integer(4, bounds=(1, MAX_VISIT), label="Visit")
    first = param.Integer(2, bounds=(1, 312), label="Blue patient")
    second = param.Integer(
        4, bounds=(1, 312), label="Green patient", doc="The twins are always the same two."
    )
    edits = param.List([])

    prominent = ("source", "visit")
    drawer = ("first", "second")
    unlisted = ("edits",)
    resamples = False
    guess = Guess(
        "Two patients have the same level and trend. Can their outlooks differ?",
        ("no, never", "yes, if their scatter differs"),
        "yes, if their scatter differs",
        "Scatter can carry risk of its own. See the patients “Same mean, different variability”.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> list[Case]:
        ids = settings.first, settings.second
        return follow(settings.source, ids, settings.visit, settings.edits, progress)

    def view(self) -> list[Any]:
        self._markers = [MarkerForecast(colour) for colour in COLOURS]
        share_scale(self._markers)
        self._captions = [Text(kind="note") for _ in COLOURS]
        self._survival, self._outlooks = SurvivalForecast(), OutlookByVisit()
        self._cases: list[Case] = []
        for side, chart in enumerate(self._markers):
            chart.figure.on_event(Tap, partial(self._tap, side))
        self.param.watch(self._undo, ["source", "first", "second"])
        titles = [f"The {side} patient's readings and likely path" for side in ("blue", "green")]
        return [
            row(
                *(
                    card(*parts, height=12)
                    for parts in zip(titles, self._captions, self._markers, strict=True)
                )
            ),
            row(
                card(
                    "Chance of staying event-free",
                    self._survival,
                    note="With 95% bands. Dashed: as of the visit before.",
                    height=13,
                ),
                card(
                    f"The {WINDOW:g}-year outlook at each visit so far",
                    self._outlooks,
                    note="With 95% intervals.",
                    height=13,
                ),
            ),
        ]

    def widget(self, name: str) -> Any:
        if name != "visit":
            return super().widget(name)
        back = button("Previous visit", partial(self._step, -1), variant="contained")
        on = button("Next visit", partial(self._step, 1), variant="contained")
        return stack(super().widget(name), side_by_side(back, on), self._editor())

    def show(self, cases: list[Case]) -> None:
        self._cases = cases
        for case, chart, caption in zip(cases, self._markers, self._captions, strict=True):
            chart.update(case.patient, case.landmark, case.path)
            visit, visits = len(case.curves), len(case.patient.visits)
            later = " Grey readings are still to come." * (visit < visits)
            caption.text = f"{case.name}, visit {visit} of {visits}.{later}"
        self._survival.update([case.curves for case in cases])
        self._outlooks.update([case.outlooks for case in cases])

    def sentence(self, cases: list[Case]) -> str:
        first, second = (_outlook(case) for case in cases)
        return f"Chance of {WINDOW:g} more years without the event. {first} {second}"

    def warnings(self, cases: list[Case]) -> list[str]:
        notes = [(case.name, case.outlooks["note"].iloc[-1]) for case in cases]
        doubts = [f"{name}'s outlook: {note}." for name, note in notes if note]
        return [*fit_of(self.source).warnings, *doubts]

    def set_reading(self, side: int, time: float, marker: float) -> None:
        """Add a reading for the blue (0) or green (1) patient, or replace one, and go to it."""
        if not self._cases:
            return
        times = self._cases[side].patient.time
        time = round(time, 2)
        nearest = float(times[np.abs(times - time).argmin()])
        time = nearest if abs(nearest - time) <= SAME_VISIT else time
        others = [edit for edit in self.edits if edit[:2] != [side, time]]
        visit = min(max(self.visit, int((times < time).sum()) + 1), MAX_VISIT)
        self.param.update(edits=[*others, [side, time, round(marker, 2)]], visit=visit)

    def _editor(self) -> pn.Column:
        whose = ui.Select(label="Patient", options={"Blue": 0, "Green": 1}, value=0, **COMPACT)
        time, marker = (ui.TextInput(label=label, **COMPACT) for label in ("Year", "Reading"))
        fault = Text(kind="warning")

        def submit() -> None:
            try:
                reading = [parse_number(field.value_input) for field in (time, marker)]
                check_edits([[whose.value, *reading]])
            except InputError as error:
                fault.text = str(error)
            else:
                fault.text = ""
                self.set_reading(whose.value, *reading)

        buttons = button("Set reading", submit), button("Undo changes", self._undo)
        hint = Text("To add or change a reading, click on a patient's chart, or:", kind="note")
        return stack(hint, side_by_side(whose, time, marker), side_by_side(*buttons), fault)

    def _tap(self, side: int, event: Any) -> None:
        self.set_reading(side, min(max(event.x, 0.0), MAX_TIME), event.y)

    def _step(self, change: int) -> None:
        last = min(max((len(case.patient.visits) for case in self._cases), default=1), MAX_VISIT)
        self.visit = max(1, min(min(self.visit, last) + change, last))

    def _undo(self, *events: object) -> None:
        self.edits = []


def _outlook(case: Case) -> str:
    now = case.outlooks.iloc[-1]
    return (
        f"{case.name}, at year {number(case.landmark, 1)}: {now['survival']:.0%} "
        f"({now['lower']:.0%} to {now['upper']:.0%})."
    )
