"""Cohorts like a real one: its subjects, covariates, visits and censoring, with new outcomes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from workbench.data.cohort import Cohort
from workbench.model.design import Design
from workbench.model.equations import cumulative_hazard
from workbench.model.parameters import Parameters
from workbench.simulation.from_model import population_effects, simulate_design

_CALIBRATION_SUBJECTS = 50_000


def without_events(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """The visits and censoring that the study might have had, had no event cut them short.

    From their event on, a subject follows a random one of those who were followed for longer, and
    another after that one's event. Censoring times thus follow the reverse Kaplan-Meier estimate.
    Borrowed visits keep the lender's readings, which mean nothing.
    """
    followup, counts = cohort.followup, cohort.visit_counts
    by_followup, first_visit = np.argsort(followup, kind="stable"), np.cumsum(counts) - counts
    end, owners, visits = followup.copy(), [cohort.visit_subject], [np.arange(len(cohort.visits))]
    cut_short = np.flatnonzero(cohort.event)
    while len(cut_short := cut_short[end[cut_short] < followup.max()]):
        outlived = np.searchsorted(followup[by_followup], end[cut_short], side="right")
        lender = by_followup[rng.integers(outlived, len(cohort))]
        lent = counts[lender]
        owner = cut_short.repeat(lent)
        visit = np.arange(lent.sum()) + (first_visit[lender] - np.cumsum(lent) + lent).repeat(lent)
        later = cohort.time[visit] > end[owner]
        owners.append(owner[later])
        visits.append(visit[later])
        end[cut_short] = followup[lender]
        cut_short = cut_short[cohort.event[lender]]
    owner, visit = np.concatenate(owners), np.concatenate(visits)
    order = np.argsort(owner, kind="stable")
    schedule = {"id": cohort.subjects.index[owner[order]], "time": cohort.time[visit[order]]}
    return replace(
        cohort,
        subjects=cohort.subjects.assign(followup=end, event=False),
        visits=pd.DataFrame(schedule | {"marker": cohort.marker[visit[order]]}),
    )


def simulate_like(design: Design, parameters: Parameters, rng: np.random.Generator) -> Cohort:
    """New effects, readings and events under the first draw of `parameters`."""
    plan = design.for_cohort(without_events(design.cohort, rng))
    return simulate_design(plan, parameters, rng).cohort


def with_gamma3(design: Design, parameters: Parameters, gamma3: float) -> Parameters:
    """One draw with another γ3, and the hazard intercept that keeps the expected events as many."""
    rng = np.random.default_rng(0)
    plan = design.for_cohort(without_events(design.cohort, rng))
    copies = np.zeros(-(-_CALIBRATION_SUBJECTS // len(plan.cohort)), dtype=int)
    fitted = parameters.take(copies)
    effects = population_effects(plan, fitted, rng)
    hazard = cumulative_hazard(plan, fitted, effects, plan.cohort.followup[:, None])[..., 0]
    change, centre = (
        gamma3 - parameters.associations["log_variance"][0],
        fitted.log_variance_mean[0],
    )
    changed = hazard * np.exp(change * (effects.log_variance - centre))
    event_free = np.exp(-hazard).mean()
    shift = brentq(lambda shift: np.exp(-np.exp(shift) * changed).mean() - event_free, -100, 100)
    coefficients = parameters.hazard.copy()
    coefficients[:, 0] += shift - change * centre
    associations = parameters.associations | {"log_variance": np.array([gamma3])}
    return parameters._replace(hazard=coefficients, associations=associations)
