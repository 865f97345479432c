"""What an exercise's formulas may call. A dict's entries are read as `result.name`."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis import two_step as two_steps
from workbench.analysis.comparison import compare
from workbench.analysis.kaplan_meier import kaplan_meier
from workbench.analysis.second_step import TwoStepFit
from workbench.analysis.variability import log_variance_bias, reliability, variability
from workbench.data.cohort import Cohort
from workbench.data.examples import pbc
from workbench.errors import InputError
from workbench.fitting.result import Fit
from workbench.fitting.run import fit
from workbench.model.names import GAMMA_3
from workbench.simulation.scenario import named_scenario
from workbench.simulation.simulate import Simulation, simulate
from workbench.studies.performance import performance
from workbench.studies.recovery import recovery_study

MOST_VISITS = 1000


def two_step(data: Simulation | Cohort, visits_continue: bool = False, **options: Any) -> dict:
    """γ3 from the two-step fit, and how many `subjects` it used."""
    if isinstance(data, Cohort):
        result = two_steps.two_step(data, **options)
    else:
        cohort = data.uninterrupted if visits_continue else data.cohort
        result = two_steps.two_step(cohort, data.scenario.model(), **options)
    return _gamma_3(result) | {"subjects": result.subjects}


def joint(simulation: Simulation) -> dict:
    """γ3 from Model VII."""
    return _gamma_3(fit(simulation.cohort, simulation.scenario.model()))


def _gamma_3(result: Fit | TwoStepFit) -> dict[str, float]:
    if not result.converged or GAMMA_3 in result.unidentified:
        raise InputError(" ".join(result.warnings))
    return result.summary().loc[GAMMA_3, ["mean", "sd", "lower", "upper"]].to_dict()


def marginal_dic(simulation: Simulation, model: str) -> float:
    comparison = compare(simulation.cohort, [simulation.scenario.model(model)], workers=1)
    if not comparison.converged:
        raise InputError(" ".join(comparison.warnings))
    return comparison.ranking("marginal_dic").at[model, "value"]


def two_step_study(scenario: str, seed: int, replicates: int, **changes: Any) -> dict:
    """The two-step fit's row of `performance`."""
    study = recovery_study(named_scenario(scenario, **changes), ["two-step"])
    return performance(study.run(replicates, seed, workers=1)).iloc[0].to_dict()


def survival(simulation: Simulation, group: int, time: float) -> float:
    """The Kaplan-Meier estimate for the subjects with x = `group`."""
    curves = kaplan_meier(simulation.cohort, simulation.cohort.subjects["x"])
    return curves.loc[(curves["group"] == group) & (curves["time"] <= time), "survival"].iloc[-1]


def at_risk(cohort: Cohort, time: float) -> int:
    return int((cohort.followup > time).sum())


def visits_for(target: float, log_variance_variance: float) -> int:
    """The fewest visits whose `reliability` reaches the target."""
    visits = np.arange(3, MOST_VISITS)
    return int(visits[reliability(visits, log_variance_variance) >= target][0])


def measure(readings: list[float], estimator: str, divisor: str = "n-1") -> float:
    """One patient's `variability`, from evenly spaced readings."""
    patient = pd.DataFrame({"followup": len(readings), "event": False}, pd.Index(["1"], name="id"))
    visits = pd.DataFrame({"id": "1", "time": np.arange(len(readings)), "marker": readings})
    return variability(Cohort(patient, visits), estimator, divisor=divisor).iloc[0]


def readings(seed: int, count: int, level: float, slope: float, sd: float) -> list[float]:
    """Readings at times 0, 1, ..., to one decimal, whose residual SD about the line is `sd`."""
    time = np.arange(count)
    noise = np.random.default_rng(seed).standard_normal(count)
    noise -= np.polyval(np.polyfit(time, noise, 1), time)
    return np.round(level + slope * time + sd * noise / noise.std(ddof=1), 1).tolist()


def normal_draws(seed: int, count: int, mean: float, sd: float) -> list[float]:
    return np.random.default_rng(seed).normal(mean, sd, count).tolist()


def count_within(values: list[float], centre: float, distance: float) -> int:
    return sum(abs(value - centre) <= distance for value in values)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(abs, min, max, round, math.ceil, math.floor, math.exp, math.log, math.sqrt),
        *(statistics.mean, statistics.stdev, count_within, readings, normal_draws),
        *(reliability, log_variance_bias, visits_for, measure),
        *(simulate, pbc, at_risk, survival, two_step, joint, marginal_dic, two_step_study),
    )
}
