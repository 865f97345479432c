"""Ways to measure how much one subject's readings vary."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from workbench.arrays import Floats
from workbench.data.cohort import Cohort
from workbench.data.lines import SubjectLines, subject_lines
from workbench.errors import InputError
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit
from workbench.model.priors import Priors
from workbench.model.spec import Model, named_model, require_choice


class Estimator(NamedTuple):
    label: str
    min_visits: int
    needs_fit: bool = False
    """Whether it comes from a fit of the marker model, and so borrows from other subjects."""


ESTIMATORS = {
    "sample": Estimator("Sample SD", 2),
    "residual": Estimator("Residual SD", 3),
    "empirical-bayes": Estimator("Empirical Bayes", 0, needs_fit=True),
    "constrained-bayes": Estimator("Constrained Bayes", 0, needs_fit=True),
    "cv": Estimator("Coefficient of variation", 2),
    "arv": Estimator("Average real variability", 2),
    "vim": Estimator("Variability independent of the mean", 2),
}
SD_ESTIMATORS = ("sample", "residual", "empirical-bayes", "constrained-bayes")
"""The paper's four, which aim at the true SD. The others measure something else."""

DIVISORS = {"n-1": 1, "n-2": 2}
"""Of the residual variance. The paper's figures imply n - 1; n - 2 makes the variance unbiased."""


def variability(
    cohort: Cohort,
    estimator: str = "residual",
    *,
    divisor: str = "n-1",
    marker_fit: Fit | None = None,
) -> pd.Series:
    """Each subject's variability, by id; NaN for a subject with too few readings.

    Args:
        estimator: One of `ESTIMATORS`. `sample` is the SD about the subject's mean, and `residual`
            that about their line. `empirical-bayes` is exp(E[log V | readings] / 2), and
            `constrained-bayes` the same after `constrain`. `cv` is SD ÷ mean. `arv` is the mean
            absolute change between successive readings. `vim` is SD × (overall mean ÷ mean)^b,
            where b is the slope of log SD on log mean across subjects. `cv` and `vim` undo
            a logarithm that `read_cohort` took.
        divisor: `n-1` or `n-2`, for `residual`.
        marker_fit: For the Bayes estimators: `fit_marker(cohort)`, if it is already at hand.
    """
    require_choice("estimator", estimator, ESTIMATORS)
    require_choice("divisor", divisor, DIVISORS)
    if ESTIMATORS[estimator].needs_fit:
        values = np.exp(bayes_effects(cohort, estimator, marker_fit)["log_variance"] / 2)
    else:
        values = _from_own_readings(cohort, estimator, DIVISORS[divisor])
    return pd.Series(values, cohort.subjects.index, name=estimator)


@np.errstate(divide="ignore", invalid="ignore")
def _from_own_readings(cohort: Cohort, estimator: str, lost_degrees: int) -> Floats:
    if estimator in ("cv", "vim") and cohort.options.log_marker:  # Ratios need a true zero.
        cohort = replace(cohort, visits=cohort.visits.assign(marker=np.exp(cohort.marker)))
    lines = subject_lines(cohort)
    visits = np.where(lines.visits >= ESTIMATORS[estimator].min_visits, lines.visits, np.nan)
    sample_sd = np.sqrt(
        (lines.residual_squares + lines.slope**2 * lines.time_squares) / (visits - 1)
    )
    match estimator:
        case "sample":
            return sample_sd
        case "residual":
            return np.sqrt(lines.residual_squares * ~lines.is_exact / (visits - lost_degrees))
        case "arv":
            same_subject = np.diff(cohort.visit_subject, prepend=-1) == 0
            changes = np.abs(np.diff(cohort.marker, prepend=0.0)) * same_subject
            return cohort.sum_by_subject(changes) / (visits - 1)
    mean = np.where(visits > 0, lines.mean_marker, np.nan)
    if (mean < 0).any():
        raise InputError(
            f"{ESTIMATORS[estimator].label} needs a positive marker, but {(mean < 0).sum()} "
            "subjects have a negative mean."
        )
    mean[mean == 0] = np.nan
    return sample_sd / mean if estimator == "cv" else _independent_of_mean(sample_sd, mean)


