"""Kaplan-Meier curves."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from workbench.arrays import Booleans, Floats
from workbench.data.cohort import Cohort


def kaplan_meier(cohort: Cohort, groups: ArrayLike | None = None) -> pd.DataFrame:
    """Rows of `time`, `survival`, `lower`, `upper` and `at_risk`, from time zero on.

    Each value holds until the next row. The 95% limits are on the log-log scale. With `groups`,
    one label a subject, there is a curve for each `group`.
    """
    if groups is None:
        return _curve(cohort.followup, cohort.event)
    labels = pd.Categorical(groups).remove_unused_categories()
    curves = [
        _curve(cohort.followup[labels == label], cohort.event[labels == label]).assign(group=label)
        for label in labels.categories
    ]
    return pd.concat(curves, ignore_index=True)


def _curve(followup: Floats, event: Booleans) -> pd.DataFrame:
    curve = stats.ecdf(stats.CensoredData.right_censored(followup, ~event)).sf
    with warnings.catch_warnings(action="ignore"):  # There are no limits at survival 0 or 1.
        limits = curve.confidence_interval(method="log-log")
    time, survival = np.append(0.0, curve.quantiles), np.append(1.0, curve.probabilities)
    lower, upper = (np.append(1.0, limit.probabilities) for limit in limits)
    return pd.DataFrame(
        {
            "time": time,
            "survival": survival,
            "lower": np.where(np.isnan(lower), survival, lower),
            "upper": np.where(np.isnan(upper), survival, upper),
            "at_risk": len(followup) - np.searchsorted(np.sort(followup), time),
        }
    )
