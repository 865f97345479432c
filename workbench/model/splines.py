"""Splines of time: natural ones for trajectories, penalised ones for the baseline hazard."""

from typing import Any

import numpy as np
from formulaic.utils.stateful_transforms import stateful_transform
from scipy.interpolate import BSpline, CubicSpline

from workbench.arrays import Floats
from workbench.errors import InputError

MAX_SPLINE_DF = 10
BASELINE_COEFFICIENTS = 9
BASELINE_TREND_SD = 3.0
"""Of the normal prior on the linear change of the log baseline hazard over all of follow-up."""
BASELINE_ROUGHNESS_SCALE = 0.5
"""Of the half-normal prior on the SD of the coefficients' second differences."""


@stateful_transform
def natural_spline(values: Any, df: int = 3, _state: Any = None) -> dict[int, Floats]:
    """`ns(time, df)` in a formula: a natural cubic spline, straight beyond its outer knots.

    It spans the same curves as R's `ns`, with df + 1 knots at quantiles. Coefficient k is the
    change of the curve between knot k and the next.
    """
    values = np.asarray(values, dtype=float)
    if "knots" not in _state:
        _state["knots"] = _quantile_knots(values, df)
    return dict(enumerate(natural_basis(values, _state["knots"]).T, start=1))


def natural_basis(values: Floats, knots: Floats) -> Floats:
    """(values, knots - 1). Column k rises from 0 at knot k to 1 at the next."""
    steps = CubicSpline(knots, np.tri(len(knots), len(knots) - 1, -1), bc_type="natural")
    inside = np.clip(values, knots[0], knots[-1])
    return steps(inside) + (values - inside)[:, None] * steps(inside, 1)


def _quantile_knots(values: Floats, df: int) -> Floats:
    if not isinstance(df, int) or not 1 <= df <= MAX_SPLINE_DF:
        raise InputError(f"ns takes 1 to {MAX_SPLINE_DF} degrees of freedom, not {df}.")
    distinct = np.unique(values)
    if len(distinct) <= df:
        raise InputError(
            f"ns with {df} degrees of freedom needs {df + 1} different values, "
            f"but there are {len(distinct)}."
        )
    levels = np.linspace(0, 1, df + 1)
    knots = np.quantile(values, levels)
    # A schedule can put several quantiles on one visit time.
    return knots if np.all(np.diff(knots) > 0) else np.quantile(distinct, levels)


def baseline_basis(times: Floats, end: float) -> Floats:
    """Cubic B-splines on equally spaced knots from 0 to `end`, constant after it: (..., basis)."""
    knots = np.arange(-3, BASELINE_COEFFICIENTS + 1) / (BASELINE_COEFFICIENTS - 3)
    return BSpline(knots, np.eye(BASELINE_COEFFICIENTS), 3)(np.clip(times / end, 0, 1))


def baseline_shapes() -> tuple[Floats, Floats]:
    """(trend, bends), such that the coefficients are λ = slope × trend + roughness × bends @ z.

    With standard normal z the second differences of λ are independent N(0, roughness²), which is
    the penalty of Eilers and Marx as a prior. λ sums to zero: the level is the hazard's intercept.
    """
    positions = np.arange(BASELINE_COEFFICIENTS)
    trend = (positions - positions.mean()) / (BASELINE_COEFFICIENTS - 3)
    differences = np.diff(np.eye(BASELINE_COEFFICIENTS), 2, axis=0)
    _, sizes, directions = np.linalg.svd(differences, full_matrices=False)
    return trend, directions.T / sizes
