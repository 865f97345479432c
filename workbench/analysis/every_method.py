"""Every way to ask whether variability predicts the event, on one cohort and one scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.hazard_ratios import hazard_ratios
from workbench.analysis.second_step import TwoStepFit
from workbench.analysis.two_step import regression_calibration, require_landmark, two_step
from workbench.analysis.variability import ESTIMATORS, fit_marker
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit
from workbench.fitting.run import fit
from workbench.model.names import GAMMA_3
from workbench.model.priors import Priors
from workbench.model.spec import Model, named_model

JOINT = "Joint model"
LANDMARK = "Landmark (residual SD)"
CALIBRATION = "Regression calibration"

# Empirical Bayes estimates in a Cox model are regression calibration, which has its own row.
_MEASURES = {
    estimator.label: name
    for name, estimator in sorted(ESTIMATORS.items(), key=lambda item: item[1].needs_fit)
    if name != "empirical-bayes"
}
FAMILIES = {
    label: "calibration" if ESTIMATORS[name].needs_fit else "two-step"
    for label, name in _MEASURES.items()
} | {LANDMARK: "landmark", CALIBRATION: "calibration", JOINT: "joint"}
"""Each method, in the order shown, with its kind."""


class Plan(NamedTuple):
    """What all the methods are asked. The survival regressions copy `model`'s covariates."""

    model: Model
    landmark: float
    priors: Priors | str = "default"
    engine: str | None = None

    def methods(
        self, cohort: Cohort, seed: int, progress: Progress = no_progress
    ) -> dict[str, Callable[[], Fit | TwoStepFit]]:
        """For each of `FAMILIES`, a function that runs it. `progress` follows the two fits."""
        model, priors = self.model, self.priors
        cox = partial(two_step, cohort, model, regression="cox")

        @cache
        def marker_fit() -> Fit:
            return fit_marker(cohort, model, priors=priors, seed=seed, progress=progress)

        def measure(name: str) -> TwoStepFit:
            # Each measure takes everybody it can. A subject's own slope needs two readings.
            if ESTIMATORS[name].needs_fit:
                return cox(estimator=name, min_visits=0, marker_fit=marker_fit())
            return cox(estimator=name, min_visits=2)

        return {label: partial(measure, name) for label, name in _MEASURES.items()} | {
            LANDMARK: lambda: cox(landmark=self.landmark),
            CALIBRATION: lambda: regression_calibration(
                cohort, model, regression="cox", marker_fit=marker_fit()
            ),
            JOINT: lambda: fit(
                cohort, model, priors=priors, engine=self.engine, seed=seed, progress=progress
            ),
        }


@dataclass(frozen=True, eq=False, repr=False)
class MethodComparison:
    """The answer of every method.

    Attributes:
        results: By method; or, for a method that these data do not allow, the reason.
    """

    plan: Plan
    fit: Fit
    results: dict[str, Fit | TwoStepFit | str]

    def table(self) -> pd.DataFrame:
        """One row a method.

        `per_doubling` is the hazard ratio for twice the measure of variability, and `per_sd` that
        for one SD between subjects of its logarithm. Each has `_lower` and `_upper` 95% limits.
        Where `doubt` is not empty it says why they are missing.
        """
        rows = [
            {"method": method, "family": FAMILIES[method]} | _row(result, len(self.fit.cohort))
            for method, result in self.results.items()
        ]
        counts = dict.fromkeys(("subjects", "events", "left_out"), "Int64")
        return pd.DataFrame(rows, columns=_COLUMNS).astype(counts | {"looks_ahead": "boolean"})

    def left_out(self) -> pd.DataFrame:
        """`method`, `id` and `reason` for everybody whom a method could not use."""
        tables = {
            method: result.left_out
            for method, result in self.results.items()
            if isinstance(result, TwoStepFit)
        }
        if not tables:
            return pd.DataFrame(columns=["method", "id", "reason"])
        return pd.concat(tables, names=["method", "id"]).reset_index()

    def __repr__(self) -> str:
        table = self.table().set_index("method").rename_axis(None)
        shown = table[[*_RATIOS, "left_out", "looks_ahead"]]
        shown.columns = [
            name.removeprefix("per_doubling_").removeprefix("per_sd_") for name in shown
        ]
        doubts = [f"{method}: {doubt}" for method, doubt in table["doubt"].items() if doubt]
        text = shown.to_string(float_format="{:.2f}".format, na_rep="")
        return "\n".join(["Hazard ratios of variability", text.replace("<NA>", "    "), *doubts])


