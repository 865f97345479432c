"""The compiled mathematics of the `integrated` engine: one subject's integral over their effects.

Write log V = μ + σ z with z standard normal. Given z everything else is Gaussian:

- A subject's readings reduce to a residual sum of squares and two coordinates r along their own
  least-squares line, with r ~ N(e z, K + V I). Here K comes from the covariance of the intercept
  and slope given z, and e from their correlation with z.
- Given r too, the log cumulative hazard at the end of follow-up is x ~ N(m, s²), and the outcome
  contributes the survival factor E exp(δx - e^x), which is tabulated.

That leaves z, which is integrated on nodes centred and scaled for each subject.

Subjects come in blocks of `LANES`, each field a contiguous row of one flat array, so that the
loops over subjects compile to vector instructions. For that, exp and log are polynomials, and
each loop is kept short: the processor overlaps the rounds of a short loop, but not of a long one.
Everything compiled is in this file, because numba's cache misses edits to other files.
"""

import math
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from workbench.arrays import Floats

LANES = 32

NO_HAZARD = -1000.0
"""Where the hazard's predictor starts, so that the zeros that pad a block have likelihood 1."""

# Rows of a block of subjects. The line coordinates of (level, trend) are
# (ROOT_N × level + ROOT_N_TIME × trend, ROOT_TIME_SQUARES × trend).
SUBJECT_ROWS = 9
(
    VISITS,
    ROOT_N,
    ROOT_N_TIME,
    ROOT_TIME_SQUARES,
    SQUARES,
    ROUGH_LOG_VARIANCE,
    ROUGH_PRECISION,
    EVENT,
    CONSTANT,
) = range(0, SUBJECT_ROWS * LANES, LANES)

# Columns of a parameter draw. D is the covariance of intercept and slope given z, and C is their
# covariance with z. The coefficients of the three linear predictors follow.
MU, SIGMA, D11, D12, D22, C1, C2, GAMMA1, GAMMA2, GAMMA3, LOG_SHAPE, COEFFICIENTS = range(12)

# Rows of the workspace. H is the covariance of r with x.
_WORK_ROWS = 30
_R1, _R2, _ETA, _K11, _K12, _K22, _E1, _E2, _H1, _H2 = range(0, 10 * LANES, LANES)
_Z, _V, _PRECISION, _DET_P, _P11, _P12, _P22 = range(10 * LANES, 17 * LANES, LANES)
_CENTRE, _WIDTH, _GRADIENT, _CURVATURE, _M, _S = range(17 * LANES, 23 * LANES, LANES)
_CELL, _ACROSS, _DOWN = range(23 * LANES, 26 * LANES, LANES)
_EXPONENT, _FACTOR, _REFERENCE, _TOTAL = range(26 * LANES, _WORK_ROWS * LANES, LANES)

# The table's axes are s / (1 + s) and m / (1 + s), along which its values bend gently.
_TABLE_ROWS = 256
_TABLE_LOW, _TABLE_HIGH, _TABLE_STEPS = -16, 6, 8
_TABLE_COLUMNS = (_TABLE_HIGH - _TABLE_LOW) * _TABLE_STEPS + 1
_OUTSIDE_CELL = 3 * 2 * _TABLE_ROWS * _TABLE_COLUMNS  # Zeros follow the table.

_DRAW_GRID = 15

# Reassociation stays off: it would undo the rounding in `_exp`.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}}
_entry = njit(cache=True, nogil=True, **_OPTIONS)
_NOT_FROM_PYTHON: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_step = njit(forceinline=True, **_NOT_FROM_PYTHON, **_OPTIONS)


