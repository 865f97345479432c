"""R-hat and effective sample sizes, from ArviZ."""

import numpy as np
from arviz_stats.base import array_stats

from workbench.arrays import Floats
from workbench.fitting.engine import Diagnostics


def diagnose(draws: dict[str, Floats]) -> Diagnostics:
    """`draws` maps each parameter to a (chain, draw) array."""
    stacked = np.array(list(draws.values()))
    with np.errstate(invalid="ignore", divide="ignore"):  # A stuck chain has no variance.
        return Diagnostics(array_stats.rhat(stacked), array_stats.ess(stacked, method="bulk"))
