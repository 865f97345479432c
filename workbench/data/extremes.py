"""Readings so far from the rest that one of them would make a subject's variance."""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Booleans, Floats

MIN_READINGS = 20

# In widths of the central 90% of readings, beyond its ends. For normal data, 6 and 28 SDs.
_SUSPECT = 1.25
_IMPOSSIBLE = 8.0


class Extremes(NamedTuple):
    suspect: Booleans
    impossible: Booleans
    plausible_range: tuple[float, float]


def find_extremes(readings: Floats) -> Extremes | None:
    """None if all are in range, or if there are too few different readings to tell."""
    if len(readings) < MIN_READINGS:
        return None
    low, high = np.quantile(readings, [0.05, 0.95])
    if (width := high - low) == 0:
        return None
    # The long right tail of a positive marker is no error, so it is judged on the log scale too.
    skewed_limit = high * (high / low) ** _SUSPECT if low > 0 else high

    def limits(widths: float) -> Floats:
        return np.array([low - widths * width, max(high + widths * width, skewed_limit)])

    def outside(ends: Floats) -> Booleans:
        return (readings < ends[0]) | (readings > ends[1])

    lowest, highest = np.round(limits(_SUSPECT), 1 - int(np.floor(np.log10(width)))).tolist()
    suspect = outside(np.array([lowest, highest]))
    if not suspect.any():
        return None
    return Extremes(suspect, outside(limits(_IMPOSSIBLE)), (lowest, highest))
