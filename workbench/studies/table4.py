"""The paper's first simulation study: the joint model against separate analyses (Table 4)."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from workbench.analysis.second_step import TwoStepFit
from workbench.fitting.result import INTERVAL, Fit
from workbench.simulation.simulate import simulate
from workbench.studies.performance import NOT_CONVERGED, estimate_rows, performance
from workbench.studies.published import published
from workbench.studies.recovery import method_fits
from workbench.studies.replicates import Study

SCENARIOS = {"A": "paper-a", "B": "paper-b"}
_KEYS = ["scenario", "method", "parameter"]


def table4_study() -> Study:
    """Each replicate fits one cohort of each scenario by the three methods of the table."""
    return Study("table4", _both_scenarios)


def table4_summary(rows: pd.DataFrame) -> pd.DataFrame:
    """The `performance` of the study's rows, beside the published mean and interval limits."""
    paper = published("table4").set_index(_KEYS).add_prefix("published_")
    return performance(rows, _KEYS).join(paper, on=_KEYS)


def on_acceleration_scale(result: Fit | TwoStepFit) -> pd.DataFrame:
    """`result.summary()` with the hazard's coefficients divided by ρ, as Table 4 prints them."""
    summary = result.summary()[["mean", "sd", "lower", "upper"]].copy()
    for name in filter(_in_hazard, summary.index):
        if isinstance(result, Fit):
            draws = result.draws[name] / result.draws["weibull_shape"]
            summary.loc[name] = [draws.mean(), draws.std(), *np.quantile(draws, INTERVAL)]
        else:
            pair = [name, "weibull_shape"]
            coefficient, shape = result.estimates[pair]
            ratio = coefficient / shape
            gradient = np.array([1, -ratio]) / shape
            sd = np.sqrt(gradient @ result.covariance.loc[pair, pair].to_numpy() @ gradient)
            summary.loc[name] = [ratio, sd, *(ratio + ndtri(INTERVAL) * sd)]
    return summary


def _in_hazard(parameter: str) -> bool:
    return parameter.startswith(("hazard[", "association["))


def _both_scenarios(seed: int) -> pd.DataFrame:
    tables = []
    for offset, (letter, scenario) in enumerate(SCENARIOS.items()):
        simulation = simulate(scenario, 2 * seed + offset)
        fits, shape = method_fits(simulation, "paper-aft"), simulation.truth["weibull_shape"]
        cells = published("table4").query("scenario == @letter")
        for method, names in cells.groupby("method", sort=False)["parameter"]:
            truth = {n: simulation.truth[n] / (shape if _in_hazard(n) else 1) for n in names}
            rows = estimate_rows(method, fits[method], truth, on_acceleration_scale)
            tables.append(rows.assign(scenario=letter))
    rows = pd.concat(tables, ignore_index=True)
    # The paper averages every estimate. Leaving out the weakly identified ones would select.
    rows.loc[rows["mean"].notna() & (rows["failure"] != NOT_CONVERGED), "failure"] = ""
    return rows
