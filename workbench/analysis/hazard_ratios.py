"""γ3 is per unit of log variance, which few can picture. Hazard ratios say the same plainly."""

import numpy as np
import pandas as pd

from workbench.analysis.second_step import TwoStepFit
from workbench.errors import InputError
from workbench.fitting.result import INTERVAL, Fit
from workbench.model.names import GAMMA_3


def hazard_ratios(result: Fit | TwoStepFit) -> pd.DataFrame:
    """The hazard ratio of variability, with its 95% interval: `ratio`, `lower` and `upper`.

    The rows are `per_doubling` of the SD, 4^γ3, and `per_population_sd` of log variance,
    exp(γ3 σ_V). For a two-step fit σ_V is the SD of its predictor, noise included. Where γ3 is not
    identified, all values are NaN.
    """
    summary = result.summary()
    if GAMMA_3 not in summary.index:
        raise InputError("This model has no effect of variability on the hazard.")
    gamma = np.array([summary.at[GAMMA_3, name] for name in ("mean", "lower", "upper")])
    if GAMMA_3 in result.unidentified:
        gamma = per_sd = np.full(3, np.nan)
    elif isinstance(result, Fit):
        draws = result.draws[GAMMA_3] * np.sqrt(result.draws["log_variance_variance"])
        per_sd = np.array([draws.mean(), *np.quantile(draws, INTERVAL)])
    else:
        per_sd = gamma * result.effects["log_variance"].std()
    return pd.DataFrame(
        np.exp([gamma * np.log(4), per_sd]),
        index=["per_doubling", "per_population_sd"],
        columns=["ratio", "lower", "upper"],
    )
