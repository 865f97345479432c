"""Predictions for subjects whom the fit has not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench.analysis.prediction import predict
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.fitting import run
from workbench.fitting.engine import Progress, no_progress, part_of
from workbench.fitting.result import Fit


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """For each fold, the fit without its subjects, and those subjects."""

    folds: tuple[tuple[Fit, Cohort], ...]

    def predict(self, landmark: float, horizons: ArrayLike) -> pd.DataFrame:
        """As `predict`, each subject from the fit that left them out."""
        tables = [predict(fit, held_out, landmark, horizons) for fit, held_out in self.folds]
        return pd.concat(tables, ignore_index=True)


def cross_validate(
    fit: Fit,
    folds: int = 5,
    *,
    seed: int = 0,
    progress: Progress = no_progress,
    refit: Callable[..., Fit] = run.fit,
) -> CrossValidation:
    """Fit the model again without each fold of subjects. Folds have like shares of events.

    The folds depend on the ids, the events and `seed` alone, so models can be compared on them.
    `refit` is called as `workbench.fit` is.
    """
    cohort = fit.cohort
    if not 2 <= folds <= len(cohort):
        raise InputError(f"The number of folds must be from 2 to {len(cohort)}, but is {folds}.")
    shuffled = np.random.default_rng(seed).permutation(cohort.subjects.index.argsort())
    fold_of = np.empty(len(cohort), dtype=int)
    fold_of[shuffled[np.argsort(cohort.event[shuffled], stable=True)]] = (
        np.arange(len(cohort)) % folds
    )
    results: list[tuple[Fit, Cohort]] = []
    for fold in range(folds):
        try:
            without = refit(
                cohort.keep_subjects(fold_of != fold, f"Outside fold {fold + 1}"),
                fit.model,
                priors=fit.priors,
                engine=fit.engine,
                seed=fit.seed,
                progress=part_of(progress, fold, folds),
            )
        except InputError as error:
            raise InputError(f"Without fold {fold + 1} of {folds}: {error}") from error
        results.append((without, cohort.keep_subjects(fold_of == fold, f"In fold {fold + 1}")))
    return CrossValidation(tuple(results))