def every_method(
    cohort: Cohort,
    model: Model | str = "correlated",
    *,
    landmark: float | None = None,
    priors: Priors | str = "default",
    engine: str | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> MethodComparison:
    """Each variability measure in a Cox model, a landmark, regression calibration, the joint model.

    All adjust for the same covariates, and for the subject's level and slope. `landmark` defaults
    to `default_landmark(cohort)`. The other arguments are those of `fit`.
    """
    if isinstance(model, str):
        model = named_model(model, covariates=cohort.covariates)
    if "log_variance" not in model.associations:
        raise InputError(
            f"Model {model.name} has no effect of variability on the hazard, so there is nothing "
            "to compare. Use correlated, VI or VII, or a trajectory model with its own variance."
        )
    if landmark is not None:
        require_landmark(cohort, landmark)
    plan = Plan(model, default_landmark(cohort) if landmark is None else landmark, priors, engine)
    # The joint fit goes first, since it refuses what no method could estimate.
    joint = plan.methods(cohort, seed, lambda share: progress(0.5 * share))[JOINT]()
    assert isinstance(joint, Fit)
    reached = 0.5

    def advance(share: float) -> None:
        progress(reached + share / (2 * len(FAMILIES)))

    results: dict[str, Fit | TwoStepFit | str] = {}
    for method, run in plan.methods(cohort, seed, advance).items():
        try:
            results[method] = joint if method == JOINT else run()
        except InputError as error:
            results[method] = str(error)
        reached += 1 / (2 * len(FAMILIES))
        advance(0.0)
    return MethodComparison(plan, joint, results)


def default_landmark(cohort: Cohort) -> float:
    """When three in four of those who get a third reading have it; at most median follow-up."""
    counts = cohort.visit_counts
    third = cohort.time[(np.cumsum(counts) - counts)[counts >= 3] + 2]
    time = np.quantile(third, 0.75, method="higher") if len(third) else 0.0
    return float(np.clip(time, 0, np.median(cohort.followup)))


_RATIOS = [scale + end for scale in ("per_doubling", "per_sd") for end in ("", "_lower", "_upper")]
_COLUMNS = [
    *("method", "family", *_RATIOS),
    *("subjects", "events", "left_out", "why_left_out", "looks_ahead", "doubt"),
]


def _row(result: Fit | TwoStepFit | str, subjects: int) -> dict[str, object]:
    if isinstance(result, str):
        return {"why_left_out": "", "doubt": result}
    row: dict[str, object]
    if isinstance(result, Fit):
        row = {"subjects": subjects, "events": result.cohort.events, "left_out": 0}
        row |= {"why_left_out": "", "looks_ahead": False}
    else:
        reasons = result.left_out.value_counts().items()
        row = {"subjects": result.subjects, "events": result.events}
        row |= {"left_out": len(result.left_out), "looks_ahead": result.looks_ahead}
        row["why_left_out"] = "; ".join(f"{reason} ({count:,})" for reason, count in reasons)
    doubt = result.unidentified.get(GAMMA_3, "") if result.converged else result.warnings[0]
    if not doubt:
        row |= dict(zip(_RATIOS, hazard_ratios(result).to_numpy().ravel().tolist(), strict=True))
    return row | {"doubt": doubt}
