"""The second step of any two-step fit: a survival regression on the subjects' summaries."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.regression import REGRESSIONS, Estimates, Regression, wald_table
from workbench.arrays import Booleans
from workbench.data.cohort import Cohort, FlowStep
from workbench.errors import InputError
from workbench.fitting.doubts import MIN_EVENTS_PER_COEFFICIENT
from workbench.json_table import json_ready
from workbench.model.estimable import collinear_terms
from workbench.model.formulas import Encoder
from workbench.model.names import label
from workbench.model.spec import Model, require_choice


@dataclass(frozen=True, eq=False, repr=False)
class TwoStepFit:
    """A survival regression on per-subject summaries. It reads like a `Fit`.

    Attributes:
        effects: The predictors of the subjects who were used, by id.
        left_out: The reason for each subject who was not, by id.
        flow: The cohort's flow table, continued by this method's exclusions.
        looks_ahead: Whether a subject's predictors use readings from after they became at risk.
        unidentified: The parameters that these data cannot determine, each with the reason.
    """

    method: str
    regression: Regression
    estimates: pd.Series
    covariance: pd.DataFrame
    effects: pd.DataFrame
    events: int
    left_out: pd.Series
    flow: tuple[FlowStep, ...]
    looks_ahead: bool
    unidentified: dict[str, str]

    converged = True  # A regression that does not converge raises InputError instead.

    @property
    def subjects(self) -> int:
        return len(self.effects)

    @property
    def share_left_out(self) -> float:
        return len(self.left_out) / (len(self.left_out) + self.subjects)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.unidentified.values()))

    def summary(self) -> pd.DataFrame:
        """Estimate (`mean`), standard error (`sd`) and 95% Wald interval of each parameter."""
        names, errors = self.estimates.index, np.sqrt(np.diag(self.covariance))
        return wald_table(self.estimates.to_numpy(), errors, names, names == "weibull_shape")

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "regression": self.regression,
            "subjects": self.subjects,
            "events": self.events,
            "left_out": self.left_out.value_counts().to_dict(),
            "looks_ahead": self.looks_ahead,
            "warnings": list(self.warnings),
            "unidentified": list(self.unidentified),
            "parameters": json_ready(self.summary()).to_dict("index"),
        }

    def __repr__(self) -> str:
        table = self.summary().rename_axis(None)
        table[""] = ["not identified" * (name in self.unidentified) for name in table.index]
        lines = [
            f"{self.method}, {self.regression.capitalize()} regression: "
            f"{self.subjects} subjects, {self.events} events",
            *(f"Left out {n}: {reason}" for reason, n in self.left_out.value_counts().items()),
            "",
            table.to_string(float_format="{:#.4g}".format, na_rep=""),
            *(f"Warning: {warning}" for warning in self.warnings),
        ]
        return "\n".join(lines)


def second_step(
    method: str,
    cohort: Cohort,
    model: Model | None,
    effects: pd.DataFrame,
    reasons: dict[str, Booleans],
    regression: Regression,
    start: float = 0.0,
) -> TwoStepFit:
    """The second step, for the subjects to whom none of `reasons` applies, at risk from `start`."""
    require_choice("regression", regression, REGRESSIONS)
    kept, left_out, flow = _exclude(cohort, reasons)
    if not kept.any():
        counts = "; ".join(f"{why}: {n}" for why, n in left_out.value_counts().items())
        raise InputError(f"Nobody is left for this fit. {counts}.")
    effects, event = effects[kept], cohort.event[kept]
    predictors = _covariates(cohort, kept, model)
    unidentified = {}
    for effect in effects:
        name, values = f"association[{effect}]", effects[effect].to_numpy()
        if np.ptp(values) > 1e-9 * np.abs(values).max():
            predictors[name] = values
        else:
            unidentified[name] = (
                f"{label(name).symbol} is not identified: everybody has the same "
                f"{effect.replace('_', ' ')}."
            )
    names = list(predictors)
    shown = [*names, *unidentified]
    matrix = _estimable_matrix(predictors, int(event.sum()))
    found = REGRESSIONS[regression](cohort.followup[kept] - start, event, matrix)
    if regression == "weibull":
        baseline = ["hazard[Intercept]", "weibull_shape"]
        names, shown = names + baseline, baseline[::-1] + shown
    unidentified |= _infinite(found, names)
    finite = ~found.infinite
    index, order = pd.Index(names)[finite], pd.Index(shown, name="parameter")
    covariance = pd.DataFrame(found.covariance[finite][:, finite], index, index)
    return TwoStepFit(
        method=method,
        regression=regression,
        estimates=pd.Series(found.values[finite], index).reindex(order),
        covariance=covariance.reindex(index=order, columns=order),
        effects=effects,
        events=int(event.sum()),
        left_out=left_out,
        flow=flow,
        looks_ahead=False,
        unidentified=unidentified,
    )


def _exclude(
    cohort: Cohort, reasons: dict[str, Booleans]
) -> tuple[Booleans, pd.Series, tuple[FlowStep, ...]]:
    """Who is kept, the first reason that applies to each of the others, and the flow table."""
    kept, why = np.ones(len(cohort), bool), np.full(len(cohort), "", object)
    flow = list(cohort.flow)
    for reason, applies in reasons.items():
        if (leaving := kept & applies).any():
            why[leaving] = reason
            kept &= ~leaving
            readings = int(cohort.visit_counts[kept].sum())
            flow.append(FlowStep(f"Left out: {reason}", int(kept.sum()), readings))
    return kept, pd.Series(why[~kept], cohort.subjects.index[~kept], name="reason"), tuple(flow)


def _covariates(cohort: Cohort, kept: Booleans, model: Model | None) -> dict[str, np.ndarray]:
    """The hazard's covariate columns, by parameter name, for the levels that `kept` still has."""
    model = model or Model(covariates=cohort.covariates)
    table = cohort.subjects.loc[kept, list(cohort.covariates)]
    for name in table.select_dtypes("category"):
        table[name] = table[name].cat.remove_unused_categories()
    encoder = Encoder.learn(model.hazard_formula, table, cohort.time_name, model.covariates)
    columns = zip(encoder.names[1:], encoder(table).T[1:], strict=True)
    return {f"hazard[{name}]": column for name, column in columns}


def _estimable_matrix(predictors: dict[str, np.ndarray], events: int) -> np.ndarray:
    if not predictors:
        raise InputError("No predictor differs between subjects, so there is nothing to estimate.")
    if events < (needed := MIN_EVENTS_PER_COEFFICIENT * len(predictors)):
        raise InputError(
            f"The subjects that this fit can use have {events} event{'s' * (events != 1)}. "
            f"Its {len(predictors)} coefficients need at least {needed}."
        )
    matrix = np.column_stack(list(predictors.values()))
    with_intercept = np.column_stack([np.ones(len(matrix)), matrix])
    if faults := collinear_terms(with_intercept, ("Intercept", *predictors), "hazard"):
        raise InputError("\n".join(faults))
    return matrix


def _infinite(found: Estimates, names: list[str]) -> dict[str, str]:
    return {
        name: (
            f"{label(name).symbol} is not identified: its estimate grows without limit, as happens "
            "when a predictor separates the subjects with events from the others."
        )
        for name, infinite in zip(names, found.infinite, strict=True)
        if infinite
    }
