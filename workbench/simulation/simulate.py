"""Draw a cohort from a scenario.

Every source of chance has its own random stream, drawn subject by subject and before any parameter
is applied. One seed therefore gives the same people whatever the settings, and a larger cohort
extends a smaller one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.optimize import brentq

from workbench.arrays import Booleans, Floats
from workbench.data.cohort import Cohort
from workbench.errors import InputError, require_seed
from workbench.simulation.scenario import Scenario, named_scenario


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated cohort and what nobody would know in a real one.

    Attributes:
        cohort: What a study would observe: the event and censoring end a subject's visits.
        uninterrupted: The same, had visits gone on after follow-up. Dropout still ends them.
        effects: Each subject's true `intercept`, `slope` (both as deviations from the population)
            and `log_variance`, by id.
        truth: The true population parameters, named as in a fit.
    """

    scenario: Scenario
    seed: int
    cohort: Cohort
    uninterrupted: Cohort
    effects: pd.DataFrame
    truth: dict[str, float]


def simulate(scenario: Scenario | str = "lesson", seed: int = 0, **changes: Any) -> Simulation:
    """Simulate a `Scenario`, or a named one with changes: `simulate("paper-b", 1, dropout=0.1)`."""
    if isinstance(scenario, str):
        scenario = named_scenario(scenario, **changes)
    elif changes:
        raise InputError("Settings can be changed on a named scenario only. Use replace().")
    require_seed(seed)
    people, outcomes, errors, dropouts = np.random.default_rng(seed).spawn(4)
    truth = true_parameters(scenario)

    traits = people.standard_normal((scenario.subjects, 4))
    x = _covariate(scenario, traits[:, 0])
    sds = _effect_sds(scenario)
    effects = traits[:, 1:] * sds + [0, 0, scenario.log_variance_mean]

    chances = outcomes.random((scenario.subjects, 2))
    risk = truth["hazard[Intercept]"] + _covariate_effect(scenario) * x
    risk += effects @ _associations(scenario)
    event_time = np.exp((np.log(-np.log(chances[:, 0])) - risk) / scenario.weibull_shape)
    censoring_time = _censoring_quantile(scenario, 1 - chances[:, 1])
    followup = np.minimum(event_time, censoring_time)

    ids = pd.Index(np.arange(1, scenario.subjects + 1).astype(str), name="id")
    subjects = pd.DataFrame({"followup": followup, "event": event_time <= censoring_time}, ids)
    if scenario.covariate != "none":
        subjects["x"] = x
    schedule = np.array(scenario.visit_times, dtype=float)
    time = schedule - scenario.marker_time_zero
    readings = _readings(scenario, time, x, effects, errors)
    attended = _attended(scenario, traits[:, 1:] @ (sds > 0), dropouts)

    def cohort(seen: Booleans) -> Cohort:
        subject, visit = np.nonzero(seen)
        visits = {"id": ids[subject], "time": time[visit], "marker": readings[seen]}
        return Cohort(subjects, pd.DataFrame(visits))

    return Simulation(
        scenario,
        seed,
        cohort=cohort(attended & (schedule <= followup[:, None])),
        uninterrupted=cohort(attended),
        effects=pd.DataFrame(effects, ids, ["intercept", "slope", "log_variance"]),
        truth=truth,
    )


def true_parameters(scenario: Scenario) -> dict[str, float]:
    """The scenario's values under the names that a fit gives them."""
    intercept = scenario.hazard_intercept
    return {
        "marker[Intercept]": scenario.marker_intercept,
        "marker[time]": scenario.marker_slope,
        "marker[x]": scenario.marker_covariate,
        "marker[time:x]": scenario.marker_covariate_slope,
        "intercept_variance": scenario.intercept_variance,
        "slope_variance": scenario.slope_variance,
        "log_variance_mean": scenario.log_variance_mean,
        "log_variance_variance": scenario.log_variance_variance,
        "weibull_shape": scenario.weibull_shape,
        "hazard[Intercept]": _solve_intercept(scenario) if intercept is None else intercept,
        "hazard[x]": scenario.hazard_covariate,
        "association[intercept]": scenario.intercept_association,
        "association[slope]": scenario.slope_association,
        "association[log_variance]": scenario.log_variance_association,
    }


