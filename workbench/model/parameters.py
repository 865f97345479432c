"""Draws of the population parameters and of the subjects' effects, as arrays for computing."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Integers
from workbench.errors import InputError
from workbench.model.design import Design


class Parameters(NamedTuple):
    """Population parameters in the user's units. Every array's first axis is the draw."""

    marker: Floats
    """β: (draws, marker coefficients)."""
    effect_sds: Floats
    """(draws, trajectory effects + 1). The last is σ_V, which is 0 under a common variance."""
    correlations: Floats
    """The effects' correlation matrix, in the order of `effect_sds`."""
    log_variance_mean: Floats
    """μ_V, or the log of the common variance."""
    weibull_shape: Floats
    """ρ, which is 1 unless the baseline is Weibull."""
    hazard: Floats
    """α: (draws, hazard coefficients)."""
    associations: dict[str, Floats]
    baseline: Floats
    """λ: (draws, spline coefficients), of which there are none unless the baseline is a spline."""

    @classmethod
    def from_named(cls, values: Mapping[str, Floats | float], design: Design) -> "Parameters":
        """From one value, or one flat array of draws, for each of `design.parameter_names`."""
        names = [name for name in design.parameter_names if name != "baseline_roughness"]
        if missing := [name for name in names if name not in values]:
            raise InputError(f"The model also needs values for: {', '.join(missing)}.")
        named = {name: np.atleast_1d(values[name]).astype(float) for name in names}
        draws = len(named["marker[Intercept]"])

        def columns(names: list[str]) -> Floats:
            return (
                np.array([named.get(name, np.zeros(draws)) for name in names]).reshape(-1, draws).T
            )

        effects = [*design.trajectory_effects, "log_variance"]
        correlations = np.tile(np.eye(len(effects)), (draws, 1, 1))
        for (i, a), (j, b) in combinations(enumerate(design.correlated_effects), 2):
            correlations[:, i, j] = correlations[:, j, i] = named[f"correlation[{a},{b}]"]
        return cls(
            marker=columns(design.marker_names),
            effect_sds=np.sqrt(columns([f"{effect}_variance" for effect in effects])),
            correlations=correlations,
            log_variance_mean=(
                named["log_variance_mean"]
                if design.model.own_variance
                else np.log(named["residual_variance"])
            ),
            weibull_shape=named.get("weibull_shape", np.ones(draws)),
            hazard=columns(design.hazard_names),
            associations={key: named[f"association[{key}]"] for key in design.model.associations},
            baseline=columns(design.baseline_names),
        )

    @property
    def draws(self) -> int:
        return len(self.marker)

    def take(self, draws: slice | Integers) -> "Parameters":
        arrays = {
            name: part[draws] for name, part in self._asdict().items() if name != "associations"
        }
        associations = {name: values[draws] for name, values in self.associations.items()}
        return Parameters(**arrays, associations=associations)

    @property
    def association_matrix(self) -> Floats:
        """γ: (draws, associations), in the model's order."""
        return np.array(list(self.associations.values())).reshape(-1, self.draws).T

    @property
    def covariance(self) -> Floats:
        """Of the trajectory effects and log variance: (draws, effects + 1, effects + 1)."""
        return self.correlations * self.effect_sds[:, :, None] * self.effect_sds[:, None, :]


class Effects(NamedTuple):
    """The subjects' own effects, one set for each draw of the parameters."""

    trajectory: Floats
    """b, as deviations from the population: (draws, subjects, trajectory effects)."""
    log_variance: Floats
    """log V, not centred: (draws, subjects)."""

    @property
    def stacked(self) -> Floats:
        """b and then log V: (draws, subjects, trajectory effects + 1)."""
        return np.dstack(self)
