"""Information criteria of one fit, all on the deviance scale: smaller is better.

The paper's DIC is conditional on the subjects' effects, and asks how well the model would predict
new readings of these subjects. Its plug-in is the posterior mean of every parameter and of each
subject's intercept, slope and log variance. The other three integrate the effects out, and ask
about new subjects. Monte Carlo errors come from computing each criterion on batches of the draws.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from workbench.analysis.deviance import deviance_draws
from workbench.arrays import Floats
from workbench.data.parts import cohort_parts
from workbench.errors import InputError
from workbench.fitting import subjects
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit, evenly_spaced
from workbench.model.equations import conditional_log_likelihood
from workbench.model.parameters import Effects, Parameters
from workbench.threads import in_threads

CRITERIA = {
    "dic": "Conditional DIC",
    "marginal_dic": "Marginal DIC",
    "waic": "WAIC",
    "loo": "Leave one subject out",
}
DRAWS = 1500
MAX_PARETO_K = 0.7

_FEWEST_DRAWS = 400
_AFFORDABLE = 6_000_000  # Draws × subjects.
_BATCHES = 20
_SUBJECTS_AT_ONCE = 400
_EVEN_WEIGHTS = 0.8
"""Importance weights with this share of effective draws have no tail to smooth."""


@dataclass(frozen=True, eq=False)
class Criteria:
    """The criteria of one fit.

    Attributes:
        values: Each of `CRITERIA`, the mean conditional deviance, and the effective numbers of
            parameters `p_d`, `marginal_p_d`, `p_waic` and `p_loo`.
        batches: The same from each batch of draws, which shows their Monte Carlo error.
        subjects: By id: `elpd_loo`, and the `pareto_k` of those whose weights needed smoothing.
    """

    values: pd.Series
    batches: pd.DataFrame
    subjects: pd.DataFrame

    @property
    def mcse(self) -> pd.Series:
        return self.batches.sem()

    @property
    def warnings(self) -> tuple[str, ...]:
        warnings = []
        if count := int((self.subjects["pareto_k"] > MAX_PARETO_K).sum()):
            warnings.append(
                f"Leave-one-out and WAIC are unreliable for {count} subject{'s' * (count != 1)} "
                f"with a large influence on the fit (Pareto k above {MAX_PARETO_K})."
            )
        if min(self.values["p_d"], self.values["marginal_p_d"]) < 0:
            warnings.append("pD is negative: the posterior mean is a poor plug-in for this DIC.")
        return tuple(warnings)


def criteria(fit: Fit, draws: int | None = None, progress: Progress = no_progress) -> Criteria:
    """Conditional DIC, marginal DIC, WAIC and leave-one-subject-out, from up to `draws` draws.

    The default is 1,500 draws up to 4,000 subjects, and falls to 400. Differences between models
    grow with the cohort faster than their Monte Carlo error does.
    """
    if draws is None:
        draws = int(np.clip(_AFFORDABLE // len(fit.cohort), _FEWEST_DRAWS, DRAWS))
    if draws < 5 * _BATCHES:
        raise InputError(f"The criteria need at least {5 * _BATCHES} draws, not {draws}.")
    stored = fit.sample.effects
    available = fit.total_draws if stored is None else len(stored.log_variance)
    draws = min(draws, available) // _BATCHES * _BATCHES
    assess = partial(_assess, draws=draws, plug_ins=_plug_in_parameters(fit, draws))
    parts, totals, by_subject = _parts(fit), [], []
    for sums, pointwise in in_threads(assess, parts):
        totals.append(sums)
        by_subject.append(pointwise)
        progress(len(totals) / len(parts))
    total = sum(totals[1:], totals[0])
    return Criteria(total.iloc[0].rename(None), total.iloc[1:], pd.concat(by_subject))


def _parts(fit: Fit) -> list[Fit]:
    """The same posterior over a few subjects at a time, which bounds memory."""
    stored, parts = fit.sample.effects, []
    for number, (rows, cohort) in enumerate(cohort_parts(fit.cohort, _SUBJECTS_AT_ONCE).items()):
        effects = None if stored is None else Effects(*(values[:, rows] for values in stored))
        design, sample = fit.design.for_cohort(cohort), fit.sample._replace(effects=effects)
        parts.append(replace(fit, design=design, sample=sample, seed=fit.seed + number))
    return parts


def _assess(part: Fit, draws: int, plug_ins: Parameters) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The part's share of each criterion, in the rows of `_means`; and its `Criteria.subjects`."""
    parameters, effects = part.joint_draws(draws)
    mean_deviance, p_d = _deviance_and_penalty(
        deviance_draws(part.design, parameters, effects),
        conditional_log_likelihood(part.design, plug_ins, Effects(*map(_means, effects))),
    )
    marginal = subjects.log_likelihood(part.design, parameters)
    marginal_deviance, marginal_p_d = _deviance_and_penalty(
        -2 * marginal.sum(axis=1), subjects.log_likelihood(part.design, plug_ins)
    )
    fitted = _log_mean_exp(marginal).sum(axis=1)
    p_waic = _variances(marginal).sum(axis=1)
    held_out, pareto_k = _leave_one_out(marginal)
    sums = {
        "mean_deviance": mean_deviance,
        "p_d": p_d,
        "dic": mean_deviance + p_d,
        "marginal_p_d": marginal_p_d,
        "marginal_dic": marginal_deviance + marginal_p_d,
        "p_waic": p_waic,
        "waic": -2 * (fitted - p_waic),
        "p_loo": fitted - held_out.sum(axis=1),
        "loo": -2 * held_out.sum(axis=1),
    }
    pointwise = {"elpd_loo": held_out[0], "pareto_k": pareto_k}
    return pd.DataFrame(sums), pd.DataFrame(pointwise, part.cohort.subjects.index)