def _solve_intercept(scenario: Scenario) -> float:
    """The α0 at which the population, not this sample of it, has the scenario's event rate."""
    levels = (np.arange(200) + 0.5) / 200
    normal = special.ndtri(levels)
    spread = np.linalg.norm(_associations(scenario) * _effect_sds(scenario))
    covariate_effect = _covariate_effect(scenario)
    if scenario.covariate == "group":
        risk = np.concatenate([spread * normal, covariate_effect + spread * normal])
    else:
        risk = np.hypot(spread, covariate_effect) * normal
    log_exposure = scenario.weibull_shape * np.log(_censoring_quantile(scenario, levels))
    centre = np.median(log_exposure)
    cumulative_hazard = np.exp(risk[:, None] + log_exposure - centre)

    def excess(shift: float) -> float:
        return 1 - np.exp(-np.exp(shift) * cumulative_hazard).mean() - scenario.event_rate

    mean_effect = scenario.log_variance_association * scenario.log_variance_mean
    return float(brentq(excess, -100, 100, xtol=1e-6) - centre - mean_effect)


def _effect_sds(scenario: Scenario) -> Floats:
    return np.sqrt(
        [scenario.intercept_variance, scenario.slope_variance, scenario.log_variance_variance]
    )


def _associations(scenario: Scenario) -> Floats:
    return np.array(
        [
            scenario.intercept_association,
            scenario.slope_association,
            scenario.log_variance_association,
        ]
    )


def _covariate(scenario: Scenario, normal: Floats) -> Floats:
    by_kind = {"normal": normal, "group": (normal > 0).astype(float), "none": 0 * normal}
    return by_kind[scenario.covariate]


def _covariate_effect(scenario: Scenario) -> float:
    """The log hazard ratio per unit of x, by every route."""
    through_marker = (
        scenario.intercept_association * scenario.marker_covariate
        + scenario.slope_association * scenario.marker_covariate_slope
    )
    total = scenario.hazard_covariate + scenario.modified_effects * through_marker
    return 0.0 if scenario.covariate == "none" else total


def _censoring_quantile(scenario: Scenario, levels: Floats) -> Floats:
    return np.interp(levels, [0, scenario.early_leavers, 1], [0, *scenario.censoring])


def _readings(
    scenario: Scenario, time: Floats, x: Floats, effects: Floats, rng: np.random.Generator
) -> Floats:
    """A reading at every scheduled visit: (subjects, visits)."""
    level = scenario.marker_intercept + scenario.marker_covariate * x + effects[:, 0]
    trend = scenario.marker_slope + scenario.marker_covariate_slope * x + effects[:, 1]
    errors = _by_visit(rng, len(x), len(time), "standard_normal")
    if (df := scenario.error_df) is not None:
        errors = special.stdtrit(df, special.ndtr(errors)) * np.sqrt((df - 2) / df)
    path = level[:, None] + trend[:, None] * time + scenario.curvature * time**2
    return path + np.exp(effects[:, 2:] / 2) * errors


def _attended(scenario: Scenario, effect_total: Floats, rng: np.random.Generator) -> Booleans:
    """Which scheduled visits come before the subject drops out: (subjects, visits)."""
    visits = len(scenario.visit_times)
    stay = np.exp(-scenario.dropout * (4 + effect_total))
    chances = _by_visit(rng, len(stay), visits, "random")[:, 1:]
    return np.arange(visits) <= (chances < stay[:, None]).sum(axis=1, keepdims=True)


def _by_visit(rng: np.random.Generator, subjects: int, visits: int, method: str) -> Floats:
    """A stream for each visit, so that adding visits or subjects changes none of the others."""
    return np.column_stack([getattr(stream, method)(subjects) for stream in rng.spawn(visits)])
