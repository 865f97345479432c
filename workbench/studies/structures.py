"""Several association structures fitted to one cohort: whom each serves, and where they differ."""

from collections.abc import Mapping
from functools import lru_cache

import pandas as pd
from numpy.typing import ArrayLike

from workbench.analysis.accuracy import accuracy
from workbench.analysis.combining import model_weights, predict_combined, stacking_weights
from workbench.analysis.prediction import predict
from workbench.data.cohort import Cohort
from workbench.fitting.result import Fit
from workbench.studies.patients import one_patient

AVERAGED = "averaged"


def outlooks(
    fits: Mapping[str, Fit], patient: Cohort, landmark: float, horizons: ArrayLike
) -> dict[str, pd.DataFrame]:
    """A patient's survival by each model, and `AVERAGED`. Empty if their follow-up has ended."""
    if patient.followup[0] <= landmark:
        return {}
    curves = {name: predict(fit, patient, landmark, horizons) for name, fit in fits.items()}
    return curves | {AVERAGED: predict_combined(fits, patient, landmark, horizons)}


def weights_by_visit(fits: Mapping[str, Fit], patient: str | int) -> pd.DataFrame:
    """Rows of `landmark`, `model` and `weight`: a patient's `model_weights` at each visit."""
    return _weights_by_visit(tuple(fits.items()), patient)


@lru_cache(200)
def _weights_by_visit(fits: tuple[tuple[str, Fit], ...], chosen: str | int) -> pd.DataFrame:
    patient = one_patient(fits[0][1].cohort, chosen)
    weights = pd.concat(model_weights(dict(fits), patient, time) for time in patient.time)
    return weights.assign(landmark=patient.time).melt("landmark", None, "model", "weight")


@lru_cache(200)
def in_sample(fit: Fit, landmark: float, horizon: float) -> pd.DataFrame:
    """`predict` for all of the fit's own subjects who are at risk at the landmark."""
    at_risk = fit.cohort.keep_subjects(fit.cohort.followup > landmark, "At risk at the landmark")
    return predict(fit, at_risk, landmark, horizon)


def scores(predictions: Mapping[str, pd.DataFrame], cohort: Cohort) -> pd.DataFrame:
    """The `accuracy` of each model's predictions for one landmark and horizon: a row a model."""
    return pd.concat(accuracy(rows, cohort) for rows in predictions.values()).set_axis(
        list(predictions)
    )


def stacked_scores(predictions: Mapping[str, pd.DataFrame], cohort: Cohort) -> pd.DataFrame:
    """The `scores` of held-out predictions, with each converged model's stacking `weight`."""
    table = scores(predictions, cohort)
    sound = {name: predictions[name] for name in table.index[table["note"] == ""]}
    return table.assign(weight=stacking_weights(sound, cohort))


def most_disputed(predictions: Mapping[str, pd.DataFrame]) -> str:
    """The subject whose survival differs most between the models."""
    by_subject = pd.concat(predictions.values()).groupby("id")["survival"]
    return str((by_subject.max() - by_subject.min()).idxmax())
