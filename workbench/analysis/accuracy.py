"""How good predictions were, when censoring hides some of the outcomes.

Only subjects still at risk at the landmark count. Those whose state at the horizon is known stand
in for those censored before it, with inverse-probability-of-censoring weights (Graf et al. 1999).
This assumes that censoring after the landmark does not depend on the marker.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.kaplan_meier import kaplan_meier
from workbench.analysis.prediction import NOT_CONVERGED
from workbench.arrays import Booleans, Floats
from workbench.data.cohort import Cohort
from workbench.errors import InputError


class Window(NamedTuple):
    """The subjects at risk at a landmark, with their predictions for one horizon."""

    landmark: float
    horizon: float
    cohort: Cohort
    predicted: pd.DataFrame
    """By id, in the cohort's order."""

    def outcomes(self) -> tuple[Booleans, Floats]:
        """Who was event-free at the horizon, and each subject's weight. The weights sum to one.

        An event takes its share of the Kaplan-Meier curve's step, and the survivors share what is
        left. That equals weighting by the censoring curve, with ties in their right order.
        """
        followup, horizon = self.cohort.followup, self.horizon
        failed = self.cohort.event & (followup <= horizon)
        survived = ~failed & (followup >= horizon)
        curve = kaplan_meier(self.cohort)
        times, survival = curve["time"].to_numpy(), curve["survival"].to_numpy()
        remaining = survival[times <= horizon][-1]
        if remaining > 1e-12 and not survived.any():
            raise InputError(
                f"Nobody is followed until the horizon {horizon:g}, so predictions for it cannot "
                f"be checked. Follow-up ends at {followup.max():g}."
            )
        step = np.searchsorted(times, followup[failed])
        weights = survived * remaining / max(survived.sum(), 1)
        weights[failed] = (survival[step - 1] - survival[step]) / np.bincount(step)[step]
        return survived, weights


def windows(predictions: pd.DataFrame, cohort: Cohort) -> Iterator[Window]:
    """One for each landmark and horizon. Predictions are joined to outcomes by id."""
    for (landmark, horizon), rows in predictions.groupby(["landmark", "horizon"]):
        if rows["id"].duplicated().any():
            raise InputError("A subject has several predictions for one landmark and horizon.")
        if len(strangers := pd.Index(rows["id"]).difference(cohort.subjects.index)):
            raise InputError(f"Subject {strangers[0]!r} has a prediction but is not in the cohort.")
        counted = (cohort.followup > landmark) & cohort.subjects.index.isin(rows["id"])
        if not counted.any():
            raise InputError(f"Nobody is still at risk at the landmark {landmark:g}.")
        at_risk = cohort.keep_subjects(counted, f"At risk at time {landmark:g}")
        yield Window(landmark, horizon, at_risk, rows.set_index("id").loc[at_risk.subjects.index])


def accuracy(predictions: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """Score a table from `predict` against the cohort's outcomes: a row a landmark and horizon.

    `auc` is the chance that a subject with the event was given a lower survival than one without,
    and is missing unless there are both. `brier` is the mean squared error, and `null_brier` that
    of giving everybody the Kaplan-Meier estimate.

    `auc_imputed` is in the manner of the R package JM: a censored subject counts as an event with
    the chance that their own prediction gives, at a constant hazard over the window.
    It lets censoring depend on the marker, but trusts the model that it is checking.
    """
    return pd.DataFrame([_scores(window) for window in windows(predictions, cohort)])


def _scores(window: Window) -> dict[str, object]:
    survived, weights = window.outcomes()
    failed = ~survived & (weights > 0)
    predicted = window.predicted["survival"].to_numpy()
    overall = weights @ survived
    left = (window.horizon - window.cohort.followup) / max(window.horizon - window.landmark, 1e-300)
    imputed = np.where(failed, 0.0, predicted ** np.clip(left, 0, 1))
    return {
        "landmark": window.landmark,
        "horizon": window.horizon,
        "at_risk": len(predicted),
        "events": int(failed.sum()),
        "auc": _auc(predicted, weights * failed, weights * survived),
        "auc_imputed": _auc(predicted, 1 - imputed, imputed)
        if failed.any() and survived.any()
        else np.nan,
        "brier": weights @ (survived - predicted) ** 2,
        "null_brier": overall * (1 - overall),
        "note": _note(window),
    }


def _auc(predicted: Floats, as_case: Floats, as_control: Floats) -> float:
    """The weighted share of pairs of two subjects in which the case has the lower survival."""
    rank = np.unique_inverse(predicted).inverse_indices
    cases, controls = np.bincount(rank, as_case), np.bincount(rank, as_control)
    with_itself = as_case @ as_control
    pairs = cases.sum() * controls.sum() - with_itself
    ordered = controls @ (cases.cumsum() - cases / 2) - with_itself / 2
    return float(ordered / pairs) if pairs > 0 else np.nan


def calibration(predictions: pd.DataFrame, cohort: Cohort, groups: int = 5) -> pd.DataFrame:
    """Mean `predicted` against Kaplan-Meier `observed` survival, in groups of like predictions.

    `lower` and `upper` bound the observed value. All three are missing for a group in which nobody
    is followed until the horizon.
    """
    if groups < 1:
        raise InputError(f"Calibration needs at least one group, not {groups}.")
    rows = []
    for window in windows(predictions, cohort):
        predicted = window.predicted["survival"].to_numpy()
        edges = np.quantile(predicted, np.arange(1, groups) / groups)
        labels = np.searchsorted(edges, predicted)
        for label, curve in kaplan_meier(window.cohort, labels).groupby("group"):
            last = curve[curve["time"] <= window.horizon].iloc[-1]
            is_known = last["survival"] == 0 or curve["time"].max() >= window.horizon
            observed = last[["survival", "lower", "upper"]] if is_known else [np.nan] * 3
            rows.append(
                {
                    "landmark": window.landmark,
                    "horizon": window.horizon,
                    "subjects": int((labels == label).sum()),
                    "predicted": predicted[labels == label].mean(),
                    **dict(zip(("observed", "lower", "upper"), observed, strict=True)),
                    "note": _note(window),
                }
            )
    return pd.DataFrame(rows)


def _note(window: Window) -> str:
    notes = set(window.predicted.get("note", ()))
    return NOT_CONVERGED if any(NOT_CONVERGED in note for note in notes) else ""