@_entry
def log_likelihoods(
    subjects: Floats,
    predictors: Floats,
    draws: Floats,
    nodes: Floats,
    log_weights: Floats,
    table: Floats,
    out: Floats,
) -> None:
    """Add each subject's log marginal likelihood to `out`.

    Args:
        subjects: (blocks, SUBJECT_ROWS × LANES).
        predictors: (blocks, terms × LANES): the columns of the three linear predictors.
        draws: (draws, COEFFICIENTS + terms + 2), which ends with the first two predictors' sizes.
        nodes, log_weights: A rule for ∫ f(z) dz near the standard normal, central node first.
        table: From `survival_table`.
        out: (draws, blocks × LANES), or (draws, LANES) to sum over the blocks.
    """
    work = np.empty(_WORK_ROWS * LANES)
    stride = LANES if out.shape[1] > LANES else 0
    for block in range(len(subjects)):
        subject, predictor = subjects[block], predictors[block]
        for draw in range(len(draws)):
            theta = draws[draw]
            _prepare(work, subject, predictor, theta)
            for node in range(len(nodes)):
                for i in range(LANES):
                    work[_Z + i] = work[_CENTRE + i] + work[_WIDTH + i] * nodes[node]
                _integrand(work, subject, theta, table)
                _accumulate(work, log_weights[node], node == 0)
            log_shape = theta[LOG_SHAPE]
            for i in range(LANES):
                work[_REFERENCE + i] += (
                    _log(work[_TOTAL + i] * work[_WIDTH + i])
                    + subject[CONSTANT + i]
                    + subject[EVENT + i] * log_shape
                )
            for i in range(LANES):
                out[draw, block * stride + i] += work[_REFERENCE + i]


@_entry
def draw_effects(
    subjects: Floats,
    predictors: Floats,
    draws: Floats,
    table: Floats,
    rng: np.random.Generator,
    out: Floats,
) -> None:
    """Fill `out` (draws, subjects, 3) with intercept, slope and log variance from their posterior.

    z is picked from a grid with a random shift. The trapezoid rule's total hardly
    depends on the shift, so the pick is a draw from the continuous density.
    """
    work = np.empty(_WORK_ROWS * LANES)
    shift, chance, spacing = np.empty(LANES), np.empty(LANES), np.empty(LANES)
    cumulative = np.empty((_DRAW_GRID, LANES))
    for block in range(len(subjects)):
        subject, predictor = subjects[block], predictors[block]
        lanes = min(LANES, out.shape[1] - block * LANES)
        for draw in range(len(draws)):
            theta = draws[draw]
            _prepare(work, subject, predictor, theta)
            for i in range(LANES):
                shift[i], chance[i] = rng.random() - 0.5, rng.random()
            for node in range(_DRAW_GRID):
                for i in range(LANES):
                    work[_Z + i], spacing[i] = _grid_point(work, i, node, shift[i])
                _integrand(work, subject, theta, table)
                for i in range(LANES):
                    work[_FACTOR + i] *= spacing[i]
                _accumulate(work, 0.0, node == 0)
                for i in range(LANES):
                    cumulative[node, i] = work[_TOTAL + i]
            for i in range(LANES):
                node = 0
                while cumulative[node, i] < chance[i] * work[_TOTAL + i]:
                    node += 1
                work[_Z + i], _ = _grid_point(work, i, node, shift[i])
            _invert_covariance(work, theta)
            for i in range(lanes):
                intercept, slope = _draw_line(work, subject, theta, i, rng)
                out[draw, block * LANES + i, 0] = intercept
                out[draw, block * LANES + i, 1] = slope
                out[draw, block * LANES + i, 2] = theta[MU] + theta[SIGMA] * work[_Z + i]