def _plug_in_parameters(fit: Fit, draws: int) -> Parameters:
    positions = evenly_spaced(fit.total_draws, draws)
    means = {name: _means(values.ravel()[positions]) for name, values in fit.draws.items()}
    return Parameters.from_named(means, fit.design)


def _means(values: Floats) -> Floats:
    """Along the first axis, the mean of all draws and then that of each batch."""
    batches = values.reshape(_BATCHES, -1, *values.shape[1:]).mean(axis=1)
    return np.concatenate([batches.mean(axis=0, keepdims=True), batches])


def _variances(values: Floats) -> Floats:
    return _means((values - values.mean(axis=0)) ** 2) * len(values) / (len(values) - 1)


def _log_mean_exp(values: Floats) -> Floats:
    """As `_means`. A batch's value is linearised about the whole's, so it cannot underflow."""
    top = values.max(axis=0)
    means = _means(np.exp(values - top))
    return top + np.log(means[0]) + means / means[0] - 1


def _deviance_and_penalty(deviances: Floats, at_plug_ins: Floats) -> tuple[Floats, Floats]:
    """D̄ and pD. A plug-in from S draws costs pD a share of 1/S, as it does a variance."""
    mean_deviance, draws = _means(deviances), len(deviances)
    return mean_deviance, (mean_deviance + 2 * at_plug_ins.sum(axis=1)) * draws / (draws - 1)


def _leave_one_out(log_likelihood: Floats) -> tuple[Floats, Floats]:
    """log p(subject | the others) by importance sampling, Pareto-smoothed where it matters."""
    held_out = -_log_mean_exp(-log_likelihood)
    weights = np.exp(log_likelihood.min(axis=0) - log_likelihood)
    uneven = weights.mean(axis=0) ** 2 < _EVEN_WEIGHTS * (weights**2).mean(axis=0)
    # ArviZ raises an error if a stuck chain fills the tail, and gives NaN for lesser ties.
    smoothed = uneven & ((weights == 1).sum(axis=0) < 2 * np.sqrt(len(weights)))
    pareto_k = np.where(uneven, np.inf, np.nan)
    if smoothed.any():
        values = log_likelihood[:, smoothed].T
        with np.errstate(all="ignore"):
            log_weights, shapes = array_stats.psislw(values)  # It takes log likelihoods.
        pareto_k[smoothed] = np.where(np.isnan(shapes), np.inf, shapes)
        held_out[0, smoothed] = np.logaddexp.reduce(log_weights + values, axis=1)
    return held_out, pareto_k
