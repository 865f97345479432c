"""The effect of log variance on the hazard as a free curve, as in the paper's Figure 2."""

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.special import ndtri

from workbench.analysis.two_step import oracle
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.fitting.result import INTERVAL
from workbench.model.spec import Model

KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)


def effect_curve(
    cohort: Cohort, effects: pd.DataFrame, reference: float, model: Model | None = None
) -> pd.DataFrame:
    """A restricted cubic spline of `effects["log_variance"]` in a Weibull regression.

    The rows run between the outer knots: `log_variance`, and the `log_hazard_ratio` against a
    subject whose log variance is `reference`, with pointwise 95% limits `lower` and `upper`.
    The other columns of `effects` enter linearly. Subjects with a missing effect are left out.
    """
    effects = effects.dropna()
    knots = effects["log_variance"].quantile(KNOT_QUANTILES).to_numpy()
    if not (np.diff(knots) > 0).all():
        raise InputError("Too few subjects differ in log variance to draw its effect as a curve.")
    spline = CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")

    def basis(values: np.ndarray) -> np.ndarray:
        inside = np.clip(values, knots[0], knots[-1])  # Straight beyond the outer knots.
        return spline(inside) + spline(inside, 1) * (values - inside)[:, None]

    terms = [f"knot{number}" for number in range(1, len(knots))]
    columns = pd.DataFrame(basis(effects["log_variance"].to_numpy()), effects.index, terms)
    result = oracle(cohort, effects.drop(columns="log_variance").join(columns), model)
    names = [f"association[{term}]" for term in terms]
    grid = np.linspace(knots[0], knots[-1], 60)
    contrast = basis(grid) - basis(np.array([reference]))
    curve = contrast @ result.estimates[names].to_numpy()
    covariance = result.covariance.loc[names, names].to_numpy()
    sd = np.sqrt(((contrast @ covariance) * contrast).sum(axis=1))
    lower, upper = curve + ndtri(INTERVAL)[:, None] * sd
    table = {"log_variance": grid, "log_hazard_ratio": curve, "lower": lower, "upper": upper}
    return pd.DataFrame(table)
