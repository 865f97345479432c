"""The Cox model in which a subject's last reading stands for the marker until the next one."""

import numpy as np
import pandas as pd

from workbench.analysis.regression import NO_MAXIMUM, cox_regression, wald_table
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.model.estimable import collinear_terms
from workbench.model.formulas import Encoder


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
    start, stop, event = (steps[name].to_numpy() for name in ("start", "stop", "event"))
    found = cox_regression(stop, event, matrix[:, 1:], entry=start)
    if found.infinite.any():
        raise InputError(NO_MAXIMUM)
    names = [*(f"hazard[{name}]" for name in encoder.names[1:]), "association[current_value]"]
    errors = np.sqrt(np.diag(found.covariance))
    return wald_table(found.values, errors, pd.Index(names, name="parameter"))
