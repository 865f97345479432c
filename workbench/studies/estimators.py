"""How close each measure of variability comes to the truth (the paper's section 4.2)."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from workbench.analysis.hazard_ratios import hazard_ratios
from workbench.analysis.regression import Regression
from workbench.analysis.two_step import oracle, two_step
from workbench.analysis.variability import ESTIMATORS, SD_ESTIMATORS, fit_marker, variability
from workbench.errors import InputError
from workbench.fitting.result import Fit
from workbench.model.names import GAMMA_3
from workbench.simulation.simulate import Simulation, simulate
from workbench.studies.published import published
from workbench.studies.replicates import Study

SCENARIOS = {"A": "variability-a", "B": "variability-b", "C": "variability-c"}
_BANDWIDTH = 0.1


def readings_and_events(seed: int = 0, **changes: Any) -> Simulation:
    """The readings of section 4.2, with `changes`, for subjects who also have an event time.

    γ3 is 0.5, and the event ends no visits, so that only the estimator can weaken the effect. The
    marker is moved up, away from zero, where a coefficient of variation has no meaning.
    """
    settings = {"marker_intercept": 50.0, "log_variance_association": 0.5, "event_rate": 0.5}
    simulation = simulate("variability-b", seed, **settings | changes)
    return replace(simulation, cohort=simulation.uninterrupted)


def estimate_table(
    simulation: Simulation,
    marker_fit: Fit,
    estimators: tuple[str, ...] = SD_ESTIMATORS,
    divisor: str = "n-1",
) -> pd.DataFrame:
    """A row for each subject and estimator: `visits`, `true_sd`, `estimate` and `bias_percent`.

    Bias is the paper's 100 (true SD - estimate) / true SD, so negative means too large. It is NaN
    for an estimator that does not aim at the SD. The estimate is NaN for a subject with too few
    readings, and for every Bayes estimate if `marker_fit` has not converged.
    """
    cohort = simulation.cohort
    true_sd = np.exp(simulation.effects["log_variance"] / 2)
    tables = []
    for name in estimators:
        table = pd.DataFrame({"estimator": name, "visits": cohort.visit_counts, "true_sd": true_sd})
        table["estimate"] = np.nan
        if marker_fit.converged or not ESTIMATORS[name].needs_fit:
            table["estimate"] = variability(cohort, name, divisor=divisor, marker_fit=marker_fit)
        table["bias_percent"] = 100 * (1 - table["estimate"] / true_sd)
        tables.append(table if name in SD_ESTIMATORS else table.assign(bias_percent=np.nan))
    return pd.concat(tables).reset_index()


def estimator_scores(table: pd.DataFrame) -> pd.DataFrame:
    """By estimator, from an `estimate_table`: how it does on the `subjects` that it can measure.

    `rank_agreement` is Spearman's correlation with the true SD. `spread` is the SD of the log
    estimates over that of the log true SDs. Both are NaN if everybody has the same true SD.
    """
    varies = table["true_sd"].nunique() > 1
    true_spread = np.log(table["true_sd"]).std() if varies else np.nan

    def score(rows: pd.DataFrame) -> pd.Series:
        rows = rows[rows["estimate"] > 0]
        ranks = rows[["estimate", "true_sd"]].corr("spearman")
        return pd.Series(
            {
                "subjects": len(rows),
                "bias_percent": rows["bias_percent"].mean(),
                "rank_agreement": ranks.iloc[0, 1],
                "spread": np.log(rows["estimate"]).std() / true_spread,
            }
        )

    return table.groupby("estimator", sort=False).apply(score).astype({"subjects": int})


def bias_by_visits(table: pd.DataFrame) -> pd.DataFrame:
    """From an `estimate_table`: mean `bias_percent` and its `se`, by estimator and visits."""
    groups = table.dropna(subset="bias_percent").groupby(["estimator", "visits"])["bias_percent"]
    return groups.agg(bias_percent="mean", se="sem", subjects="size").reset_index()


def sd_distributions(table: pd.DataFrame) -> pd.DataFrame:
    """From an `estimate_table`: the `density` of log `sd`, by estimator and for `truth`."""
    logs = {"truth": np.log(table.drop_duplicates("id")["true_sd"])}
    for name, rows in table[table["estimate"] > 0].groupby("estimator", sort=False):
        logs[name] = np.log(rows["estimate"])
    grid = logs["truth"].mean() + np.linspace(-2.5, 2.5, 126)
    densities = {
        name: norm.pdf(grid[:, None], values.to_numpy(), _BANDWIDTH).mean(axis=1)
        for name, values in logs.items()
    }
    wide = pd.DataFrame(densities).assign(sd=np.exp(grid))
    return wide.melt("sd", var_name="estimator", value_name="density")


def standardised_ratios(
    simulation: Simulation,
    marker_fit: Fit,
    regression: Regression = "weibull",
    divisor: str = "n-1",
) -> pd.DataFrame:
    """The hazard ratio per SD of the log of each of `ESTIMATORS`, and of the `truth`.

    The columns are `ratio`, `lower`, `upper` and `failure`. All but the truth use the subjects
    with three readings, and adjust for intercept and slope.
    """
    cohort = simulation.cohort
    options: dict[str, Any] = {
        "regression": regression,
        "divisor": divisor,
        "marker_fit": marker_fit,
    }
    fits = {"truth": partial(oracle, cohort, simulation.effects, regression=regression)}
    fits |= {name: partial(two_step, cohort, estimator=name, **options) for name in ESTIMATORS}
    rows = {}
    for name, compute in fits.items():
        try:
            result = compute()
        except InputError as error:
            rows[name] = {"failure": str(error)}
        else:
            rows[name] = dict(hazard_ratios(result).loc["per_population_sd"])
            rows[name]["failure"] = result.unidentified.get(GAMMA_3, "")
    return pd.DataFrame(list(rows.values()), list(rows), ["ratio", "lower", "upper", "failure"])


def variability_study() -> Study:
    """Each replicate gives the four SD estimators' mean bias in one cohort of each scenario."""
    return Study("variability", _three_scenarios)


def variability_summary(rows: pd.DataFrame) -> pd.DataFrame:
    """The mean bias over the study's replicates, with its Monte Carlo error and the paper's."""
    keys = ["scenario", "estimator"]
    summary = rows.groupby(keys, sort=False)["bias_percent"].agg(
        bias_percent="mean", mcse="sem", replicates="size", failed=lambda bias: bias.isna().sum()
    )
    summary["published"] = published("variability").set_index(keys)["bias_percent"]
    return summary.reset_index()


def _three_scenarios(seed: int) -> pd.DataFrame:
    tables = []
    for letter, scenario in SCENARIOS.items():
        simulation = simulate(scenario, seed)
        marker_fit = fit_marker(simulation.cohort, priors="paper", seed=seed)
        table = estimate_table(simulation, marker_fit)
        bias = table.groupby("estimator", sort=False)["bias_percent"].mean()
        tables.append(bias.reset_index().assign(scenario=letter))
    return pd.concat(tables, ignore_index=True)
