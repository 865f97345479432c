"""What it costs to let the last reading stand for the true marker."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.analysis.time_dependent_cox import time_dependent_cox
from workbench.arrays import Floats
from workbench.data.cohort import Cohort
from workbench.fitting.result import Fit
from workbench.simulation.from_model import ModelSimulation, simulate_model

ASSOCIATION = "association[current_value]"
YEARS = 10.0
_ORACLE_STEP = 0.25


def marker_study(
    association: float = 1.0,
    noise_sd: float = 1.0,
    interval: float = 1.0,
    subjects: int = 300,
    seed: int = 0,
) -> ModelSimulation:
    """A marker that rises along each patient's own line, is read every `interval` years with
    noise, and whose current true value sets the hazard. About half have the event."""
    values = {
        "marker[Intercept]": 0.0,
        "marker[time]": 0.3,
        "intercept_variance": 1.0,
        "slope_variance": 0.06,
        "correlation[intercept,slope]": 0.2,
        "residual_variance": noise_sd**2,
        "weibull_shape": 1.0,
        "hazard[Intercept]": -2.4 - 1.2 * association,
        ASSOCIATION: association,
    }
    visits = np.arange(0, YEARS, interval).tolist()
    return simulate_model(
        "current-value",
        values,
        subjects=subjects,
        visit_times=visits,
        censoring=(5, YEARS),
        seed=seed,
    )


def compare_with_cox(simulation: ModelSimulation, joint: Fit | None = None) -> pd.DataFrame:
    """The association's `mean`, `lower` and `upper` from three time-dependent Cox models.

    `true-path` knows the true marker at all times, `no-noise` at the visits only, and
    `last-reading` has the readings. The row `joint` is missing unless that fit converged.
    """
    cohort = replace(simulation.cohort, subjects=simulation.cohort.subjects[["followup", "event"]])
    visits, fine = np.unique(cohort.time), np.arange(0, cohort.followup.max(), _ORACLE_STEP)
    cohorts = {
        "true-path": _read_exactly(cohort, fine, simulation.true_marker(fine + _ORACLE_STEP / 2)),
        "no-noise": _read_exactly(cohort, visits, simulation.true_marker(visits)),
        "last-reading": cohort,
    }
    rows = {name: time_dependent_cox(each).loc[ASSOCIATION] for name, each in cohorts.items()}
    table = pd.DataFrame(rows).T.reindex([*cohorts, "joint"], columns=["mean", "lower", "upper"])
    return table if joint is None else with_joint(table, joint)


def with_joint(table: pd.DataFrame, joint: Fit) -> pd.DataFrame:
    """A table from `compare_with_cox`, with its row `joint` from this fit."""
    table = table.copy()
    if joint.converged and ASSOCIATION not in joint.unidentified:
        table.loc["joint"] = joint.summary().loc[ASSOCIATION, table.columns]
    return table


def _read_exactly(cohort: Cohort, times: Floats, values: Floats) -> Cohort:
    subject, visit = np.nonzero(times < cohort.followup[:, None])
    visits = {
        "id": cohort.subjects.index[subject],
        "time": times[visit],
        "marker": values[subject, visit],
    }
    return replace(cohort, visits=pd.DataFrame(visits))
