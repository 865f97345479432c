"""The prior sets. Both engines read their priors from here.

A prior may depend on other parameters. Those are passed in as NumPy arrays or as PyMC variables,
so the methods use plain arithmetic only.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.model.design import Scales
from workbench.model.spec import require_choice

type Value = Any

LKJ_CONCENTRATION = 2.0
"""Of the LKJ prior on correlation matrices, in every prior set."""

HAZARD_SD = 1.1
"""The default prior's SD for a log hazard ratio per SD. Much wider, and fits drift up the ridge on
which ρ and every hazard coefficient grow together; docs/methods.md has the simulation."""


class Normal(NamedTuple):
    mean: Value
    sd: Value


class LogNormal(NamedTuple):
    log_mean: Value
    log_sd: Value


class Gamma(NamedTuple):
    shape: Value
    rate: Value


class HalfNormalSD(NamedTuple):
    """A half-normal prior on an effect's standard deviation."""

    scale: Value


class InverseGammaVariance(NamedTuple):
    """An inverse-gamma prior on an effect's variance."""

    shape: Value
    scale: Value


type Distribution = Normal | LogNormal | Gamma | HalfNormalSD | InverseGammaVariance


def effect_scale(effect: str, scales: Scales) -> Value:
    """The size of a large random effect: `intercept`, `slope`, `curve1`, ... or `log_variance`."""
    if effect == "log_variance":
        return 1.0
    position = {"intercept": 0, "slope": 1}.get(effect)
    return scales.effect_scales[int(effect.removeprefix("curve")) if position is None else position]


def association_unit(association: str, scales: Scales, effect_sd: Value = None) -> Value:
    """A typical difference between two subjects in what the association multiplies.

    For a random effect that is its SD, kept away from zero so that the association's prior stays
    proper when the effect vanishes. Features of the trajectory have no ridge to climb, so their
    units are on the small side, which widens their priors.
    """
    match association:
        case "current_value":
            return 0.5 * scales.marker_sd
        case "current_slope":
            return 0.25 * scales.marker_sd / scales.followup_mean
        case "area":
            return 0.5 * scales.marker_sd * scales.followup_mean
    floor = 1.0 if association == "log_variance" else 0.02 * effect_scale(association, scales)
    return (effect_sd**2 + floor**2) ** 0.5


@dataclass(frozen=True)
class UnitFreePriors:
    """Weakly informative priors, scaled by the data so that units do not matter."""

    name: str = "default"

    def marker_intercept(self, scales: Scales, offset: Value) -> Normal:
        """`offset` is what the other marker terms add for an average visit."""
        return Normal(scales.marker_mean - offset, 5 * scales.marker_sd)

    def marker_coefficients(self, scales: Scales) -> Normal:
        return Normal(0.0, 5 * scales.marker_sd / scales.marker_column_sds)

    def effect_spread(self, effect: str, scales: Scales) -> HalfNormalSD:
        return HalfNormalSD(effect_scale(effect, scales))

    def log_variance_mean(self, scales: Scales) -> Normal:
        """Also the prior of the log of a common variance."""
        return Normal(2 * np.log(scales.marker_sd) - 1, 3.0)

    def weibull_shape(self) -> LogNormal:
        return LogNormal(0.0, 0.5)

    def hazard_intercept(self, offset: Value, shape: Value) -> Normal:
        """`offset` is the rest of an average subject's log cumulative hazard at mean follow-up."""
        return Normal(-offset, 5.0)

    def hazard_coefficients(self, scales: Scales, shape: Value) -> Normal:
        return Normal(0.0, HAZARD_SD / scales.hazard_column_sds)

    def association(self, unit: Value, shape: Value) -> Normal:
        """`unit` is the association's `association_unit`."""
        return Normal(0.0, HAZARD_SD / unit)


@dataclass(frozen=True)
class PaperPriors:
    """The priors of Gao et al. (2011). They depend on the units of the data.

    Attributes:
        variance: Of the normal priors on β, α, γ and μ_V.
        precision_variance: Of the mean-one gamma priors on 1/σ_I², 1/σ_S² and 1/σ_V².
        shape_variance: Of the mean-one gamma prior on ρ.
        per_shape: Whether the normal priors are on α/ρ and γ/ρ, the acceleration scale.
    """

    name: str = "paper"
    variance: float = 1000.0
    precision_variance: float = 100.0
    shape_variance: float = 1.0
    per_shape: bool = False

    def marker_intercept(self, scales: Scales, offset: Value) -> Normal:
        return self._vague()

    def marker_coefficients(self, scales: Scales) -> Normal:
        return self._vague()

    def effect_spread(self, effect: str, scales: Scales) -> InverseGammaVariance:
        return InverseGammaVariance(1 / self.precision_variance, 1 / self.precision_variance)

    def log_variance_mean(self, scales: Scales) -> Normal:
        return self._vague()

    def weibull_shape(self) -> Gamma:
        return Gamma(1 / self.shape_variance, 1 / self.shape_variance)

    def hazard_intercept(self, offset: Value, shape: Value) -> Normal:
        return self._vague_hazard(shape)

    def hazard_coefficients(self, scales: Scales, shape: Value) -> Normal:
        return self._vague_hazard(shape)

    def association(self, unit: Value, shape: Value) -> Normal:
        return self._vague_hazard(shape)

    def _vague(self) -> Normal:
        return Normal(0.0, self.variance**0.5)

    def _vague_hazard(self, shape: Value) -> Normal:
        return Normal(0.0, self.variance**0.5 * shape) if self.per_shape else self._vague()


type Priors = UnitFreePriors | PaperPriors

PRIORS: dict[str, Priors] = {
    priors.name: priors
    for priors in (UnitFreePriors(), PaperPriors(), PaperPriors("paper-aft", per_shape=True))
}


def named_priors(name: str) -> Priors:
    require_choice("prior set", name, PRIORS)
    return PRIORS[name]
