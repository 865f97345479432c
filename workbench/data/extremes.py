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

    ends, impossible = limits(_SUSPECT), outside(limits(_IMPOSSIBLE))
    if impossible.any() and ends[0] > 0:
        # Where there are plain errors and zero is far away, a lost digit is likely among them.
        ends[0] = max(ends[0], low * (low / high) ** _SUSPECT)
    ends = np.round(ends, 1 - int(np.floor(np.log10(width))))
    suspect = outside(ends)
    return Extremes(suspect, impossible, tuple(ends.tolist())) if suspect.any() else None
