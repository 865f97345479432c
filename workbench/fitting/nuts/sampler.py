"""Run nutpie's NUTS in rounds, until the chains converge or the budget is spent."""

import time
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from workbench.arrays import Floats
from workbench.fitting.diagnostics import diagnose
from workbench.fitting.engine import CHAINS, Progress, Sample, no_progress
from workbench.fitting.nuts.density import Density, compiled_density
from workbench.model.design import Design
from workbench.model.parameters import Effects
from workbench.model.priors import Priors
from workbench.threads import CORES

FIRST_DRAWS = 500
KEPT_EFFECTS = 250
"""Of each chain's draws, this many come with the subjects' effects."""
TARGET_ACCEPTANCES = (0.8, 0.9, 0.97)
MAX_DIVERGENT_SHARE = 0.002
MAX_POOLED_RHAT = 1.1
"""Chains that disagree more than this are begun again, since pooling would only blur that."""
MAX_GRADIENTS = 2_000_000


class _Chains(NamedTuple):
    """Arrays are (chain, draw, ...)."""

    parameters: Floats
    diverged: Floats
    trajectory_effects: Floats
    log_variances: Floats

    def followed_by(self, later: "_Chains") -> "_Chains":
        """With as many draws again, and the effects thinned to as many as before."""
        parameters, diverged, *effects = (np.hstack(pair) for pair in zip(self, later, strict=True))
        return _Chains(parameters, diverged, *(values[:, ::2] for values in effects))


def sample(design: Design, priors: Priors, seed: int, progress: Progress = no_progress) -> Sample:
    """Each round doubles the draws. If trajectories diverge, it starts over with smaller steps."""
    progress(0.0)
    density = compiled_density(design, priors)
    started = time.process_time()
    rng = np.random.default_rng(seed)
    acceptances, length, spent, left = list(TARGET_ACCEPTANCES), FIRST_DRAWS, 0, 1.0

    def report(share: float) -> None:
        # Nobody knows whether another round will follow, so each takes most of what is left.
        progress(1 - left * (1 - 0.7 * share))

    earlier = None
    while True:
        latest, gradients = _run(density, length, acceptances[0], rng, report)
        chains = latest if earlier is None else earlier.followed_by(latest)
        draws = dict(
            zip(design.parameter_names, np.moveaxis(chains.parameters, 2, 0).copy(), strict=True)
        )
        diagnostics, divergent = diagnose(draws), chains.diverged.mean()
        diverges = divergent > MAX_DIVERGENT_SHARE
        spent, left = spent + gradients, 0.3 * left
        hopeless = diverges and len(acceptances) == 1
        if (
            (diagnostics.converged and not diverges)
            or hopeless
            or spent + 2 * gradients > MAX_GRADIENTS
        ):
            break
        earlier, length = chains, chains.diverged.shape[1]
        if diverges:
            earlier, acceptances = None, acceptances[1:]
        elif not diagnostics.rhat.max() <= MAX_POOLED_RHAT:
            earlier, length = None, 2 * length

    fault = (
        f"{divergent:.1%} of the sampler's trajectories diverged, so it may have missed part of "
        "the posterior. Try a simpler model, or the default priors."
    )
    effects = Effects(
        np.concatenate(chains.trajectory_effects), np.concatenate(chains.log_variances)
    )
    progress(1.0)
    return Sample(
        draws, diagnostics, time.process_time() - started, (fault,) if diverges else (), effects
    )


class _Recorder:
    """Sees each step of one chain. Left to nutpie, all subjects' effects would be kept at each."""

    def __init__(self, density: Density, number: int, keep: range) -> None:
        self._density, self._number, self._keep = density, number, keep
        self.steps = 0
        self.trajectory_effects: list[Floats] = []
        self.log_variances: list[Floats] = []

    def __call__(self, point: Floats) -> dict[str, Floats]:
        *_, parameters, effects, log_variance = self._density.evaluate(point)
        if self.steps in self._keep:
            self.trajectory_effects.append(effects.T)
            self.log_variances.append(log_variance)
        self.steps += 1
        # nutpie does not say which chain a recorder is for, so the trace is made to.
        return {"parameters": parameters, "recorder": np.full(1, float(self._number))}


def _run(
    density: Density, draws: int, acceptance: float, rng: np.random.Generator, progress: Progress
) -> tuple[_Chains, int]:
    """Tune and run new chains. Also returns how many gradients that took."""
    tune = max(200, draws // 4)
    recorders: dict[int, _Recorder] = {}
    numbers, gradients = count(), count()  # Unlike `+= 1`, these are safe between threads.

    def log_density(point: Floats) -> tuple[float, Floats]:
        next(gradients)
        value, gradient, *_ = density.evaluate(point)
        return float(value), gradient

    def new_recorder(*_: int) -> _Recorder:
        number, keep = next(numbers), range(tune, tune + draws, draws // KEPT_EFFECTS)
        recorders[number] = _Recorder(density, number, keep)
        return recorders[number]

    model = from_pyfunc(
        density.size,
        lambda: log_density,
        new_recorder,
        [np.dtype(float)] * 2,
        [density.evaluate(np.zeros(density.size))[2].shape, (1,)],
        ["parameters", "recorder"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, density.size),
    )
    sampler = nutpie.sample(
        model,
        draws=draws,
        tune=tune,
        target_accept=acceptance,
        maxdepth=8,
        chains=CHAINS,
        cores=min(CORES, CHAINS),
        seed=int(rng.integers(2**63)),
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    trace = None
    try:
        while trace is None:
            steps = sum(each.steps for each in list(recorders.values()))
            progress(steps / (CHAINS * (tune + draws)))
            with suppress(TimeoutError):
                trace = sampler.wait(timeout=0.1)
    except BaseException:
        sampler.cancel()
        raise
    by_chain = [recorders[int(number)] for number in trace.posterior["recorder"][:, 0, 0]]
    chains = _Chains(
        trace.posterior["parameters"].to_numpy(),
        trace.sample_stats["diverging"].to_numpy(),
        np.array([recorder.trajectory_effects for recorder in by_chain]),
        np.array([recorder.log_variances for recorder in by_chain]),
    )
    return chains, next(gradients)
