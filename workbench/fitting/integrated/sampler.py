"""Independence Metropolis on the population parameters, with an adapted proposal.

The proposal is frozen while the chains that are returned run, so they are ordinary Markov chains
and R-hat and ESS mean what they usually do.
"""

import time
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from workbench.arrays import Floats, Integers
from workbench.fitting.diagnostics import CHAINS, diagnose
from workbench.fitting.engine import Progress, Sample
from workbench.fitting.integrated.laplace import laplace_approximation
from workbench.fitting.integrated.likelihood import compile_likelihood
from workbench.fitting.integrated.posterior import Posterior
from workbench.fitting.integrated.proposal import Mixture
from workbench.model.design import Design
from workbench.model.priors import Priors

DRAWS_BY_ATTEMPT = (1000, 1500, 2000, 3000, 5000, 8000, 12000)
"""Draws a chain. After an attempt that does not converge, the proposal learns from it."""

_BURN_IN = 20
_WARM_UP_ROUNDS = 6
_USUAL_EVALUATIONS = 6500
_QUADRATURE_CHECKS = 24

_thread_pools = cache(ThreadpoolController)


class Batch(NamedTuple):
    """Draws from a proposal, with log posterior minus log proposal density."""

    points: Floats
    log_weights: Floats

    @property
    def weights(self) -> Floats:
        return np.exp(self.log_weights - self.log_weights.max())

    @property
    def efficiency(self) -> float:
        return effective_size(self.weights) / len(self.points)


def effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def sample(design: Design, priors: Priors, seed: int, progress: Progress) -> Sample:
    compile_likelihood()
    evaluations = 0

    def on_work(points: int) -> None:
        nonlocal evaluations
        evaluations += points
        progress(float(np.tanh(1.5 * evaluations / _USUAL_EVALUATIONS)))

    # The matrices are too small for BLAS threads to help. Wild proposals overflow harmlessly.
    with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        started = time.thread_time()
        result = _run(Posterior(design, priors, on_work), np.random.default_rng(seed))
        return result._replace(cpu_seconds=time.thread_time() - started)


def _run(posterior: Posterior, rng: np.random.Generator) -> Sample:
    proposal, batches = _warm_up(posterior, rng)
    for attempt, draws in enumerate(DRAWS_BY_ATTEMPT):
        if attempt:
            proposal = _adapt(proposal, batches)
        batch = _draw(posterior, proposal, CHAINS * (_BURN_IN + draws), rng)
        batches.append(batch)
        points = batch.points[_metropolis(batch.log_weights, rng).ravel()]
        values, _ = posterior.coordinates(points)
        chains = {name: value.reshape(CHAINS, draws) for name, value in values.items()}
        diagnostics = diagnose(chains)
        checks = points[:: len(points) // _QUADRATURE_CHECKS]
        accurate = posterior.is_accurate(checks)
        if (accurate and diagnostics.converged) or not (accurate or posterior.refine(checks)):
            break
    faults = () if accurate else ("the integral over the subjects' variances is inaccurate.",)
    return Sample(chains, diagnostics, 0.0, faults)


def _warm_up(posterior: Posterior, rng: np.random.Generator) -> tuple[Mixture, list[Batch]]:
    """Adapt the proposal by importance sampling, for as long as that pays."""
    mode, axes = laplace_approximation(posterior)
    posterior.refine(mode + rng.standard_normal((_QUADRATURE_CHECKS, len(mode))) @ axes.T)
    proposal = Mixture.single(mode, 1.05 * axes)
    batches: list[Batch] = []
    for round_ in range(_WARM_UP_ROUNDS):
        batches.append(_draw(posterior, proposal, 50 * len(mode), rng))
        if batches[-1].efficiency > 0.65:
            break
        proposal = _adapt(proposal, batches)
        if batches[-1].efficiency > 0.55 - 0.08 * round_:
            break
    return proposal, batches


def _draw(posterior: Posterior, proposal: Mixture, count: int, rng: np.random.Generator) -> Batch:
    points = proposal.draw(count, rng)
    return Batch(points, posterior(points) - proposal.log_density(points))


def _adapt(proposal: Mixture, batches: list[Batch]) -> Mixture:
    """Refit to the latest batches, each counting for its effective size."""
    recent = batches[-4:]
    weights = []
    for batch in recent:
        # Truncation (Ionides 2008) keeps one stray draw from taking over.
        raw = batch.weights
        truncated = np.minimum(raw, raw.mean() * np.sqrt(len(raw)))
        weights.append(truncated * effective_size(truncated) / truncated.sum())
    pooled = np.concatenate(weights)
    points = np.vstack([batch.points for batch in recent])
    affordable = int(1 + np.sqrt(pooled.sum()) / points.shape[1])
    useful = pooled > 0.01 * pooled.mean()
    return proposal.refit(points[useful], pooled[useful], min(affordable, len(batches) + 1, 8))


def _metropolis(log_weights: Floats, rng: np.random.Generator) -> Integers:
    """Which proposal each chain stands at, step by step: (chains, draws)."""
    heights = log_weights.tolist()
    thresholds = (log_weights + rng.standard_exponential(len(heights))).tolist()
    length = len(heights) // CHAINS
    states, current = [], 0
    for step, threshold in enumerate(thresholds):
        if step % length == 0 or threshold > heights[current]:
            current = step
        states.append(current)
    return np.reshape(states, (CHAINS, length))[:, _BURN_IN:]
