"""The effect of log variance on the hazard as a free curve, as in the paper's Figure 2."""

import numpy as np
import pandas as pd

from workbench.analysis.regression import wald_table
from workbench.analysis.two_step import oracle
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.model.spec import Model
from workbench.model.splines import natural_basis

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
    terms = [f"knot{number}" for number in range(1, len(knots))]
    basis = natural_basis(effects["log_variance"].to_numpy(), knots)
    columns = pd.DataFrame(basis, effects.index, terms)
    result = oracle(cohort, effects.drop(columns="log_variance").join(columns), model)
    names = [f"association[{term}]" for term in terms]
    grid = np.linspace(knots[0], knots[-1], 60)
    contrast = natural_basis(grid, knots) - natural_basis(np.array([reference]), knots)
    covariance = result.covariance.loc[names, names].to_numpy()
    sd = np.sqrt(((contrast @ covariance) * contrast).sum(axis=1))
    curve = wald_table(
        contrast @ result.estimates[names].to_numpy(), sd, pd.Index(grid, name="log_variance")
    )
    return curve.drop(columns="sd").rename(columns={"mean": "log_hazard_ratio"}).reset_index()