@_entry
def survival_table() -> Floats:
    """log E exp(δx - e^x) + δ log(1 + s) for x ~ N(m, s²), flat over δ, s and m.

    Each cell holds the three coefficients of a piece of a quadratic spline along m.
    """
    table = np.zeros(_OUTSIDE_CELL + 3 * (_TABLE_COLUMNS + 1))
    values = np.empty(_TABLE_COLUMNS + 4)
    for row in range(2 * _TABLE_ROWS):
        event, position = float(row // _TABLE_ROWS), row % _TABLE_ROWS
        s = position / (_TABLE_ROWS - position)
        for column in range(len(values)):
            m = (_TABLE_LOW + (column - 2) / _TABLE_STEPS) * (1 + s)
            values[column] = _table_value(m, s, event)
        for column in range(_TABLE_COLUMNS):
            left = _spline_coefficient(values, column + 1)
            middle = _spline_coefficient(values, column + 2)
            right = _spline_coefficient(values, column + 3)
            at = 3 * (row * _TABLE_COLUMNS + column)
            table[at], table[at + 1] = (left + middle) / 2, middle - left
            table[at + 2] = (left + right) / 2 - middle
    return table


@_step
def _spline_coefficient(values: Floats, at: int) -> float:
    """With which a quadratic B-spline passes through `values`, to third order."""
    return values[at] - (values[at - 1] - 2 * values[at] + values[at + 1]) / 8


@_step
def _prepare(work: Floats, subject: Floats, predictor: Floats, theta: Floats) -> None:
    """Compute all that does not depend on z, and where z's posterior lies."""
    first, second = int(theta[-2]), int(theta[-1])
    for i in range(LANES):
        work[_R1 + i], work[_R2 + i], work[_ETA + i] = 0.0, 0.0, NO_HAZARD
    for term in range(len(predictor) // LANES):
        row = _R1 if term < first else _R2 if term < first + second else _ETA
        coefficient = theta[COEFFICIENTS + term]
        for i in range(LANES):
            work[np.uintp(row + i)] += coefficient * predictor[np.uintp(term * LANES + i)]

    d11, d12, d22, c1, c2 = theta[D11], theta[D12], theta[D22], theta[C1], theta[C2]
    with_x1, with_x2, _, _ = _hazard_moments(theta)
    mu, sigma = theta[MU], theta[SIGMA]
    for i in range(LANES):
        a, b, c = subject[ROOT_N + i], subject[ROOT_N_TIME + i], subject[ROOT_TIME_SQUARES + i]
        work[_K11 + i] = a * a * d11 + 2 * a * b * d12 + b * b * d22
        work[_K12 + i] = c * (a * d12 + b * d22)
        work[_K22 + i] = c * c * d22
        work[_E1 + i], work[_E2 + i] = a * c1 + b * c2, c * c2
        work[_H1 + i], work[_H2 + i] = a * with_x1 + b * with_x2, c * with_x2
        pull = subject[ROUGH_PRECISION + i] * sigma
        start = pull * (subject[ROUGH_LOG_VARIANCE + i] - mu) / (1 + pull * sigma)
        work[_CENTRE + i] = max(start, -4.0)
        work[_WIDTH + i] = 1.0
    for _ in range(40 if sigma > 0 else 0):
        if _newton_step(work, subject, theta):
            break


@_step
def _hazard_moments(theta: Floats) -> tuple[float, float, float, float]:
    """Before any reading: x's covariance with intercept and slope, its variance, and dx/dz."""
    gamma1, gamma2 = theta[GAMMA1], theta[GAMMA2]
    with_x1 = theta[D11] * gamma1 + theta[D12] * gamma2
    with_x2 = theta[D12] * gamma1 + theta[D22] * gamma2
    per_z = theta[GAMMA3] * theta[SIGMA] + gamma1 * theta[C1] + gamma2 * theta[C2]
    return with_x1, with_x2, gamma1 * with_x1 + gamma2 * with_x2, per_z


@_step
def _invert_covariance(work: Floats, theta: Floats) -> None:
    """At the current z: V, 1/V, and P = (K + V I)⁻¹ with its determinant."""
    mu, sigma = theta[MU], theta[SIGMA]
    for i in range(LANES):
        work[_V + i] = _exp(min(max(mu + sigma * work[_Z + i], -150.0), 150.0))
    for i in range(LANES):
        v, k11, k12, k22 = work[_V + i], work[_K11 + i], work[_K12 + i], work[_K22 + i]
        determinant = max(k11 * k22 - k12 * k12, 0.0) + v * (k11 + k22 + v)
        both = 1 / (v * determinant)
        inverse = both * v
        work[_PRECISION + i], work[_DET_P + i] = both * determinant, inverse
        work[_P11 + i], work[_P22 + i] = (k22 + v) * inverse, (k11 + v) * inverse
        work[_P12 + i] = -k12 * inverse


@_step
def _times_p(work: Floats, i: int, first: float, second: float) -> tuple[float, float]:
    p12 = work[_P12 + i]
    return work[_P11 + i] * first + p12 * second, p12 * first + work[_P22 + i] * second


@_step
def _residuals(work: Floats, i: int) -> tuple[float, float]:
    """r - e z."""
    z = work[_Z + i]
    return work[_R1 + i] - work[_E1 + i] * z, work[_R2 + i] - work[_E2 + i] * z


@_step
def _log_hazard_given_z(
    work: Floats, i: int, x_variance: float, x_per_z: float
) -> tuple[float, float]:
    """m and s²."""
    h1, h2 = work[_H1 + i], work[_H2 + i]
    gain1, gain2 = _times_p(work, i, h1, h2)
    r1, r2 = _residuals(work, i)
    m = work[_ETA + i] + x_per_z * work[_Z + i] + gain1 * r1 + gain2 * r2
    return m, max(x_variance - gain1 * h1 - gain2 * h2, 0.0)


@_step
def _newton_step(work: Floats, subject: Floats, theta: Floats) -> bool:
    """Move each subject's nodes towards the mode of z. True when all are close enough.

    The outcome enters through a rough stand-in for the survival factor. It only places the nodes,
    and its pull is capped, since far from the outcome's peak it is too strong.
    """
    sigma = theta[SIGMA]
    _, _, x_variance, x_per_z = _hazard_moments(theta)
    for i in range(LANES):
        work[_Z + i] = work[_CENTRE + i]
    _invert_covariance(work, theta)
    for i in range(LANES):
        v, p11, p12, p22 = work[_V + i], work[_P11 + i], work[_P12 + i], work[_P22 + i]
        e1, e2 = work[_E1 + i], work[_E2 + i]
        r1, r2 = _residuals(work, i)
        a1, a2 = _times_p(work, i, r1, r2)
        # How the mean and the covariance of r move with z, in one vector.
        pull1, pull2 = e1 + sigma * v * a1, e2 + sigma * v * a2
        bend1, bend2 = _times_p(work, i, pull1, pull2)
        squares = subject[SQUARES + i] * work[_PRECISION + i]
        misfit = v * (a1 * a1 + a2 * a2 - p11 - p22)
        trace = v * v * (p11 * p11 + 2 * p12 * p12 + p22 * p22)
        work[_GRADIENT + i] = (
            0.5 * sigma * (squares - subject[VISITS + i] + 2 + misfit) + e1 * a1 + e2 * a2
        )
        work[_CURVATURE + i] = (
            0.5 * sigma * sigma * (squares - misfit - trace) + pull1 * bend1 + pull2 * bend2
        )
    for i in range(LANES):
        m, frailty = _log_hazard_given_z(work, i, x_variance, x_per_z)
        damping = 1 / math.sqrt(1 + 0.7 * frailty)
        gain1, gain2 = _times_p(work, i, work[_H1 + i], work[_H2 + i])
        work[_M + i] = min(m * damping, 1.2)
        work[_S + i] = (x_per_z - gain1 * work[_E1 + i] - gain2 * work[_E2 + i]) * damping
    for i in range(LANES):
        hazard, slope = _exp(work[_M + i]), work[_S + i]
        work[_GRADIENT + i] += (subject[EVENT + i] - hazard) * slope - work[_Z + i]
        work[_CURVATURE + i] += hazard * slope * slope + 1
    longest = 2 / max(sigma, 1.0)
    unsettled = 0
    for i in range(LANES):
        width = 1 / math.sqrt(max(work[_CURVATURE + i], 0.6))
        step = work[_GRADIENT + i] * width
        work[_CENTRE + i] += min(max(step * width, -longest), longest)
        work[_WIDTH + i] = width
        unsettled += abs(step) > 1.0
    return unsettled == 0


@_step
def _integrand(work: Floats, subject: Floats, theta: Floats, table: Floats) -> None:
    """The joint density of z and the subject's data, as FACTOR × exp(EXPONENT)."""
    mu, sigma = theta[MU], theta[SIGMA]
    _, _, x_variance, x_per_z = _hazard_moments(theta)
    _invert_covariance(work, theta)
    for i in range(LANES):
        z = work[_Z + i]
        r1, r2 = _residuals(work, i)
        a1, a2 = _times_p(work, i, r1, r2)
        work[_EXPONENT + i] = -0.5 * (
            z * z
            + (subject[VISITS + i] - 2) * (mu + sigma * z)
            + subject[SQUARES + i] * work[_PRECISION + i]
            + (r1 * a1 + r2 * a2)
        )
        work[_M + i], frailty = _log_hazard_given_z(work, i, x_variance, x_per_z)
        work[_S + i] = math.sqrt(frailty)
    _multiply_by_survival_factor(work, subject, table)


@_step
def _multiply_by_survival_factor(work: Floats, subject: Floats, table: Floats) -> None:
    beyond = 0
    for i in range(LANES):
        shrink, event = 1 / (1 + work[_S + i]), subject[EVENT + i]
        work[_FACTOR + i] = math.sqrt(work[_DET_P + i]) * (1 + event * (shrink - 1))
        u = work[_M + i] * shrink
        outside = (u > _TABLE_HIGH) | ((u < _TABLE_LOW) & (event > 0))
        beyond += outside
        # The comparisons are written so that a NaN lands inside the table.
        column = (u - _TABLE_LOW) * _TABLE_STEPS + 0.5
        column = column if column > 0.0 else 0.0
        column = column if column < _TABLE_COLUMNS - 0.25 else _TABLE_COLUMNS - 0.25
        row = (1 - shrink) * _TABLE_ROWS
        row = row if row < _TABLE_ROWS - 1.001 else _TABLE_ROWS - 1.001
        left, top = np.floor(column), np.floor(row)
        work[_ACROSS + i], work[_DOWN + i] = column - left, row - top
        cell = (event * _TABLE_ROWS + top) * _TABLE_COLUMNS + left
        work[_CELL + i] = _OUTSIDE_CELL if outside else 3 * cell
    for i in range(LANES):
        at = np.uintp(np.intp(work[_CELL + i]))
        t = work[_ACROSS + i]
        upper = table[at] + t * (table[at + 1] + t * table[at + 2])
        below = at + 3 * _TABLE_COLUMNS
        lower = table[below] + t * (table[below + 1] + t * table[below + 2])
        work[_EXPONENT + i] += upper + work[_DOWN + i] * (lower - upper)
    for i in range(LANES if beyond else 0):
        if work[_CELL + i] == _OUTSIDE_CELL:
            work[_EXPONENT + i] += _table_value(work[_M + i], work[_S + i], subject[EVENT + i])


@_step
def _accumulate(work: Floats, log_weight: float, first: bool) -> None:
    """Add the integrand to TOTAL, which is in units of exp(REFERENCE)."""
    if first:
        for i in range(LANES):
            work[_REFERENCE + i], work[_TOTAL + i] = work[_EXPONENT + i], 0.0
    for i in range(LANES):
        excess = min(work[_EXPONENT + i] - work[_REFERENCE + i] + log_weight, 300.0)
        work[_TOTAL + i] += work[_FACTOR + i] * _exp(excess)


@_step
def _grid_point(work: Floats, i: int, node: int, shift: float) -> tuple[float, float]:
    """Grid points in the order 0, 1, -1, 2, -2, ..., and their spacing in posterior SDs.

    The spacing widens outwards, to reach a second mode if there is one.
    """
    position = (node + 1) // 2 * (1 if node % 2 else -1) + shift
    stretch = position * position / 80
    return work[_CENTRE + i] + work[_WIDTH + i] * position * (1 + stretch), 1 + 3 * stretch


@_step
def _draw_line(
    work: Floats, subject: Floats, theta: Floats, i: int, rng: np.random.Generator
) -> tuple[float, float]:
    """Intercept and slope given z: a prior draw, corrected for the readings and the outcome."""
    z, noise = work[_Z + i], math.sqrt(work[_V + i])
    r1, r2 = _residuals(work, i)
    a, b, c = subject[ROOT_N + i], subject[ROOT_N_TIME + i], subject[ROOT_TIME_SQUARES + i]
    d11, d12, d22 = theta[D11], theta[D12], theta[D22]
    h1, h2 = work[_H1 + i], work[_H2 + i]
    with_x1, with_x2, x_variance, x_per_z = _hazard_moments(theta)
    # The gain G turns a surprise in r into a change of (intercept, slope).
    g11, g12 = _times_p(work, i, a * d11 + b * d12, c * d12)
    g21, g22 = _times_p(work, i, a * d12 + b * d22, c * d22)

    intercept = math.sqrt(d11) * rng.standard_normal()
    regression = d12 / d11 if d11 > 0 else 0.0
    slope = regression * intercept
    slope += math.sqrt(max(d22 - regression * d12, 0.0)) * rng.standard_normal()
    surprise1 = r1 - a * intercept - b * slope - noise * rng.standard_normal()
    surprise2 = r2 - c * slope - noise * rng.standard_normal()
    intercept += g11 * surprise1 + g12 * surprise2
    slope += g21 * surprise1 + g22 * surprise2

    m, frailty = _log_hazard_given_z(work, i, x_variance, x_per_z)
    if frailty > 1e-12:
        base = work[_ETA + i] + x_per_z * z
        x = _draw_log_hazard(m, math.sqrt(frailty), subject[EVENT + i], rng)
        gap = (x - base - theta[GAMMA1] * intercept - theta[GAMMA2] * slope) / frailty
        intercept += (with_x1 - g11 * h1 - g12 * h2) * gap
        slope += (with_x2 - g21 * h1 - g22 * h2) * gap
    return intercept + theta[C1] * z, slope + theta[C2] * z


@_step
def _draw_log_hazard(m: float, s: float, event: float, rng: np.random.Generator) -> float:
    """x ∝ N(x; m, s²) exp(δx - e^x), by rejection under the tangent of e^x at the mode."""
    mode, _, w = _survival_peak(m, s, event)
    hazard = w / (s * s)
    while True:
        step = s * rng.standard_normal()
        if not hazard * (_exp(min(step, 700.0)) - 1 - step) > rng.standard_exponential():
            return mode + step


@_step
def _survival_peak(m: float, s: float, event: float) -> tuple[float, float, float]:
    """The mode of δx - e^x - (x - m)²/2s², the value there, and w = s² e^mode."""
    variance = s * s + 1e-100
    # The mode lies w below m + δs², where w e^w = s² exp(m + δs²): Lambert's W.
    target = _log(variance) + m + event * variance
    log_w = _log(target) if target > 1 else target - 0.5 * _exp(target)
    w = _exp(log_w)
    for _ in range(20):
        step = (log_w + w - target) / (1 + w)
        log_w -= step
        w = _exp(log_w)
        if not abs(step) > 1e-4:
            break
    mode = m + event * variance - w
    pull = event * variance - w
    return mode, event * mode - (w + 0.5 * pull * pull) / variance, w


@_step
def _table_value(m: float, s: float, event: float) -> float:
    """One value of `survival_table`, by the trapezoid rule outwards from the mode."""
    _, peak, w = _survival_peak(m, s, event)
    if s == 0:
        return peak
    hazard = w / (s * s)
    spacing = min(0.8 * s / math.sqrt(1 + w), max(0.6, s / 200))
    total = 1.0
    for direction in (-spacing, spacing):
        step, term = 0.0, 1.0
        while term > 1e-8:
            step += direction
            term = _exp(-0.5 * (step / s) ** 2 - hazard * (_exp(min(step, 700.0)) - 1 - step))
            total += term
    return peak + math.log(total * spacing * (1 + event * s) / (s * math.sqrt(2 * math.pi)))


def _bitcast(context: Any, value: Any) -> Any:
    """The bits of a float as an integer, or the reverse."""
    target = types.int64 if value == types.float64 else types.float64

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return target(value), generate


_reinterpret: Any = intrinsic(_bitcast)


_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to an integer, and leaves that in the low bits.
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_LOG_2 = math.log(2)


@_step
def _exp(x: float) -> float:
    """e^x to a relative 3e-10, for x up to 700."""
    x = max(x, -700.0)
    rounded = x * (1 / _LOG_2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LOG_2
    r2 = r * r
    low = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    high = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040) + r2 * (1 / 40320))
    return (low + r2 * r2 * high) * _reinterpret((_reinterpret(rounded) + 1023) << 52)


@_step
def _log(x: float) -> float:
    """log x to 1e-10, for positive x."""
    exponent = (_reinterpret(x) - _ROOT_HALF_BITS) >> 52
    mantissa = _reinterpret(_reinterpret(x) - (exponent << 52))
    r = (mantissa - 1) / (mantissa + 1)
    r2 = r * r
    series = 2 + r2 * (2 / 3 + r2 * (2 / 5 + r2 * (2 / 7 + r2 * (2 / 9 + r2 * (2 / 11)))))
    return r * series + (_reinterpret(exponent + _ROUNDER_BITS) - _ROUNDER) * _LOG_2
