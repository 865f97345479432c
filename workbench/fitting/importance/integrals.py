"""Lay a design and parameter draws out for the kernel, and read its results."""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.stats import qmc

from workbench.arrays import Floats
from workbench.fitting.importance import kernel
from workbench.model.design import Design
from workbench.model.equations import Exposure, HazardTerms
from workbench.model.parameters import Effects, Parameters
from workbench.model.readings import ReadingSums

LOGISTIC_SCALE = 0.6
"""A logistic of this scale is close to the standard normal, with tails that bound the weights."""
PAIRS_AT_ONCE = 50_000
"""Of a draw and a subject. This bounds the memory."""
POINT_BLOCKS = 1024
_NO_SPREAD = 1e-12


class SubjectIntegrals(NamedTuple):
    """One entry for each draw of the parameters and each subject."""

    log_likelihood: Floats
    """log p(readings, outcome | parameters), all constants kept."""
    ess: Floats
    """The importance weights' effective sample size, out of `points`."""
    effects: Effects
    """One draw from the posterior of the subject's effects."""
    modes: Effects
    """The mode of that posterior: the empirical Bayes estimate."""


def integrate_subjects(
    design: Design,
    parameters: Parameters,
    rng: np.random.Generator,
    points: int = 32,
    *,
    common: bool = False,
) -> SubjectIntegrals:
    """Sample around each subject's posterior mode.

    Args:
        points: For each draw and subject: a power of two.
        common: Whether all subjects get the same random numbers. Nobody's result then depends on
            who else is in the cohort, but errors no longer cancel in a sum over subjects.
    """
    layout = _Layout(design, parameters)
    shape = (parameters.draws, len(design.cohort))
    if common:
        values, log_density = _points(design, parameters.draws, points, rng)
        blocks, picks = np.indices(shape)[0], np.repeat(rng.random((shape[0], 1)), shape[1], axis=1)
    else:
        values, log_density = _points(design, POINT_BLOCKS, points, rng)
        blocks, picks = rng.integers(POINT_BLOCKS, size=shape), rng.random(shape)
    at_once = max(1, PAIRS_AT_ONCE // len(design.cohort))
    parts = []
    for first in range(0, parameters.draws, at_once):
        batch = slice(first, first + at_once)
        problem, constant = layout.problem(parameters.take(batch))
        chance = kernel.Points(values, log_density, blocks[batch], picks[batch])
        log_integral, *rest = kernel.integrate(problem, chance)
        parts.append((log_integral + constant, *rest))
    log_likelihood, ess, chosen, modes = map(np.concatenate, zip(*parts, strict=True))

    def effects(values: Floats) -> Effects:
        return Effects(values[..., :-1], values[..., -1] + parameters.log_variance_mean[:, None])

    return SubjectIntegrals(log_likelihood, ess, effects(chosen), effects(modes))


class _Layout:
    """What the kernel needs of a cohort, whatever the parameters."""

    def __init__(self, design: Design, parameters: Parameters) -> None:
        self.design = design
        self.sums = ReadingSums.of(design, parameters.marker.mean(axis=0))
        followup = design.cohort.followup[:, None]
        self.exposure = Exposure.between(design, np.zeros_like(followup), followup)
        self.at_end = HazardTerms.at(design, followup)
        self.loadings = np.concatenate([self.exposure.terms.random, self.at_end.random], axis=2)

    def problem(self, parameters: Parameters) -> tuple[kernel.Problem, Floats]:
        """The kernel's input, and the terms of the log likelihood that are free of the effects."""
        cohort, mean = self.design.cohort, parameters.log_variance_mean
        sds = np.maximum(parameters.effect_sds, _NO_SPREAD)
        precision = np.linalg.inv(parameters.correlations) / (sds[:, :, None] * sds[:, None, :])
        log_determinant = np.linalg.slogdet(parameters.correlations).logabsdet
        constant = -(log_determinant + np.log(2 * np.pi * sds**2).sum(axis=1))[:, None] / 2

        rates = np.zeros((parameters.draws, *self.exposure.terms.times.shape))
        if self.design.model.has_survival:
            typical = (parameters.associations.get("log_variance", 0.0) * mean)[:, None, None]
            risk = self.exposure.terms.population_risk(parameters) + typical
            rates = self.exposure.masses(parameters)[:, :, 0] * np.exp(np.minimum(risk, 150))
            risk = self.at_end.population_risk(parameters) + typical
            constant = (
                constant + cohort.event * (self.at_end.log_baseline(parameters) + risk)[..., 0]
            )
        arrays = (
            *(self.sums.counts, self.sums.zz, *self.sums.residuals(parameters), mean, precision),
            *(cohort.event, rates, parameters.association_matrix, self.loadings),
        )
        # One memory layout for all, or numba would compile the kernel again for each.
        return kernel.Problem(*(np.require(x, float, ["C", "W"]) for x in arrays)), constant


def _points(
    design: Design, blocks: int, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Successive blocks of one scrambled Sobol sequence, each of which is evenly spread."""
    size = len(design.effects)
    uniform = qmc.Sobol(size, rng=rng).random_base2((blocks * count - 1).bit_length())
    uniform = uniform[: blocks * count].reshape(blocks, count, size) + 2.0**-31
    values = LOGISTIC_SCALE * special.logit(uniform)
    log_density = np.log(uniform * (1 - uniform) / LOGISTIC_SCALE).sum(axis=2)
    if not design.model.own_variance:
        # v is then a normal without spread, which its centre alone integrates exactly.
        values = np.pad(values, [(0, 0), (0, 0), (0, 1)])
        log_density -= np.log(2 * np.pi) / 2
    return values, log_density
