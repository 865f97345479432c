"""Whether a sampler's draws can be trusted."""

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from workbench.arrays import Floats

CHAINS = 4
MAX_RHAT = 1.01
MIN_ESS = 400


class Diagnostics(NamedTuple):
    """ArviZ's rank-normalised R-hat and bulk effective sample size, one of each a parameter."""

    rhat: Floats
    ess: Floats

    @property
    def converged(self) -> bool:
        return bool(np.all(self.rhat <= MAX_RHAT) and np.all(self.ess >= MIN_ESS))


def diagnose(draws: dict[str, Floats]) -> Diagnostics:
    """`draws` maps each parameter to a (chain, draw) array."""
    stacked = np.array(list(draws.values()))
    with np.errstate(invalid="ignore", divide="ignore"):  # A stuck chain has no variance.
        return Diagnostics(array_stats.rhat(stacked), array_stats.ess(stacked, method="bulk"))