def _independent_of_mean(sd: Floats, mean: Floats) -> Floats:
    usable = (sd > 0) & (mean > 0)
    if len(np.unique(mean[usable])) < 2:
        return np.full(len(sd), np.nan)
    power = np.polyfit(np.log(mean[usable]), np.log(sd[usable]), 1)[0]
    return sd * (mean[usable].mean() / mean) ** power


def fit_marker(
    cohort: Cohort,
    model: Model | None = None,
    *,
    priors: Priors | str = "default",
    seed: int = 0,
    progress: Progress = no_progress,
) -> Fit:
    """Fit `model`'s marker part alone, with a variance for each subject."""
    from workbench.fitting.run import fit  # The other estimators need not load numba and ArviZ.

    model = model or named_model("VII", covariates=cohort.covariates)
    marker_part = replace(
        model, name="marker-only", own_variance=True, associations=(), baseline=None
    )
    return fit(cohort, marker_part, priors=priors, seed=seed, progress=progress)


def bayes_effects(
    cohort: Cohort, estimator: str = "empirical-bayes", marker_fit: Fit | None = None
) -> pd.DataFrame:
    """Posterior means of each subject's effects, by id, given the readings alone."""
    marker_fit = marker_fit or fit_marker(cohort)
    if not marker_fit.cohort.subjects.index.equals(cohort.subjects.index):
        raise InputError("marker_fit was fitted to other subjects than this cohort's.")
    if not marker_fit.converged:
        raise InputError(f"The marker model gives no Bayes estimates. {marker_fit.warnings[0]}")
    effects = marker_fit.subject_effects()
    if estimator == "constrained-bayes":
        effects["log_variance"] = constrain(effects["log_variance"], effects["log_variance_sd"])
    if marker_fit.model.modified_effects:
        coefficients = marker_fit.mean_parameters().marker[0]
        for name, matrix in zip(
            ("intercept", "slope"), marker_fit.design.effect_modifiers, strict=True
        ):
            effects[name] = effects.get(name, 0.0) + matrix @ coefficients
    return effects[[*marker_fit.design.trajectory_effects, "log_variance"]]


def constrain(means: ArrayLike, sds: ArrayLike) -> Floats:
    """Spread posterior means out until they vary as much as the true values do (Ghosh 1992).

    The deviations from the average grow by sqrt(1 + H1/H2), where H1 = (1 - 1/N) Σ posterior
    variance and H2 = Σ deviation².
    """
    means = np.asarray(means, dtype=float)
    deviations = means - means.mean()
    unexplained = (1 - 1 / len(means)) * np.square(sds).sum()
    return means.mean() + np.sqrt(1 + unexplained / np.square(deviations).sum()) * deviations


def reliability(visits: ArrayLike, log_variance_variance: ArrayLike) -> Floats:
    """The share of the log residual variance's spread that is real: σ_V² / (σ_V² + ψ'(k)).

    Here k = (visits - 2) / 2. Noise alone shrinks the two-step γ3 by about this factor.
    """
    signal = np.asarray(log_variance_variance, dtype=float)
    return signal / (signal + special.polygamma(1, (np.asarray(visits) - 2) / 2))


def log_variance_bias(visits: ArrayLike, divisor: str = "n-1") -> Floats:
    """The mean of (log residual variance - true log variance): ψ(k) - log(divisor / 2)."""
    require_choice("divisor", divisor, DIVISORS)
    visits = np.asarray(visits)
    return special.digamma((visits - 2) / 2) - np.log((visits - DIVISORS[divisor]) / 2)


def variances_differ(lines: SubjectLines) -> bool:
    """Whether residual variances differ between subjects by clearly more than chance.

    This is the score test of σ_V² = 0, at three standard errors. With one common variance, a
    subject's scaled residual sum of squares q is χ² on ν degrees of freedom, and (q - ν)² - 2q has
    mean 0 and variance 8ν(ν + 2).
    """
    squares, degrees = lines.residual_squares[lines.freedom > 0], lines.freedom[lines.freedom > 0]
    if not squares.any():
        return False
    scaled = squares * degrees.sum() / squares.sum()
    score = ((scaled - degrees) ** 2 - 2 * scaled).sum()
    return bool(score > 3 * np.sqrt((8 * degrees * (degrees + 2)).sum()))
