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
type Readings = Sequence[tuple[float, float]]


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
    cases = []
    for side, chosen in enumerate(twins(SCENARIO).subjects.index if source == TWINS else ids):
        readings = [(time, marker) for whose, time, marker in edits if whose == side]
        patient, curves = _patient(source, chosen, readings), []
        for landmark in patient.time[:visit]:
            progress(side / 2)
            known = tuple(reading for reading in readings if reading[0] <= landmark)
            curves.append(_curve(source, chosen, known, landmark))
        outlooks = pd.concat(c[c["horizon"] == c["landmark"] + WINDOW] for c in curves)
        times = np.linspace(0, max(patient.time[-1], landmark + WINDOW), 30)
        path = predict_marker(fit_of(source), patient, landmark, times)
        name = f"The {chosen} twin" if source == TWINS else f"Patient {chosen}"
        cases.append(Case(name, patient, landmark, path, curves, outlooks))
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


def _patient(source: str, chosen: str | int, readings: Readings) -> Cohort:
    patient = one_patient(twins(SCENARIO) if source == TWINS else fit_of(source).cohort, chosen)
    for time, marker in readings:
        patient = with_reading(patient, time, marker)
    return patient


@lru_cache(500)
def _curve(source: str, chosen: str | int, readings: Readings, landmark: float) -> pd.DataFrame:
    """Kept, so that a step to the next visit makes only one new curve."""
    fit = fit_of(source)
    end = max(fit.design.last_followup, landmark + WINDOW)
    horizons = [*np.linspace(landmark, end, 30), landmark + WINDOW]
    return predict(fit, _patient(source, chosen, readings), landmark, horizons)
