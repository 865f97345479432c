"""The model's equations in NumPy, given the parameters and the subjects' effects.

    m_i(t) = x_i(t)'β + z(t)'b_i
    h_i(t) = h_0(t) exp(w_i'α + Σ_k γ_k f_k(i, t))

Times are (k,) if all subjects share them, or else (subjects, k). Results are (draws, subjects, k).
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import leggauss

from workbench.arrays import Floats
from workbench.model.design import Design
from workbench.model.parameters import Effects, Parameters
from workbench.model.readings import ReadingSums
from workbench.model.splines import baseline_basis

QUADRATURE_NODES = 15


def _crowded_rule(count: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre on (0, 1) in √t: hazards and trajectories both bend most at the start."""
    nodes, weights = leggauss(count)
    roots = (nodes + 1) / 2
    return roots**2, roots * weights


NODES, WEIGHTS = _crowded_rule(QUADRATURE_NODES)


def trajectory(design: Design, parameters: Parameters, effects: Effects, times: Floats) -> Floats:
    """m_i(t), the marker without its noise."""
    fixed, random = association_matrices(design, "current_value", _by_subject(design, times))
    own = _by_subject_matrices(effects.stacked, random)
    return np.tensordot(parameters.marker, fixed, (1, 2)) + own


def log_hazard(design: Design, parameters: Parameters, effects: Effects, times: Floats) -> Floats:
    """log h_i(t), for t > 0."""
    return HazardTerms.at(design, _by_subject(design, times)).log_hazard(parameters, effects)


def cumulative_hazard(
    design: Design, parameters: Parameters, effects: Effects, times: Floats, start: float = 0.0
) -> Floats:
    """∫ h_i from `start` to each of `times`, which ascend. It is summed piece by piece."""
    ends = _by_subject(design, times)
    exposure = Exposure.between(design, np.insert(ends[:, :-1], 0, start, axis=1), ends)
    return exposure.integral(parameters, effects).cumsum(axis=2)


def conditional_log_likelihood(design: Design, parameters: Parameters, effects: Effects) -> Floats:
    """log p(readings, outcome | parameters, effects), all constants kept: (draws, subjects)."""
    sums = ReadingSums.of(design, parameters.marker.mean(axis=0))
    cross, squares = sums.residuals(parameters)
    b, log_variance = effects
    squares = squares + np.vecdot(b, _by_subject_matrices(b, sums.zz) - 2 * cross)
    total = -(sums.counts * (np.log(2 * np.pi) + log_variance) + squares / np.exp(log_variance)) / 2
    if design.model.has_survival:
        followup = design.cohort.followup[:, None]
        total += design.cohort.event * log_hazard(design, parameters, effects, followup)[..., 0]
        total -= cumulative_hazard(design, parameters, effects, followup)[..., 0]
    return total


def association_matrices(design: Design, name: str, times: Floats) -> tuple[Floats, Floats]:
    """(fixed, random), each (subjects, k, columns): f(i, t) = fixed'β + random'(b_i, log V_i)."""
    names = (*design.trajectory_effects, "log_variance")
    if name in names:
        fixed = np.zeros((len(times), len(design.marker_names)))
        if design.model.modified_effects and name != "log_variance":
            fixed = design.effect_modifiers[name == "slope"]
        random = np.eye(len(names))[names.index(name)]
        return np.repeat(fixed[:, None], times.shape[1], axis=1), np.tile(random, (*times.shape, 1))

    def columns(at: Floats) -> Floats:
        return np.dstack([design.marker_at(at), design.random_at(at), np.zeros(at.shape)])

    if name == "current_value":
        both = columns(times)
    elif name == "current_slope":
        step = 1e-5 * design.last_followup
        before = np.maximum(times - step, 0)
        both = (columns(before + 2 * step) - columns(before)) / (2 * step)
    elif design.is_straight:
        both = times[..., None] * columns(times / 2)
    else:
        heights = (w * columns(times * node) for node, w in zip(NODES, WEIGHTS, strict=True))
        both = times[..., None] * sum(heights)
    return both[..., : -len(names)], both[..., -len(names) :]


