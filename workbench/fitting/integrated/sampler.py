"""The importance Markov chain (Andral, Douc, Marival and Robert 2024) on an adapted proposal.

Like independence Metropolis it stays long at a draw of high weight, but it leaves less to chance
how long. Its repeats are consecutive, unlike those of resampling, so R-hat and ESS see them.
"""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Integers
from workbench.blas import one_blas_thread
from workbench.fitting.diagnostics import diagnose
from workbench.fitting.engine import CHAINS, Progress, Sample
from workbench.fitting.integrated.laplace import laplace_approximation
from workbench.fitting.integrated.likelihood import compile_likelihood
from workbench.fitting.integrated.posterior import Posterior
from workbench.fitting.integrated.proposal import Mixture
from workbench.model.design import Design
from workbench.model.priors import Priors
from workbench.threads import cpu_time

PROPOSALS_BY_ATTEMPT = (5000, 4000, 6000, 8000, 12000, 20000, 30000, 50000)
"""The budget. After an attempt that does not converge, the proposal learns from it."""

_WORTH_EXTENDING = 0.08  # Chains with a lower ESS a draw have stuck somewhere, and start afresh.
_DRAWS_PER_PROPOSAL = 0.8
_GOOD_EFFICIENCY = 0.5
_LARGE_COHORT = 4000
_USUALLY_ENOUGH = 1400  # Effective draws. With far fewer, some R-hat passes its limit by chance.
_WARM_UP_ROUNDS = 6
_USUAL_EVALUATIONS = 6500
_QUADRATURE_CHECKS = 32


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

    with one_blas_thread(), np.errstate(all="ignore"):  # Wild proposals overflow harmlessly.
        started = cpu_time()
        result = _run(Posterior(design, priors, on_work), np.random.default_rng(seed))
        return result._replace(cpu_seconds=cpu_time() - started)


def _run(posterior: Posterior, rng: np.random.Generator) -> Sample:
    proposal, batches = _warm_up(posterior, rng)
    size = posterior.coordinates.size
    kept = np.empty((CHAINS, 0, size))
    for attempt, count in enumerate(PROPOSALS_BY_ATTEMPT):
        if attempt:
            proposal = _adapt(proposal, batches)
        if not attempt and batches[-1].efficiency > _GOOD_EFFICIENCY:  # The warm-up's draws count.
            batch = _extend(batches.pop(), posterior, proposal, count, rng)
        else:
            batch = _draw(posterior, proposal, count, rng)
        batch, accurate = _check_quadrature(posterior, batch, rng)
        batches.append(batch)
        kept = np.concatenate([kept, batch.points[_chains(batch.weights, rng)]], axis=1)
        values, _ = posterior.coordinates(kept.reshape(-1, size))
        chains = {name: value.reshape(CHAINS, -1) for name, value in values.items()}
        diagnostics = diagnose(chains)
        # Very uneven weights are a sign of a tail that the chains may not have met.
        if (diagnostics.converged and batch.efficiency > 0.1) or not accurate:
            break
        if not diagnostics.ess.min() > _WORTH_EXTENDING * CHAINS * kept.shape[1]:
            kept = kept[:, :0]
    faults = () if accurate else ("the integral over the subjects' variances is inaccurate.",)
    return Sample(chains, diagnostics, 0.0, faults)


def _check_quadrature(
    posterior: Posterior, batch: Batch, rng: np.random.Generator
) -> tuple[Batch, bool]:
    """The batch, corrected if its posterior draws call for more nodes; and if that sufficed."""
    while True:
        nodes, weights = posterior.nodes.copy(), batch.weights
        checks = rng.choice(batch.points, _QUADRATURE_CHECKS, p=weights / weights.sum())
        accurate = posterior.refine(checks)
        if np.array_equal(nodes, posterior.nodes):
            return batch, accurate
        batch = Batch(batch.points, batch.log_weights + posterior.change_since(nodes, batch.points))


def _warm_up(posterior: Posterior, rng: np.random.Generator) -> tuple[Mixture, list[Batch]]:
    """Adapt the proposal by importance sampling, for as long as that pays."""
    mode, axes = laplace_approximation(posterior)
    posterior.refine(mode + rng.standard_normal((_QUADRATURE_CHECKS, len(mode))) @ axes.T)
    proposal = Mixture.single(mode, axes)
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
    proposal = proposal.with_guard(posterior.coordinates.awkward)
    points = proposal.draw(count, rng)
    return Batch(points, posterior(points) - proposal.log_density(points))


def _extend(
    batch: Batch, posterior: Posterior, proposal: Mixture, count: int, rng: np.random.Generator
) -> Batch:
    """With up to `count` more draws. A large cohort's are dear, so it gets only what it needs."""
    if len(posterior.design.cohort) > _LARGE_COHORT:
        count = min(count, int(_USUALLY_ENOUGH / batch.efficiency))
    more = _draw(posterior, proposal, count, rng)
    return Batch(*map(np.concatenate, zip(batch, more, strict=True)))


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


def _chains(weights: Floats, rng: np.random.Generator) -> Integers:
    """Which proposal each chain stands at, step by step: (chains, draws).

    The chain visits the proposals in the order drawn, and stays at each for a time in proportion
    to its weight, rounded at random.
    """
    stays = weights * (_DRAWS_PER_PROPOSAL / weights.mean()) + rng.random(len(weights))
    path = np.arange(len(weights)).repeat(stays.astype(int))
    return path[: len(path) - len(path) % CHAINS].reshape(CHAINS, -1)
