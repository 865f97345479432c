"""Proportional-hazards regression on predictors that are taken as known: Weibull or Cox."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from workbench.arrays import Booleans, Floats
from workbench.errors import InputError

type Regression = Literal["weibull", "cox"]
REGRESSIONS = ("weibull", "cox")

MAX_EVENT_TIMES = 1000
"""statsmodels loops over distinct event times, so the Cox model ties any more into this many."""

_NEWTON_STEPS = 60
_NO_MAXIMUM = (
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


def hazard_regression(
    followup: Floats, event: Booleans, predictors: Floats, regression: Regression = "weibull"
) -> Estimates:
    """Fit h(t) = h_0(t) exp(predictors · coefficients).

    Weibull: h_0(t) = ρ t^(ρ-1) exp(α0). Cox: h_0 is free, and ties follow Efron.
    `predictors` is (subjects, columns), with no intercept and no constant column.
    """
    columns = predictors.shape[1]
    centre, spread = predictors.mean(axis=0), predictors.std(axis=0)
    standard = (predictors - centre) / spread
    log_time = np.log(followup)
    found = _weibull(log_time - log_time.mean(), event, standard)
    if regression == "cox":
        start = np.zeros(columns) if found.infinite.any() else found.values[:columns]
        found = _cox(followup, event, standard, start)
        to_user = np.diag(1 / spread)
    else:
        to_user = np.diag([*(1 / spread), 1, 1])
        to_user[columns] = [*(-centre / spread), 1, -log_time.mean()]
    drift = to_user @ found.drift
    drift[np.abs(drift) < 0.05 * (np.abs(to_user) @ np.abs(found.drift))] = 0  # Terms that cancel.
    return Estimates(to_user @ found.values, to_user @ found.covariance @ to_user.T, drift)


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


def _cox(followup: Floats, event: Booleans, predictors: Floats, start: Floats) -> Estimates:
    from statsmodels.duration.hazard_regression import PHReg

    times = np.unique(followup[event])
    if len(times) > MAX_EVENT_TIMES:
        times = times[np.arange(MAX_EVENT_TIMES) * len(times) // MAX_EVENT_TIMES]
    ranks = np.searchsorted(times, followup, side="right").astype(float)
    model = PHReg(ranks, predictors, status=event, ties="efron")
    # PHReg.fit takes full Newton steps, and says nothing when an estimate is infinite.
    return _maximise(model.loglike, lambda at: (model.score(at), -model.hessian(at)), start)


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
    raise InputError(_NO_MAXIMUM)