class HazardTerms(NamedTuple):
    """All of the log hazard at some times that does not depend on the parameters."""

    design: Design
    times: Floats
    fixed: Floats
    """Each association's `association_matrices`, as is `random`: (associations, subjects, k, ·)."""
    random: Floats
    basis: Floats | None
    """Of a spline baseline."""

    @classmethod
    def at(cls, design: Design, times: Floats) -> Self:
        names = design.model.associations
        fixed = np.empty((len(names), *times.shape, len(design.marker_names)))
        random = np.empty((len(names), *times.shape, len(design.trajectory_effects) + 1))
        for position, name in enumerate(names):
            fixed[position], random[position] = association_matrices(design, name, times)
        is_spline = design.model.baseline == "spline"
        basis = baseline_basis(times, design.last_followup) if is_spline else None
        return cls(design, times, fixed, random, basis)

    def log_baseline(self, parameters: Parameters) -> Floats:
        """log h_0(t): a spline, or the Weibull's log ρ + (ρ - 1) log t."""
        if self.basis is not None:
            return np.tensordot(parameters.baseline, self.basis, (1, 2))
        shape = parameters.weibull_shape[:, None, None]
        return np.log(shape) + (shape - 1) * np.log(np.maximum(self.times, np.finfo(float).tiny))

    def population_risk(self, parameters: Parameters) -> Floats:
        """The log relative hazard if b_i and log V_i were zero."""
        products = parameters.association_matrix[:, :, None] * parameters.marker[:, None, :]
        by_covariates = parameters.hazard @ self.design.hazard_matrix.T
        return np.tensordot(products, self.fixed, ((1, 2), (0, 3))) + by_covariates[..., None]

    def log_risk(self, parameters: Parameters, effects: Effects) -> Floats:
        """w_i'α + Σ_k γ_k f_k(i, t)."""
        risk, stacked = self.population_risk(parameters), effects.stacked
        for association, random in zip(parameters.association_matrix.T, self.random, strict=True):
            risk += association[:, None, None] * _by_subject_matrices(stacked, random)
        return risk

    def log_hazard(self, parameters: Parameters, effects: Effects) -> Floats:
        return self.log_baseline(parameters) + self.log_risk(parameters, effects)


class Exposure(NamedTuple):
    """A quadrature of the hazard over intervals of time, each (subjects, intervals)."""

    starts: Floats
    ends: Floats
    terms: HazardTerms
    """At the nodes, interval after interval."""

    @classmethod
    def between(cls, design: Design, starts: Floats, ends: Floats) -> Self:
        nodes = NODES if design.model.needs_quadrature else np.ones(1)
        times = starts[..., None] + (ends - starts)[..., None] * nodes
        return cls(starts, ends, HazardTerms.at(design, times.reshape(len(ends), -1)))

    def masses(self, parameters: Parameters) -> Floats:
        """Each node's share of ∫ h_0: (draws, subjects, intervals, nodes)."""
        shape = parameters.weibull_shape[:, None, None]
        weibull = (self.ends**shape - self.starts**shape)[..., None]
        if not self.terms.design.model.needs_quadrature:
            return weibull
        heights = WEIGHTS * np.exp(self._by_interval(self.terms.log_baseline(parameters)))
        if self.terms.basis is not None:
            return heights * (self.ends - self.starts)[..., None]
        # The exact total absorbs most of the error at t = 0, where h_0 is infinite if ρ < 1.
        return heights * (weibull / np.maximum(heights.sum(axis=3, keepdims=True), 1e-300))

    def integral(self, parameters: Parameters, effects: Effects) -> Floats:
        """∫ h_i over each interval: (draws, subjects, intervals)."""
        risk = np.exp(np.minimum(self.terms.log_risk(parameters, effects), 500))
        return np.einsum("dsik,dsik->dsi", self.masses(parameters), self._by_interval(risk))

    def _by_interval(self, values: Floats) -> Floats:
        return values.reshape(len(values), *self.ends.shape, -1)


def _by_subject(design: Design, times: Floats) -> Floats:
    times = np.atleast_1d(np.asarray(times, dtype=float))
    return np.broadcast_to(times, (len(design.cohort), times.shape[-1]))


def _by_subject_matrices(vectors: Floats, matrices: Floats) -> Floats:
    """Each subject's matrix (subjects, k, j) times their vectors (draws, subjects, j)."""
    return (vectors.swapaxes(0, 1) @ matrices.swapaxes(1, 2)).swapaxes(0, 1)
