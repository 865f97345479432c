"""Proportional-hazards regression on predictors that are taken as known: Weibull or Cox."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from workbench.analysis.partial_likelihood import PartialLikelihood
from workbench.arrays import Booleans, Floats
from workbench.errors import InputError
from workbench.fitting.result import INTERVAL

type Regression = Literal["weibull", "cox"]

_NEWTON_STEPS = 60
NO_MAXIMUM = (
    "The survival model has no maximum: the predictors put the events in almost perfect order. "
    "It needs more events or fewer predictors."
)


class Estimates(NamedTuple):
    """Maximum-likelihood estimates: a coefficient a column, then α0 and ρ in a Weibull model."""

    values: Floats
    covariance: Floats
    drift: Floats
    """The direction in which estimates grow without limit, as for a group without events."""

    @property
    def infinite(self) -> Booleans:
        return np.abs(self.drift) > 0

    def transformed(self, matrix: Floats) -> "Estimates":
        drift = matrix @ self.drift
        drift[np.abs(drift) < 0.05 * (np.abs(matrix) @ np.abs(self.drift))] = 0  # Terms cancel.
        return Estimates(matrix @ self.values, matrix @ self.covariance @ matrix.T, drift)


def weibull_regression(followup: Floats, event: Booleans, predictors: Floats) -> Estimates:
    """Fit h(t) = ρ t^(ρ-1) exp(α0 + predictors · coefficients).

    `predictors` is (subjects, columns), with no intercept and no constant column.
    """
    centre, spread = predictors.mean(axis=0), predictors.std(axis=0)
    log_time = np.log(followup)
    found = _weibull(log_time - log_time.mean(), event, (predictors - centre) / spread)
    to_user = np.diag([*(1 / spread), 1, 1])
    to_user[len(spread)] = [*(-centre / spread), 1, -log_time.mean()]
    return found.transformed(to_user)


def cox_regression(
    followup: Floats, event: Booleans, predictors: Floats, entry: Floats | float = 0.0
) -> Estimates:
    """The same with a free baseline hazard. A row is at risk after `entry`, up to `followup`."""
    centre, spread = predictors.mean(axis=0), predictors.std(axis=0)
    likelihood = PartialLikelihood(entry, followup, event, (predictors - centre) / spread)
    found = _maximise(likelihood.log, likelihood.derivatives, np.zeros(len(spread)))
    return found.transformed(np.diag(1 / spread))


REGRESSIONS: dict[str, Callable[[Floats, Booleans, Floats], Estimates]] = {
    "weibull": weibull_regression,
    "cox": cox_regression,
}


def wald_table(
    estimate: Floats, error: Floats, index: pd.Index, positive: Booleans | None = None
) -> pd.DataFrame:
    """`mean`, `sd`, and the 95% limits `lower` and `upper`: on the log scale where `positive`."""
    limits = estimate + ndtri(INTERVAL)[:, None] * error
    if positive is not None:
        limits[:, positive] = estimate[positive] * np.exp(
            limits[:, positive] / estimate[positive] - 1
        )
    lower, upper = limits
    return pd.DataFrame({"mean": estimate, "sd": error, "lower": lower, "upper": upper}, index)


def _weibull(log_time: Floats, event: Booleans, predictors: Floats) -> Estimates:
    """With log H = rows · (coefficients, α0, ρ), the log likelihood is concave."""
    rows = np.column_stack([predictors, np.ones(len(event)), log_time])
    events, event_totals = event.sum(), rows[event].sum(axis=0)

    def log_likelihood(values: Floats) -> float:
        return events * np.log(values[-1]) + event_totals @ values - np.exp(rows @ values).sum()

    def derivatives(values: Floats) -> tuple[Floats, Floats]:
        cumulative_hazard = np.exp(rows @ values)
        score = event_totals - cumulative_hazard @ rows
        information = (rows.T * cumulative_hazard) @ rows
        score[-1] += events / values[-1]
        information[-1, -1] += events / values[-1] ** 2
        return score, information

    start = [*np.zeros(predictors.shape[1]), np.log(events / np.exp(log_time).sum()), 1.0]
    return _maximise(log_likelihood, derivatives, np.array(start))


@np.errstate(all="ignore")  # A step too far overflows, and is then halved.
def _maximise(
    log_likelihood: Callable[[Floats], float],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    values: Floats,
) -> Estimates:
    """Newton's method on a concave function of standardised coefficients."""
    height = log_likelihood(values)
    for _ in range(_NEWTON_STEPS):
        score, information = derivatives(values)
        if not np.isfinite(information).all() or np.linalg.eigvalsh(information)[0] < 1e-12:
            break
        covariance = np.linalg.inv(information)
        step = covariance @ score
        if step @ score < 1e-7:
            # Towards an infinite estimate the likelihood levels off, but the steps stay long.
            return Estimates(values + step, covariance, step * (np.abs(step) > 5e-3))
        for _ in range(_NEWTON_STEPS):
            if np.isfinite(reached := log_likelihood(values + step)) and reached >= height:
                break
            step /= 2
        values, height = values + step, reached
    raise InputError(NO_MAXIMUM)
