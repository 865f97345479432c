"""The patients of lesson 8, and what was predicted for them at each visit."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.prediction import predict, predict_marker
from workbench.data.cohort import Cohort
from workbench.data.examples import pbc
from workbench.errors import InputError
from workbench.fitting import run
from workbench.fitting.engine import Progress
from workbench.fitting.result import Fit
from workbench.simulation.scenario import Scenario
from workbench.simulation.simulate import simulate
from workbench.studies.patients import one_patient, twins, with_reading

PBC, SIMULATED, TWINS = SOURCES = ("PBC trial", "Simulated", "Same mean, different variability")
WINDOW = 3.0
MAX_EDITS = 24
MAX_TIME, MAX_READING = 15.0, 100.0
SCENARIO = Scenario(
    subjects=600,
    visit_times=tuple(half_years / 2 for half_years in range(16)),
    covariate="none",
    log_variance_association=1.0,
    censoring=(6.0, 10.0),
)

type Edit = Sequence[float]
"""Which of the two patients (0 or 1), a time and a reading."""


class Case(NamedTuple):
    """A patient as seen at one of their visits."""

    name: str
    patient: Cohort
    landmark: float
    path: pd.DataFrame
    curves: list[pd.DataFrame]
    """The survival curve at each visit so far."""
    outlooks: pd.DataFrame
    """From each of those curves, the row `WINDOW` years after its visit."""


@cache
def fit_of(source: str) -> Fit:
    if source == PBC:
        return run.fit(pbc(), "correlated")
    return fit_of(SIMULATED) if source == TWINS else run.fit(simulate(SCENARIO).cohort, "VII")


def follow(
    source: str, ids: Sequence[int], visit: int, edits: Sequence[Edit], progress: Progress
) -> list[Case]:
    """The two patients at their `visit`-th visits, or their last if they had fewer."""
    check_edits(edits)
    fit = fit_of(source)
    cohort = twins(SCENARIO) if source == TWINS else fit.cohort
    cases = []
    for side, chosen in enumerate(cohort.subjects.index if source == TWINS else ids):
        patient = one_patient(cohort, chosen)
        for time, marker in (reading for whose, *reading in edits if whose == side):
            patient = with_reading(patient, time, marker)
        curves = []
        for landmark in patient.time[:visit]:
            progress(side / 2)
            curves.append(_curve(fit, _History(patient.known_at(landmark))))
        outlooks = pd.concat(c[c["horizon"] == c["landmark"] + WINDOW] for c in curves)
        times = np.linspace(0, max(patient.time[-1], landmark + WINDOW), 30)
        name = f"The {chosen} twin" if source == TWINS else f"Patient {chosen}"
        cases.append(
            Case(
                name,
                patient,
                landmark,
                predict_marker(fit, patient, landmark, times),
                curves,
                outlooks,
            )
        )
    return cases


def check_edits(edits: Sequence[Edit]) -> None:
    """Edits may be typed, or come from a link."""
    try:
        is_sound = all(0 <= t <= MAX_TIME and abs(y) <= MAX_READING for _, t, y in edits)
    except (TypeError, ValueError):
        is_sound = False
    if not is_sound or len(edits) > MAX_EDITS:
        raise InputError(
            f"Up to {MAX_EDITS} readings can be set, at times from 0 to {MAX_TIME:g} and with "
            f"values within ±{MAX_READING:g}."
        )


class _History:
    """A patient at a landmark, equal to another with the same data, so that it can key a cache."""

    def __init__(self, known: Cohort) -> None:
        self.known, self._text = known, known.to_frame().to_csv()

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _History) and self._text == other._text


@lru_cache(500)
def _curve(fit: Fit, history: _History) -> pd.DataFrame:
    landmark = history.known.followup[0]
    end = max(fit.design.last_followup, landmark + WINDOW)
    return predict(
        fit, history.known, landmark, [*np.linspace(landmark, end, 30), landmark + WINDOW]
    )
