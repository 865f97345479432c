"""Checks of a joint model that a person can read: the data beside what the model would produce."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from workbench.analysis.kaplan_meier import kaplan_meier
from workbench.analysis.residuals import OUTLIER_LEVEL, outlying_readings, standardised_residuals
from workbench.analysis.variability import variability
from workbench.arrays import Floats
from workbench.data.cohort import Cohort
from workbench.data.faults import counted
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import INTERVAL, Fit
from workbench.fitting.subjects import draw_effects
from workbench.model.equations import trajectory
from workbench.simulation.like_cohort import simulate_like

SHOWN_SUBJECTS = 6
_REPLICATES = 80
_TAIL = 3.0


class Verdict(NamedTuple):
    """One check in words. A model that is right fails it up to about one time in twenty."""

    check: str
    agrees: bool
    finding: str


@dataclass(frozen=True, eq=False)
class ModelChecks:
    """Each of the first four tables has `observed`, and the model's `expected`, `lower`, `upper`.

    Attributes:
        spread: The share of subjects with three readings whose residual SD is near each `sd`.
        survival: The Kaplan-Meier estimate at each `time`.
        normality: The standardised residuals at each normal `quantile`.
        trend: Their mean around each `time`.
        trajectories: For a few subjects by `id`, from steady to unsteady: the `expected` path and
            the 95% limits of a new reading at each `time`.
        readings: Those subjects' readings.
        outliers: From `outlying_readings`.
    """

    spread: pd.DataFrame
    survival: pd.DataFrame
    normality: pd.DataFrame
    trend: pd.DataFrame
    trajectories: pd.DataFrame
    readings: pd.DataFrame
    outliers: pd.DataFrame
    verdicts: tuple[Verdict, ...]


def check_model(fit: Fit, progress: Progress = no_progress) -> ModelChecks:
    """Compare a cohort with 80 others simulated from its posterior, and look at its residuals."""
    cohort, rng = fit.cohort, np.random.default_rng(fit.seed)
    times = np.linspace(0, np.quantile(cohort.followup, 0.95), 100)
    log_sds = _log_sds(cohort)
    low, high = np.quantile(log_sds, [0.005, 0.995]) if len(log_sds) else (0, 0)
    edges = np.linspace(low - 0.5, high + 0.5, 21)

    def statistics(data: Cohort) -> tuple[Floats, float, Floats]:
        values = _log_sds(data)
        shares = np.histogram(values, edges)[0] / max(len(values), 1)
        width = np.exp(np.ptp(np.quantile(values, [0.1, 0.9]))) if len(values) else np.nan
        curve = kaplan_meier(data)
        survival = curve["survival"].to_numpy()[curve["time"].searchsorted(times, "right") - 1]
        return shares, width, survival

    parameters, replicates = fit.parameters(_REPLICATES), []
    for draw in range(parameters.draws):
        simulated = simulate_like(fit.design, parameters.take(slice(draw, draw + 1)), rng)
        replicates.append(statistics(simulated))
        progress((draw + 1) / parameters.draws)
    shares, widths, curves = map(np.array, zip(statistics(cohort), *replicates, strict=True))
    # Bands are for one draw of the residuals. Averaging over a few steadies the verdicts.
    residuals, outliers = standardised_residuals(fit), outlying_readings(fit)
    trend = _trend(cohort.time, residuals.mean(axis=0))
    trajectories, readings = _trajectories(fit, rng)
    return ModelChecks(
        spread=_against_replicates(shares).assign(sd=np.exp((edges[:-1] + edges[1:]) / 2)),
        survival=_against_replicates(curves).assign(time=times),
        normality=_normality(residuals),
        trend=trend,
        trajectories=trajectories,
        readings=readings,
        outliers=outliers,
        verdicts=(
            _spread_verdict(widths),
            _survival_verdict(curves),
            _tail_verdict(residuals),
            _trend_verdict(trend),
            _outlier_verdict(len(outliers), len(cohort.visits)),
        ),
    )


def _log_sds(cohort: Cohort) -> Floats:
    sds = variability(cohort, "residual", divisor="n-2").to_numpy()
    return np.log(sds[sds > 0])


def _against_replicates(rows: Floats) -> pd.DataFrame:
    """The first row is observed, and the others are simulated."""
    lower, upper = np.quantile(rows[1:], INTERVAL, axis=0)
    expected = rows[1:].mean(axis=0)
    return pd.DataFrame({"observed": rows[0], "expected": expected, "lower": lower, "upper": upper})


def _normality(residuals: Floats) -> pd.DataFrame:
    """The k-th of n uniform order statistics is Beta(k, n + 1 - k), which gives exact limits."""
    count = residuals.shape[1]
    reach = special.ndtri(count / (count + 1))
    ranks = np.unique(np.round(special.ndtr(np.linspace(-reach, reach, 120)) * (count + 1)))
    lower, expected, upper = (
        special.ndtri(special.betaincinv(ranks, count + 1 - ranks, level))
        for level in (INTERVAL[0], 0.5, INTERVAL[1])
    )
    observed = np.sort(residuals)[:, ranks.astype(int) - 1].mean(axis=0)
    table = {"observed": observed, "expected": expected, "lower": lower, "upper": upper}
    return pd.DataFrame(table | {"quantile": expected})


def _trend(time: Floats, residuals: Floats) -> pd.DataFrame:
    tenth = np.searchsorted(np.quantile(time, np.arange(1, 10) / 10), time)
    groups = pd.DataFrame({"observed": residuals, "time": time}).groupby(tenth)
    margin = special.ndtri(INTERVAL[1]) / np.sqrt(groups.size())
    return groups.mean().assign(expected=0.0, lower=-margin, upper=margin).reset_index(drop=True)


def _trajectories(fit: Fit, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    cohort = fit.cohort
    counts = cohort.visit_counts
    candidates = np.flatnonzero(counts >= np.median(counts[counts > 1]))
    sds = variability(cohort, "residual").to_numpy()
    ranked = candidates[np.argsort(sds[candidates], kind="stable")]
    places = (np.linspace(0.05, 0.95, SHOWN_SUBJECTS) * len(ranked)).astype(int)
    chosen = ranked[np.unique(places)]
    few = cohort.keep_subjects(np.isin(np.arange(len(cohort)), chosen), "Shown")
    design, parameters = fit.design.for_cohort(few), fit.parameters(1000)
    effects = draw_effects(design, parameters, rng)
    span = few.visits.groupby(few.visit_subject)["time"]
    times = np.linspace(span.min().to_numpy(), span.max().to_numpy(), 12, axis=1)
    paths = trajectory(design, parameters, effects, times)
    # One error for all of a path's times keeps the band smooth, and its limits the same.
    errors = np.exp(effects.log_variance / 2) * rng.standard_normal(effects.log_variance.shape)
    lower, upper = np.quantile(paths + errors[..., None], INTERVAL, axis=0)
    columns = {"time": times, "expected": paths.mean(axis=0), "lower": lower, "upper": upper}
    ids = pd.Index(few.subjects.index.repeat(times.shape[1]), name="id")
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, ids)
    return table.loc[cohort.subjects.index[chosen]].reset_index(), few.visits


def _spread_verdict(widths: Floats) -> Verdict:
    check = "Spread of the subjects' SDs"
    if np.isnan(widths[0]) or np.isnan(widths[1:]).all():
        return Verdict(check, True, "Not checked: too few subjects have three readings.")
    lower, upper = np.nanquantile(widths[1:], INTERVAL)
    finding = (
        f"The 90th centile of the residual SDs is {widths[0]:.1f} times the 10th; "
        f"the model expects {lower:.1f} to {upper:.1f}."
    )
    return Verdict(check, bool(lower <= widths[0] <= upper), finding)


def _survival_verdict(curves: Floats) -> Verdict:
    gaps = np.abs(curves - curves[1:].mean(axis=0)).max(axis=1)
    usual = np.quantile(gaps[1:], 0.95)
    finding = (
        f"The Kaplan-Meier curve is at most {100 * gaps[0]:.1f} percentage points from the fitted "
        f"one; chance explains up to {100 * usual:.1f}."
    )
    return Verdict("Survival", bool(gaps[0] <= usual), finding)


def _tail_verdict(residuals: Floats) -> Verdict:
    count = round((np.abs(residuals) > _TAIL).sum(axis=1).mean())
    readings, chance = residuals.shape[1], 2 * special.ndtr(-_TAIL)
    finding = (
        f"Beyond {_TAIL:g} of the subject's own SDs: {counted(count, 'reading')}; "
        f"normal errors give about {chance * readings:,.0f}."
    )
    return Verdict("Normal errors", _by_chance(count, readings, chance), finding)


def _trend_verdict(trend: pd.DataFrame) -> Verdict:
    scores = trend["observed"] / trend["upper"] * special.ndtri(INTERVAL[1])
    agrees = bool(special.chdtrc(len(scores), (scores**2).sum()) > 0.05)
    finding = (
        f"Over time, the mean residual strays up to {trend['observed'].abs().max():.2f} SDs from "
        + ("zero, which chance explains." if agrees else "zero, which is more than chance.")
    )
    return Verdict("Shape of the trend", agrees, finding)


def _outlier_verdict(count: int, readings: int) -> Verdict:
    finding = (
        f"Far from the subject's other readings: {counted(count, 'reading')}; "
        f"chance gives about {OUTLIER_LEVEL * readings:,.0f}."
    )
    return Verdict("Outlying readings", _by_chance(count, readings, OUTLIER_LEVEL), finding)


def _by_chance(count: int, trials: int, chance: float) -> bool:
    """Whether at least `count` successes happen in more than one run in twenty."""
    return count == 0 or bool(special.bdtrc(count - 1, trials, chance) > 0.05)
