"""The Cox model in which a subject's last reading stands for the marker until the next one."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

from workbench.arrays import Floats
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.fitting.result import INTERVAL
from workbench.model.estimable import collinear_terms
from workbench.model.formulas import Encoder

_UNBOUNDED_ERROR = 20.0
"""A standard error this large, per SD of a predictor, means that the estimate ran away."""


def carried_forward(cohort: Cohort) -> pd.DataFrame:
    """The step function: rows of `id`, `start`, `stop`, `marker` and whether the `event` ends it.

    A subject is at risk from their first reading. Readings at one time are averaged.
    """
    steps = cohort.visits.groupby(["id", "time"], sort=False, as_index=False)["marker"].mean()
    outcome = cohort.subjects.loc[steps["id"]].reset_index()
    following = steps.groupby("id", sort=False)["time"].shift(-1)
    start, stop = steps["time"].clip(lower=0), np.fmin(following, outcome["followup"])
    event = outcome["event"] & (stop == outcome["followup"])
    table = steps[["id"]].assign(start=start, stop=stop, marker=steps["marker"], event=event)
    return table[start < stop].reset_index(drop=True)


def time_dependent_cox(cohort: Cohort) -> pd.DataFrame:
    """Log hazard ratios of the last reading and of the cohort's covariates.

    The columns are `mean` (the estimate), `sd` (its standard error), `lower` and `upper`, and the
    rows are named as in a fit of the `current-value` model.
    """
    steps = carried_forward(cohort)
    if not steps["event"].any():
        raise InputError("No event follows a reading, so the Cox model cannot be fitted.")
    rows = cohort.subjects.loc[steps["id"]].reset_index(drop=True)
    encoder = Encoder.learn("1", rows, cohort.time_name, cohort.covariates)
    matrix = np.column_stack([encoder(rows), steps["marker"]])
    if faults := collinear_terms(matrix, (*encoder.names, cohort.marker_name), "hazard"):
        raise InputError("\n".join(faults))
    # statsmodels counts a row as at risk at its very start, when the row before it still is.
    entry = np.nextafter(steps["start"].to_numpy(), np.inf)
    stop, event = steps["stop"].to_numpy(), steps["event"].to_numpy()
    centre, spread = matrix[:, 1:].mean(axis=0), matrix[:, 1:].std(axis=0)
    model = PHReg(stop, (matrix[:, 1:] - centre) / spread, event, entry=entry, ties="efron")
    with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
        found = model.fit()
        if np.all(found.bse < _UNBOUNDED_ERROR):
            return _summary(found.params / spread, found.bse / spread, encoder.names[1:])
    raise InputError(
        "The Cox model has no maximum: the predictors put the events in almost perfect order. "
        "It needs more events or fewer predictors."
    )


def _summary(estimate: Floats, error: Floats, covariates: tuple[str, ...]) -> pd.DataFrame:
    lower, upper = (estimate + error * z for z in stats.norm.ppf(INTERVAL))
    names = [*(f"hazard[{name}]" for name in covariates), "association[current_value]"]
    columns = {"mean": estimate, "sd": error, "lower": lower, "upper": upper}
    return pd.DataFrame(columns, pd.Index(names, name="parameter"))
