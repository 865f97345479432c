"""Would this design have found it? Every method, on cohorts simulated to be like one's own."""

from dataclasses import dataclass
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from workbench.analysis.every_method import FAMILIES, MethodComparison, Plan
from workbench.errors import InputError
from workbench.fitting.engine import Progress, no_progress
from workbench.model.design import Design
from workbench.model.names import GAMMA_3
from workbench.model.parameters import Parameters
from workbench.simulation.like_cohort import simulate_like, with_gamma3
from workbench.studies.performance import estimate_rows, performance
from workbench.studies.replicates import RunOptions, Study

MAX_GAMMA_3 = 3.0


@dataclass(frozen=True, eq=False, repr=False)
class DesignResults:
    """Replicates at γ3 = 0 and at `gamma3`.

    Attributes:
        rows: Every method's `estimate_rows`, with each simulated cohort's number of `events`.
    """

    gamma3: float
    seed: int
    rows: pd.DataFrame

    @property
    def replicates(self) -> int:
        return self.rows["replicate"].nunique()

    def table(self) -> pd.DataFrame:
        """One row a method, over the fits that gave an answer; `failed` counts the others.

        At γ3 = 0: `false_positives`, the share of 95% intervals without zero, and `null_bias`.
        At `gamma3`: `bias`, `coverage`, `power` (the share of intervals wholly on the true side of
        zero) and `wrong_sign` (wholly on the other). `_mcse` is a Monte Carlo standard error, and
        `_lower` and `_upper` are a share's 95% Wilson limits.
        """
        null, real = (self.rows[self.rows["truth"] == truth] for truth in (0, self.gamma3))
        at_zero, at_gamma3 = (
            performance(part, ["method"]).set_index("method") for part in (null, real)
        )
        answers = real[real["failure"] == ""]
        wrong = answers["upper"] < 0 if self.gamma3 > 0 else answers["lower"] > 0
        wrong_sign = wrong.groupby(answers["method"]).mean()
        columns = {
            "family": pd.Series(FAMILIES),
            **_with_limits("false_positives", at_zero["power"], at_zero),
            "null_bias": at_zero["bias"],
            "null_bias_mcse": at_zero["bias_mcse"],
            **at_gamma3[["bias", "bias_mcse"]],
            **_with_limits("coverage", at_gamma3["coverage"], at_gamma3),
            **_with_limits("power", at_gamma3["power"] - wrong_sign, at_gamma3),
            "wrong_sign": wrong_sign,
            "failed": at_zero["failed"] + at_gamma3["failed"],
        }
        return pd.DataFrame(columns, at_zero.index).reset_index()

    def __repr__(self) -> str:
        table = self.table().set_index("method").rename_axis(None)
        shown = table[["false_positives", "null_bias", "bias", "coverage", "power", "failed"]]
        heading = f"{self.replicates} simulated cohorts at γ3 = 0, and at γ3 = {self.gamma3:g}"
        return f"{heading}\n{shown.to_string(float_format='{:.2f}'.format, na_rep='')}"


def my_cohort_study(
    comparison: MethodComparison, gamma3: float, each_fit: Progress = no_progress
) -> Study:
    """The experiment behind `simulate_my_cohort`, to stream or to run elsewhere.

    `each_fit` follows the fits within a replicate, wherever that runs.
    """
    fit = comparison.fit
    require_gamma3(gamma3)
    if not fit.converged:
        raise InputError("The joint model has not converged, so it cannot stand for the cohort.")
    truths = [with_gamma3(fit.design, fit.mean_parameters(), value) for value in (0.0, gamma3)]
    name = f"{fit.cohort} at γ3 = {gamma3}: {comparison.plan}, {fit.summary()['mean'].tolist()}"
    return Study(name, partial(_replicate, fit.design, truths, comparison.plan, each_fit))


def simulate_my_cohort(
    comparison: MethodComparison,
    gamma3: float = 0.5,
    replicates: int = 100,
    seed: int = 0,
    *,
    progress: Progress = no_progress,
    **options: Unpack[RunOptions],
) -> DesignResults:
    """Each method's false-positive rate, bias and power under this cohort's own design.

    The subjects, covariates, visit pattern, censoring, expected number of events and all other
    posterior means stay as they are in `comparison`, from `every_method`. The joint model is thus
    the true one, which favours it.
    """
    rows = my_cohort_study(comparison, gamma3).run(replicates, seed, progress=progress, **options)
    return DesignResults(gamma3, seed, rows)


def require_gamma3(gamma3: float) -> None:
    if not 0 < abs(gamma3) <= MAX_GAMMA_3:
        raise InputError(
            f"Choose a γ3 between -{MAX_GAMMA_3:g} and {MAX_GAMMA_3:g} to compare with zero, "
            f"not {gamma3:g}."
        )


def _replicate(
    design: Design, truths: list[Parameters], plan: Plan, each_fit: Progress, seed: int
) -> pd.DataFrame:
    tables = []
    for parameters in truths:
        cohort = simulate_like(design, parameters, np.random.default_rng(seed))
        truth = {GAMMA_3: parameters.associations["log_variance"][0]}
        for method, run in plan.methods(cohort, seed, each_fit).items():
            each_fit(0.0)
            tables.append(estimate_rows(method, run, truth).assign(events=cohort.events))
    return pd.concat(tables, ignore_index=True)


def _with_limits(name: str, share: pd.Series, measures: pd.DataFrame) -> dict[str, pd.Series]:
    """Unlike a standard error, Wilson's limits do not shrink to nothing at 0% and 100%."""
    answers = measures["replicates"] - measures["failed"]
    limits = [
        binomtest(round(part * n), n).proportion_ci(method="wilson") if part >= 0 else [np.nan] * 2
        for part, n in zip(share, answers, strict=True)
    ]
    lower, upper = (pd.Series(ends, share.index) for ends in zip(*limits, strict=True))
    return {name: share, f"{name}_lower": lower, f"{name}_upper": upper}
