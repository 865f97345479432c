"""Two-step fits: summarise each subject's readings, then treat the summaries as exact.

Every function takes the joint `Model` that it stands in for, and adjusts the hazard for the same
covariates: by default, for all of the cohort's. The predictors are each subject's intercept, slope
and log variance, so coefficients have a joint model's names and scale.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.analysis.regression import Regression
from workbench.analysis.second_step import TwoStepFit, second_step
from workbench.analysis.variability import (
    ESTIMATORS,
    bayes_effects,
    fit_marker,
    variability,
    variances_differ,
)
from workbench.data.cohort import Cohort
from workbench.data.lines import subject_lines
from workbench.errors import InputError
from workbench.fitting.result import Fit
from workbench.model.names import GAMMA_3
from workbench.model.spec import Model, require_choice


def two_step(
    cohort: Cohort,
    model: Model | None = None,
    *,
    estimator: str = "residual",
    regression: Regression = "weibull",
    min_visits: int = 3,
    divisor: str = "n-1",
    landmark: float | None = None,
    marker_fit: Fit | None = None,
) -> TwoStepFit:
    """The paper's two-step fit: a line for each subject, then a survival regression.

    Args:
        estimator: One of `ESTIMATORS`. The predictor is 2 × its log, which is a log variance when
            the estimator is an SD. The Bayes estimators also supply the intercept and slope.
        regression: `weibull` or `cox`.
        min_visits: Subjects with fewer readings are left out.
        divisor: Of the residual variance: `n-1`, as in the paper, or `n-2`.
        landmark: If given, only readings up to this time are used, for the subjects who are still
            at risk then, and their follow-up counts from it.
        marker_fit: For the Bayes estimators without a landmark: `fit_marker(cohort, model)`, if it
            is already at hand.
    """
    require_choice("estimator", estimator, ESTIMATORS)
    name, needed, needs_fit = ESTIMATORS[estimator]
    method, reasons, start = f"Two-step ({name})", {}, 0.0
    if landmark is not None:
        require_landmark(cohort, landmark)
        if marker_fit is not None:
            raise InputError("A marker_fit knows the readings after the landmark. Leave it out.")
        method, start = f"Landmark at {landmark:g} ({name})", landmark
        cohort = cohort.keep_visits(cohort.time <= landmark, f"Readings up to time {landmark:g}")
        reasons[f"No longer at risk at time {landmark:g}"] = cohort.followup <= landmark

    lines = subject_lines(cohort)
    needed = max(needed, min_visits)
    reasons[f"Fewer than {needed} reading{'s' * (needed != 1)}"] = lines.visits < needed
    if needs_fit:
        effects = bayes_effects(cohort, estimator, marker_fit or fit_marker(cohort, model))
    else:
        effects = line_effects(cohort, estimator, divisor)
        reasons["All readings at one time"] = lines.time_squares == 0
        reasons[f"{name} is zero or undefined"] = effects["log_variance"].isna().to_numpy()

    result = second_step(method, cohort, model, effects, reasons, regression, start)
    doubts = result.unidentified
    if not variances_differ(lines):
        reason = (
            "γ3 is not identified: these data do not show that subjects differ in variance, so "
            "its value reflects noise and the number of visits."
        )
        doubts = {GAMMA_3: reason} | doubts
    return replace(result, looks_ahead=landmark is None, unidentified=doubts)


def require_landmark(cohort: Cohort, landmark: float) -> None:
    if not 0 <= landmark < cohort.followup.max():
        raise InputError(
            "The landmark must lie between 0 and the longest follow-up, "
            f"{cohort.followup.max():g}, but is {landmark:g}."
        )


def regression_calibration(
    cohort: Cohort,
    model: Model | None = None,
    *,
    regression: Regression = "weibull",
    marker_fit: Fit | None = None,
) -> TwoStepFit:
    """A two-step fit to everybody's empirical Bayes effects. Its intervals treat them as known."""
    result = two_step(
        cohort,
        model,
        estimator="empirical-bayes",
        regression=regression,
        min_visits=0,
        marker_fit=marker_fit,
    )
    return replace(result, method="Regression calibration")


def oracle(
    cohort: Cohort,
    effects: pd.DataFrame,
    model: Model | None = None,
    *,
    regression: Regression = "weibull",
) -> TwoStepFit:
    """The same regression on the true effects, by id, which only a simulation knows."""
    effects = effects.reindex(cohort.subjects.index)
    reasons = {"No effects given": effects.isna().any(axis=1).to_numpy()}
    return second_step("Oracle", cohort, model, effects, reasons, regression)


def line_effects(cohort: Cohort, estimator: str = "residual", divisor: str = "n-1") -> pd.DataFrame:
    """The first step: each subject's `intercept`, `slope` and `log_variance`, NaN if undefined."""
    lines = subject_lines(cohort)
    spread = variability(cohort, estimator, divisor=divisor)
    has_line = np.where(lines.time_squares > 0, 1.0, np.nan)
    effects = {
        "intercept": lines.intercept * has_line,
        "slope": lines.slope * has_line,
        "log_variance": 2 * np.log(spread.where(spread > 0)),
    }
    return pd.DataFrame(effects, cohort.subjects.index)
