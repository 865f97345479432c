"""Simulation-based calibration (Talts et al. 2018): is an engine's posterior the right one?

Draw the parameters from the prior, simulate a cohort, and fit it. If the posterior is right, the
truth's rank among the posterior draws is uniform.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from workbench.errors import InputError
from workbench.fitting.run import fit
from workbench.model.priors import LKJ_CONCENTRATION, PaperPriors
from workbench.model.spec import Model
from workbench.simulation.from_model import simulate_model

# The default priors depend on the data, and the paper's give no cohort that anybody would see.
PRIORS = PaperPriors("narrow", variance=0.25, precision_variance=0.1, shape_variance=0.05)

_VISITS = (0, 0.1, 0.25, 0.5, 1, 1.5)
_EFFECTS = ("intercept", "slope", "log_variance")


def truth_ranks(model: Model, engine: str, seed: int, subjects: int = 60) -> pd.Series | None:
    """For one replicate, the share of posterior draws below each true value, and `converged`.

    None if the cohort cannot be fitted. Leaving it out is fair, since that depends on data alone.
    """
    truth = _prior_draw(model, np.random.default_rng([seed, 1]))
    cohort = simulate_model(
        model, truth, subjects=subjects, visit_times=_VISITS, censoring=(0.5, 2), seed=seed
    ).cohort
    try:
        result = fit(cohort, model, priors=PRIORS, engine=engine, seed=seed)
    except InputError:
        return None
    ranks = {name: np.mean(draws < truth[name]) for name, draws in result.draws.items()}
    return pd.Series(ranks | {"converged": result.converged})


def uniformity(ranks: pd.DataFrame) -> pd.Series:
    """Each parameter's Kolmogorov-Smirnov p-value, from rows of `truth_ranks`."""
    shares = ranks.drop(columns="converged").astype(float)
    return shares.apply(lambda column: stats.kstest(column, "uniform").pvalue)


def _prior_draw(model: Model, rng: np.random.Generator) -> dict[str, float]:
    """For a straight-line model with at most the covariate x."""
    normal = [f"{part}[{term}]" for part in ("marker", "hazard") for term in ("Intercept", "x")]
    normal += [
        "marker[time]",
        "log_variance_mean",
        *(f"association[{a}]" for a in model.associations),
    ]
    values = {name: rng.normal(0, PRIORS.variance**0.5) for name in normal}
    values["residual_variance"] = np.exp(values["log_variance_mean"])
    values["weibull_shape"] = rng.gamma(1 / PRIORS.shape_variance, PRIORS.shape_variance)
    for effect in _EFFECTS:
        precision = rng.gamma(1 / PRIORS.precision_variance, PRIORS.precision_variance)
        values[f"{effect}_variance"] = 1 / precision
    # The correlations of a Wishart matrix with d + 2η - 1 degrees of freedom are LKJ(η).
    size = 3 if model.correlation == "all" else 2
    wishart = stats.wishart.rvs(size + 2 * LKJ_CONCENTRATION - 1, np.eye(size), random_state=rng)
    for (i, a), (j, b) in combinations(enumerate(_EFFECTS[:size]), 2):
        values[f"correlation[{a},{b}]"] = wishart[i, j] / np.sqrt(wishart[i, i] * wishart[j, j])
    return values
