"""What a fitted model says about a few of its subjects, for a picture of the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.fitting.result import Fit
from workbench.model.equations import cumulative_hazard, trajectory
from workbench.model.parameters import Effects


def fitted_subjects(fit: Fit, ids: Sequence[str]) -> pd.DataFrame:
    """By `id` and `time`: the fitted `marker`, two SDs `lower` and `upper`, and `survival`.

    Everything is at the posterior means, which have seen the subject's whole history and outcome.
    It describes the model; it is not a prediction.
    """
    cohort = fit.cohort
    chosen = cohort.keep_subjects(cohort.subjects.index.isin(ids), "Shown")
    design, parameters = fit.design.for_cohort(chosen), fit.mean_parameters()
    means = replace(fit, design=design, sample=fit.sample._replace(effects=None)).subject_effects()
    effects = Effects(
        means[list(design.trajectory_effects)].to_numpy()[None],
        means["log_variance"].to_numpy()[None],
    )
    times = np.linspace(0, cohort.followup.max(), 41)
    path = trajectory(design, parameters, effects, times)[0]
    margin = 2 * np.exp(effects.log_variance.T / 2)
    columns = {
        "marker": path,
        "lower": path - margin,
        "upper": path + margin,
        "survival": np.exp(-cumulative_hazard(design, parameters, effects, times)[0]),
    }
    index = pd.MultiIndex.from_product([means.index, times], names=["id", "time"])
    return pd.DataFrame({name: part.ravel() for name, part in columns.items()}, index).reset_index()
