"""The sampler's coordinates, in which the posterior is close to normal and free of units.

With few visits the slope acts as a frailty, and ρ and every hazard coefficient can grow together
along a ridge. Dividing the coefficients by ρ straightens it. An association times its effect's SD
takes out most of the funnel that opens as the SD nears zero.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from workbench.arrays import Floats
from workbench.model import priors as prior
from workbench.model.design import Design


class Coordinates:
    """Maps points of R^d to named parameters and their log prior density in R^d."""

    def __init__(self, design: Design, priors: prior.Priors) -> None:
        self.design, self.priors = design, priors
        self.names = design.parameter_names
        self.size = len(self.names)
        # An SD is linear in its coordinate above about this size, and exponential below.
        self._knee = 0.4 / np.sqrt(len(design.cohort))
        # Where the posterior is furthest from normal.
        awkward = ("slope_variance", "weibull_shape", "association[slope]")
        self.awkward = np.flatnonzero([name in awkward for name in self.names])

    def start(self) -> Floats:
        """A middling point: moderate variances, a constant hazard and no effects on it."""
        cohort = self.design.cohort
        start = {f"{effect}_variance": 0.4 for effect in self.design.effects}
        start["log_variance_mean"] = start["residual_variance"] = -1.0
        start["hazard[Intercept]"] = np.log((cohort.events + 0.5) / len(cohort))
        return np.array([start.get(name, 0.0) for name in self.names])

    def __call__(self, points: Floats) -> tuple[dict[str, Floats], Floats]:
        """`points` is (draws, d), with one coordinate for each parameter, in their order."""
        raw = dict(zip(self.names, np.ascontiguousarray(points.T), strict=True))
        values: dict[str, Floats] = {}
        log_density = np.zeros(len(points))
        for part in (self._marker, self._spreads, self._correlations, self._hazard):
            for term in part(raw, values):
                log_density += term
        return {name: values[name] for name in self.names}, log_density

    # Each part fills in its `values`, and yields its log priors and log Jacobians.

    def _marker(self, raw: dict[str, Floats], values: dict[str, Floats]) -> Iterator[Floats]:
        scales = self.design.scales
        intercept, *names = self.design.marker_names
        coefficients = _columns(raw, names) * (scales.marker_sd / scales.marker_column_sds)
        offset = coefficients @ scales.marker_column_means
        values[intercept] = scales.marker_mean + scales.marker_sd * raw[intercept] - offset
        values.update(zip(names, coefficients.T, strict=True))
        yield _log_density(self.priors.marker_coefficients(scales), coefficients).sum(axis=1)
        yield _log_density(self.priors.marker_intercept(scales, offset), values[intercept])

    def _spreads(self, raw: dict[str, Floats], values: dict[str, Floats]) -> Iterator[Floats]:
        scales = self.design.scales
        for effect in self.design.effects:
            bent = raw[f"{effect}_variance"] / self._knee
            softplus = np.logaddexp(0, bent)
            sd = prior.effect_scale(effect, scales) * self._knee * softplus
            values[f"{effect}_variance"] = sd**2
            yield _log_density(self.priors.effect_spread(effect, scales), sd) + bent - softplus

        own = self.design.model.own_variance
        name = "log_variance_mean" if own else "residual_variance"
        log_variance = 2 * np.log(scales.marker_sd) + raw[name]
        values[name] = log_variance if own else np.exp(log_variance)
        yield _log_density(self.priors.log_variance_mean(scales), log_variance)

    def _correlations(self, raw: dict[str, Floats], values: dict[str, Floats]) -> Iterator[Floats]:
        """From partial correlations, which are independent betas under the LKJ prior."""
        effects = self.design.correlated_effects
        for (i, a), (_, b) in combinations(enumerate(effects), 2):
            name = f"correlation[{a},{b}]"
            partial = np.tanh(raw[name])
            values[name] = partial
            if i == 1:  # At most three effects, so only the first is ever conditioned on.
                first, second = (values[f"correlation[{effects[0]},{other}]"] for other in (a, b))
                values[name] = first * second + partial * np.sqrt((1 - first**2) * (1 - second**2))
            yield (prior.LKJ_CONCENTRATION + (len(effects) - 2 - i) / 2) * np.log1p(-(partial**2))

    def _hazard(self, raw: dict[str, Floats], values: dict[str, Floats]) -> Iterator[Floats]:
        model, scales, priors = self.design.model, self.design.scales, self.priors
        if not model.has_survival:
            return
        intercept, *names = self.design.hazard_names
        log_shape = raw.get("weibull_shape", np.zeros_like(raw[intercept]))
        shape = values["weibull_shape"] = np.exp(log_shape)
        if model.baseline == "weibull":
            yield _log_density(priors.weibull_shape(), shape) + log_shape
        yield (1 + len(names) + len(model.associations)) * log_shape

        coefficients = _columns(raw, names) / scales.hazard_column_sds
        coefficients *= shape[:, None]
        values.update(zip(names, coefficients.T, strict=True))
        coefficient_prior = priors.hazard_coefficients(scales, shape[:, None])
        yield _log_density(coefficient_prior, coefficients).sum(axis=1)

        offset = shape * np.log(scales.followup_mean) + coefficients @ scales.hazard_column_means
        for effect in model.associations:
            unit = prior.association_unit(effect, scales, np.sqrt(values[f"{effect}_variance"]))
            name = f"association[{effect}]"
            values[name] = raw[name] * shape / unit
            yield _log_density(priors.association(unit, shape), values[name]) - np.log(unit)
            if effect == "log_variance":
                offset += values[name] * values["log_variance_mean"]
        values[intercept] = raw[intercept] * shape - offset
        yield _log_density(priors.hazard_intercept(offset, shape), values[intercept])


def _columns(raw: dict[str, Floats], names: list[str]) -> Floats:
    draws = len(raw["marker[Intercept]"])
    return np.array([raw[name] for name in names]).reshape(-1, draws).T


def _log_density(distribution: prior.Distribution, x: Floats) -> Floats:
    """Up to a constant. For the two priors on a spread, `x` and the density are of the SD."""
    match distribution:
        case prior.Normal(mean, sd):
            return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd)
        case prior.LogNormal(mean, sd):
            return -0.5 * ((np.log(x) - mean) / sd) ** 2 - np.log(x)
        case prior.Gamma(shape, rate):
            return (shape - 1) * np.log(x) - rate * x
        case prior.HalfNormalSD(scale):
            return -0.5 * (x / scale) ** 2
        case prior.InverseGammaVariance(shape, scale):
            return -(2 * shape + 1) * np.log(x) - scale / x**2
