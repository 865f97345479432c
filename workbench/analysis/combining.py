"""One prediction from several models: averaged by each subject's own evidence, or stacked."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special

from workbench.analysis.accuracy import windows
from workbench.analysis.criteria import criteria
from workbench.analysis.prediction import (
    DRAWS,
    NOT_CONVERGED,
    Forecast,
    checked_horizons,
    in_batches,
    tabulate,
)
from workbench.arrays import Floats
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.fitting.result import INTERVAL, Fit


def model_weights(
    fits: Mapping[str, Fit],
    cohort: Cohort,
    landmark: float,
    *,
    prior: Mapping[str, float] | None = None,
    cohort_evidence: bool = False,
) -> pd.DataFrame:
    """Each subject's weights at the landmark: a row an id, a column a model.

    weight ∝ prior × p(the subject's readings up to t, T > t | model), after Rizopoulos, Hatfield,
    Carlin and Takkenberg (2014). Prior weights are equal by default.

    Args:
        cohort_evidence: Also multiply by each model's evidence from the whole fitted cohort, as its
            leave-one-subject-out predictive density. This tends to pin the weights at 0 and 1.
    """
    checked_horizons(landmark, landmark)
    _require_comparable(fits)
    if unconverged := [name for name, fit in fits.items() if not fit.converged]:
        raise InputError(f"The fit {unconverged[0]!r} has not converged, so it cannot be weighed.")
    with np.errstate(divide="ignore"):
        log_prior = np.log(_shares(dict.fromkeys(fits, 1.0) if prior is None else prior, fits))
    if cohort_evidence:
        first, *others = (fit.cohort for fit in fits.values())
        if not all(first.visits.equals(other.visits) for other in others):
            raise InputError("The cohort's evidence compares only fits to one and the same cohort.")
        log_prior += [criteria(fit).subjects["elpd_loo"].sum() for fit in fits.values()]

    def table(known: Cohort) -> pd.DataFrame:
        weights = _posterior_weights(_forecasts(fits, known, landmark), log_prior)
        return pd.DataFrame(weights, columns=list(fits))

    return in_batches(table, cohort, landmark, 1).set_index(cohort.subjects.index)


def predict_combined(
    fits: Mapping[str, Fit],
    cohort: Cohort,
    landmark: float,
    horizons: ArrayLike,
    weights: pd.DataFrame | pd.Series | Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """As `predict`, from the mixture of the fits. The interval covers their disagreement too.

    `weights` has one number a model, as from `stacking_weights`, or a row of them for each id. By
    default they are each subject's `model_weights`.
    """
    horizons = checked_horizons(landmark, horizons)
    _require_comparable(fits)

    def table(known: Cohort) -> pd.DataFrame:
        forecasts = _forecasts(fits, known, landmark)
        if weights is None:
            shares = _posterior_weights(forecasts, np.zeros(len(fits)))
        elif isinstance(weights, pd.DataFrame):
            shares = _shares(weights.reindex(known.subjects.index), fits)
        else:
            shares = np.tile(_shares(weights, fits), (len(known), 1))
        curves = [forecast.survival(horizons) for forecast in forecasts]
        mass = np.concatenate(
            [
                np.broadcast_to(share[:, None] / len(curve), curve.shape)
                for share, curve in zip(shares.T, curves, strict=True)
            ]
        )
        pooled = np.concatenate(curves)
        lower, upper = np.quantile(pooled, INTERVAL, axis=0, weights=mass, method="inverted_cdf")
        columns = {"survival": np.average(pooled, 0, mass), "lower": lower, "upper": upper}
        return tabulate(forecasts, "horizon", horizons, columns)

    return in_batches(table, cohort, landmark, len(horizons) * len(fits))


def stacking_weights(predictions: Mapping[str, pd.DataFrame], cohort: Cohort) -> pd.Series:
    """The weights whose average of the models' predictions has the lowest Brier score.

    Give each model's cross-validated predictions: in sample, the most flexible model would win.
    The score is summed over all their landmarks and horizons.
    """
    if not predictions:
        raise InputError("There are no predictions to stack.")
    for name, table in predictions.items():
        if any(NOT_CONVERGED in note for note in set(table.get("note", ()))):
            raise InputError(f"The fit {name!r} has not converged, so it cannot be weighed.")
    keys = ["landmark", "horizon", "id"]
    survival = pd.concat(
        [table.set_index(keys)["survival"] for table in predictions.values()],
        axis=1,
        ignore_index=True,
    )
    if survival.isna().any(axis=None):
        raise InputError("Stacking needs the same subjects, landmarks and horizons for all models.")
    errors = []
    for window in windows(survival.reset_index(), cohort):
        survived, weights = window.outcomes()
        predicted = window.predicted[survival.columns].to_numpy()
        errors.append(np.sqrt(weights)[:, None] * (predicted - survived[:, None]))
    # min |Ew|² + (Σw - 1)² over w ≥ 0 lies on the same ray as min |Ew|² over the simplex.
    matrix = np.vstack([*errors, np.ones(len(predictions))])
    solution, _ = optimize.nnls(matrix, np.append(np.zeros(len(matrix) - 1), 1))
    return pd.Series(solution / solution.sum(), list(predictions), name="weight")


def _forecasts(fits: Mapping[str, Fit], known: Cohort, landmark: float) -> list[Forecast]:
    return [Forecast.of(fit, known, landmark, "monte-carlo", DRAWS, 0) for fit in fits.values()]


def _posterior_weights(forecasts: list[Forecast], log_prior: Floats) -> Floats:
    evidence = np.column_stack([forecast.log_evidence() for forecast in forecasts])
    return special.softmax(evidence + log_prior, axis=1)


def _shares(
    weights: pd.DataFrame | pd.Series | Mapping[str, float], fits: Mapping[str, Fit]
) -> Floats:
    """In the order of `fits` along the last axis, and summing to one."""
    if set(weights.keys()) != set(fits):
        raise InputError(f"Give a weight to each of these models and no other: {', '.join(fits)}.")
    values = np.array([weights[name] for name in fits], dtype=float).T
    totals = values.sum(axis=-1, keepdims=True)
    if not (np.isfinite(values).all() and (values >= 0).all() and (totals > 0).all()):
        raise InputError("Every subject needs weights that are 0 or more, and not all 0.")
    return values / totals


def _require_comparable(fits: Mapping[str, Fit]) -> None:
    if not fits:
        raise InputError("There are no fits to combine.")
    if lacking := [name for name, fit in fits.items() if not fit.model.has_survival]:
        raise InputError(f"The fit {lacking[0]!r} has no survival part to predict from.")
    options = [fit.cohort.options for fit in fits.values()]
    if len({(each.log_marker, each.time_divisor) for each in options}) > 1:
        raise InputError("Fits can be combined only if marker and time have the same scale in all.")
