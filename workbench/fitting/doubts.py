"""The doubts that travel with a fit, so that every interface shows the same ones."""

import numpy as np

from workbench.arrays import Floats
from workbench.fitting.engine import MAX_RHAT, MIN_ESS, Sample
from workbench.model.design import Design
from workbench.model.names import label

MIN_EVENTS_PER_COEFFICIENT = 2


def convergence_warnings(sample: Sample) -> list[str]:
    warnings = [f"Not converged: {fault}" for fault in sample.faults]
    if not sample.diagnostics.converged:
        rhat, ess = sample.diagnostics
        worst = list(sample.draws)[np.argmin(ess)]
        warnings.append(
            f"Not converged: R-hat reaches {rhat.max():.3f} (limit {MAX_RHAT}) and {worst} has "
            f"{ess.min():.0f} effective draws (needs {MIN_ESS}). Do not rely on these numbers."
        )
    return warnings


def unidentified_parameters(design: Design, draws: dict[str, Floats]) -> dict[str, str]:
    """Parameters whose posterior mostly repeats the prior, each with the reason."""
    associations = [f"association[{name}]" for name in design.model.associations]
    coefficients = [*design.hazard_names[1:], *associations]
    events = design.cohort.events
    if events < MIN_EVENTS_PER_COEFFICIENT * len(coefficients):
        reason = (
            f"With {events} event{'s' * (events != 1)}, {len(coefficients)} hazard coefficients "
            "are not identified: their values come mostly from the priors."
        )
        return dict.fromkeys(coefficients, reason)
    return {
        name: (
            f"{label(name).symbol} is not identified: these data do not show that subjects differ "
            f"in {effect.replace('_', ' ')}, so its value comes mostly from the prior."
        )
        for effect, name in zip(design.model.associations, associations, strict=True)
        if effect in design.effects and _may_be_zero(draws[f"{effect}_variance"])
    }


def _may_be_zero(variance: Floats) -> bool:
    """Whether the posterior of a variance is as wide as it is far from zero."""
    return bool(variance.mean() < 2 * variance.std())
