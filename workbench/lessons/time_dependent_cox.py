"""Lesson 7: the last reading against the true marker."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import param

from workbench.analysis.prediction import predict_marker
from workbench.analysis.time_dependent_cox import carried_forward
from workbench.fitting.engine import Progress
from workbench.fitting.result import Fit
from workbench.lessons.framework import Guess, Lesson, Settings, card, number
from workbench.lessons.framework.verdicts import phrase
from workbench.lessons.slow_fits import cached_fit
from workbench.plots.forest import Forest
from workbench.plots.series import Series, SeriesChart
from workbench.plots.style import METHOD_COLOURS, MUTED
from workbench.simulation.from_model import ModelSimulation
from workbench.studies.last_reading import YEARS, compare_with_cox, marker_study, with_joint
from workbench.studies.patients import one_patient
from workbench.studies.performance import interval_verdict

PICTURED_PATIENTS = 12
_ROWS = {
    "true-path": ("Cox: true marker at all times", "oracle"),
    "no-noise": ("Cox: last visit, without noise", "oracle"),
    "last-reading": ("Cox: last reading", "time-dependent-cox"),
    "joint": ("Joint model", "joint"),
}


class Outcome(NamedTuple):
    truth: float
    estimates: pd.DataFrame
    pictures: list[dict[str, pd.DataFrame]]
    joint: Fit | None


class TimeDependentCox(Lesson):
    noise_sd = param.Number(
        1.0,
        bounds=(0.2, 2),
        step=0.1,
        label="Noise in a reading, SD",
        doc="Patients differ by an SD of 1 at the start.",
    )
    interval = param.Number(1.0, bounds=(0.5, 4), step=0.5, label="Years between visits")
    association = param.Number(1.0, bounds=(0, 1.5), step=0.1, label="True association")
    patient = param.Integer(1, bounds=(1, PICTURED_PATIENTS), label="Patient shown")

    prominent = ("noise_sd", "interval", "association", "patient")
    display_only = ("patient",)
    slow = True
    guess = Guess(
        "A Cox model uses each patient's last reading. With noisy readings, a real association "
        "will usually look…",
        ("stronger than it is", "about right", "weaker than it is"),
        "weaker than it is",
        "Noise spreads the readings out without spreading the risk, so the slope flattens.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Iterator[Outcome]:
        truth = settings.association
        simulation = marker_study(truth, settings.noise_sd, settings.interval, seed=settings.seed)
        estimates = compare_with_cox(simulation)
        yield Outcome(truth, estimates, _pictures(simulation, None), None)
        joint = cached_fit(simulation.cohort, simulation.design.model, progress=progress)
        yield Outcome(truth, with_joint(estimates, joint), _pictures(simulation, joint), joint)

    def view(self) -> list[Any]:
        self._forest = Forest("Log hazard ratio per unit of the marker", span=(0, 1.3))
        series = {
            "joint": Series(METHOD_COLOURS["joint"], ("band", "line"), "Joint model"),
            "steps": Series(METHOD_COLOURS["time-dependent-cox"], ("line",), "Last reading"),
            "truth": Series(METHOD_COLOURS["truth"], ("dashed",), "True marker"),
            "readings": Series(METHOD_COLOURS["time-dependent-cox"], ("points",)),
            "event": Series(MUTED, ("points", "ring")),
        }
        self._path = SeriesChart("Years", "Marker", series, x_range=(-0.2, YEARS + 0.2))
        return [
            card(
                "What each model takes the marker to be",
                self._path,
                note="One patient. A ring marks the event.",
                height=14,
            ),
            card(
                "Estimates of the association, with 95% intervals",
                self._forest,
                note="The two green fits need the truth, so no real study can make them.",
                height=13,
            ),
        ]

    def show(self, outcome: Outcome) -> None:
        rows = pd.DataFrame(_ROWS, ["label", "method"]).T
        self._forest.update(
            rows.join(outcome.estimates.rename(columns={"mean": "estimate"})), outcome.truth
        )
        self._path.update(outcome.pictures[self.patient - 1], "time", "marker")

    def sentence(self, outcome: Outcome) -> str:
        cox, joint = (
            phrase(interval_verdict(found.lower, found.upper, outcome.truth), found.mean)
            for found in outcome.estimates.loc[["last-reading", "joint"]].itertuples()
        )
        if outcome.joint is None:
            joint = "is still being fitted, which is slowest the first time"
        return (
            f"The true association is {number(outcome.truth)}. The Cox model on the last reading "
            f"{cox}. The joint model {joint}."
        )

    def warnings(self, outcome: Outcome) -> tuple[str, ...]:
        return () if outcome.joint is None else outcome.joint.warnings


def _pictures(simulation: ModelSimulation, joint: Fit | None) -> list[dict[str, pd.DataFrame]]:
    return [_picture(simulation, position, joint) for position in range(PICTURED_PATIENTS)]


def _picture(
    simulation: ModelSimulation, position: int, joint: Fit | None
) -> dict[str, pd.DataFrame]:
    """One patient's series, each a table of `time` and `marker`."""
    patient = one_patient(simulation.cohort, simulation.cohort.subjects.index[position])
    times = np.linspace(0, patient.followup[0], 20)
    truth = pd.DataFrame({"time": times, "marker": simulation.true_marker(times)[position]})
    steps = carried_forward(patient)
    corners = {
        "time": steps[["start", "stop"]].to_numpy().ravel(),
        "marker": steps["marker"].repeat(2),
    }
    series = {"truth": truth, "readings": patient.visits, "steps": pd.DataFrame(corners)}
    if patient.events:
        series["event"] = truth.tail(1)
    if joint is not None and joint.converged:
        series["joint"] = predict_marker(joint, patient, times[-1], times)
    return series
