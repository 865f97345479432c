"""What an engine is given and what it hands back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats
from workbench.model.parameters import Effects

CHAINS = 4
MAX_RHAT = 1.01
MIN_ESS = 400

type Progress = Callable[[float], None]
"""Called often with the share of the work that is done. Raise from it to cancel."""


def no_progress(share: float) -> None:
    """The `Progress` of a caller who is not watching."""


def part_of(progress: Progress, done: int, parts: int) -> Progress:
    """The `Progress` of one of `parts` equal steps, after `done` of them."""
    return lambda share: progress((done + share) / parts)


class Diagnostics(NamedTuple):
    """ArviZ's rank-normalised R-hat and bulk effective sample size, one of each a parameter."""

    rhat: Floats
    ess: Floats

    @property
    def converged(self) -> bool:
        return bool(np.all(self.rhat <= MAX_RHAT) and np.all(self.ess >= MIN_ESS))


class Sample(NamedTuple):
    """The result of an engine's `sample(design, priors, seed, progress)`."""

    draws: dict[str, Floats]
    """(chain, draw) arrays in the user's units, keyed and ordered as `design.parameter_names`."""
    diagnostics: Diagnostics
    cpu_seconds: float
    """Without imports or compiling."""
    faults: tuple[str, ...] = ()
    """Reasons beyond R-hat and ESS not to trust the draws. Any of them marks the fit."""
    effects: Effects | None = None
    """If the engine samples them: at the draws `evenly_spaced(chains × draws, len(effects))`."""
