"""Simulate from any model that can be fitted: given values, or a fit's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize.elementwise import find_root

from workbench.arrays import Floats, Integers
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.model import equations
from workbench.model.design import Design
from workbench.model.parameters import Effects, Parameters
from workbench.model.spec import Model, named_model

_EARLIEST = -21.0
"""The log of the smallest share of a subject's follow-up at which their event can come."""


class ModelSimulation(NamedTuple):
    """A simulated cohort, and the truth as one draw that `model.equations` can take."""

    design: Design
    parameters: Parameters
    effects: Effects

    @property
    def cohort(self) -> Cohort:
        return self.design.cohort

    def true_marker(self, times: Floats) -> Floats:
        """m_i(t): (subjects, times)."""
        return equations.trajectory(*self, times)[0]


def simulate_model(
    model: Model | str,
    values: Mapping[str, float],
    *,
    subjects: int = 300,
    visit_times: Sequence[float] = tuple(range(10)),
    censoring: tuple[float, float] = (5.0, 10.0),
    seed: int = 0,
) -> ModelSimulation:
    """Simulate a study from `values`, which are named as in a fit of the model.

    The model may use the covariate x, which is 0 and 1 by turns. Follow-up ends at a uniform time
    in the range `censoring`.
    """
    if subjects < 2 or seed < 0 or not (0 <= censoring[0] <= censoring[1] > 0):
        raise InputError(
            "A simulation needs two or more subjects, a seed of 0 or more, and a range of "
            "positive censoring times."
        )
    plan_rng, outcome_rng = np.random.default_rng(seed).spawn(2)
    ids = pd.Index(np.arange(1, subjects + 1).astype(str), name="id")
    people = {
        "followup": plan_rng.uniform(*censoring, subjects),
        "event": False,
        "x": np.arange(subjects) % 2.0,
    }
    schedule = np.sort(np.array(visit_times, dtype=float))
    visits = {"id": ids.repeat(len(schedule)), "time": np.tile(schedule, subjects), "marker": 0.0}
    plan = Cohort(pd.DataFrame(people, ids), pd.DataFrame(visits))
    design = Design.learn(named_model(model) if isinstance(model, str) else model, plan)
    return simulate_design(design, Parameters.from_named(values, design), outcome_rng)


def simulate_design(
    design: Design, parameters: Parameters, rng: np.random.Generator
) -> ModelSimulation:
    """New effects, readings and events for the design's subjects, from the first draw.

    The cohort's visit times are the schedule and its follow-up is the censoring time. The event
    and censoring end a subject's visits.
    """
    plan, parameters = design.cohort, parameters.take(slice(1))
    effect_rng, event_rng, error_rng = rng.spawn(3)
    effects = population_effects(design, parameters, effect_rng)
    subject = plan.visit_subject
    path = design.marker_matrix @ parameters.marker[0]
    path += (design.random_matrix * effects.trajectory[0, subject]).sum(axis=1)
    errors = np.exp(effects.log_variance[0, subject] / 2) * error_rng.standard_normal(len(path))

    event_time = np.full(len(plan), np.inf)
    if design.model.has_survival:
        event_time = _event_times(
            design, parameters, effects, event_rng.exponential(size=len(plan))
        )
    followup = np.minimum(event_time, plan.followup)
    visits = plan.visits.assign(marker=path + errors)[plan.time <= followup[subject]]
    subjects = plan.subjects.assign(followup=followup, event=np.isfinite(event_time))
    cohort = replace(
        plan, subjects=subjects, visits=visits.reset_index(drop=True), flow=(), notes=()
    )
    return ModelSimulation(design.for_cohort(cohort), parameters, effects)


def population_effects(design: Design, parameters: Parameters, rng: np.random.Generator) -> Effects:
    """For each draw of the parameters, effects for as many new subjects as the design has."""
    size = parameters.effect_sds.shape[1]
    standard = rng.standard_normal((parameters.draws, len(design.cohort), size))
    try:
        factor = np.linalg.cholesky(parameters.correlations)
    except np.linalg.LinAlgError as error:
        raise InputError("No effects can have these correlations all at once.") from error
    values = standard @ factor.swapaxes(1, 2) * parameters.effect_sds[:, None]
    return Effects(values[..., :-1], values[..., -1] + parameters.log_variance_mean[:, None])


def _event_times(
    design: Design, parameters: Parameters, effects: Effects, thresholds: Floats
) -> Floats:
    """When each cumulative hazard reaches its threshold: infinite if not during follow-up."""
    followup = design.cohort.followup

    def excess(log_share: Floats, subjects: Integers) -> Floats:
        """On log scales a Weibull's is a straight line, so the search takes few steps."""
        times = followup.copy()
        times[subjects] *= np.exp(log_share)
        hazard = equations.cumulative_hazard(design, parameters, effects, times[:, None])[0, :, 0]
        return np.log(np.maximum(hazard / thresholds, 1e-300))[subjects]

    bracket, subjects = (_EARLIEST, 0.0), np.arange(len(followup))
    found = find_root(excess, bracket, args=(subjects,), tolerances={"xatol": 1e-9, "fatol": 1e-9})
    without_root = np.where(found.f_bracket[0] > 0, _EARLIEST, np.inf)
    return followup * np.exp(np.where(found.success, found.x, without_root))
