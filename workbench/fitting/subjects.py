"""Each subject's integral over their own effects, for any model, cohort and parameter draws."""

import numpy as np

from workbench.arrays import Floats
from workbench.fitting import integrated
from workbench.fitting.importance import integrate_subjects
from workbench.model.design import Design
from workbench.model.parameters import Effects, Parameters


def log_likelihood(design: Design, parameters: Parameters) -> Floats:
    """log p(readings, outcome | parameters), with the effects integrated out: (draws, subjects)."""
    if integrated.supports(design):
        return integrated.log_likelihood(design, parameters)
    return integrate_subjects(design, parameters, np.random.default_rng(0), 64).log_likelihood


def draw_effects(design: Design, parameters: Parameters, rng: np.random.Generator) -> Effects:
    """For each draw of the parameters, one of each subject's effects given their data."""
    if integrated.supports(design):
        return integrated.draw_effects(design, parameters, rng)
    return integrate_subjects(design, parameters, rng).effects
