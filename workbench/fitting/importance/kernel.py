"""The compiled loop. All that it calls is in this file, which is what numba's cache watches.

A subject's effects are u = (b, v), where v = log V - μ_V. Their log density given the data is, up
to a constant,

    -u'Pu/2 - n v/2 - Σ (r - z'b)² / 2V + δ g_T'u - Σ_k rate_k exp(g_k'u)

with P the population's precision, and k running over the nodes of the hazard's quadrature.
"""

from math import exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np
from numba import njit

from workbench.arrays import Floats, Integers

MAX_NEWTON_STEPS = 100

_compile = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
_inline = njit(inline="always", error_model="numpy")


class Problem(NamedTuple):
    """Axes: d is the draw, s the subject, k the node, a the association, and u or b the effect."""

    counts: Floats  # s
    zz: Floats  # s b b
    cross: Floats  # d s b: Σ z r
    squares: Floats  # d s: Σ r²
    log_variance_mean: Floats  # d
    precision: Floats  # d u u
    event: Floats  # s
    rates: Floats  # d s k
    associations: Floats  # d a
    loadings: Floats  # a s k+1 u: g is their sum, weighted by the associations. The last is g_T.


class Points(NamedTuple):
    """Blocks of standardised points, and which of them each draw and subject takes."""

    values: Floats  # block point u
    log_density: Floats  # block point
    blocks: Integers  # d s
    picks: Floats  # d s: uniform, to choose one point by its weight


@_compile
def integrate(problem: Problem, points: Points) -> tuple[Floats, Floats, Floats, Floats]:
    """For each draw and subject: the log integral, its ESS, one draw of u, and the mode of u."""
    draws, subjects, nodes = problem.rates.shape
    count, size = points.values.shape[1:]
    last = size - 1
    log_integral, ess = np.empty((draws, subjects)), np.empty((draws, subjects))
    chosen, modes = np.empty((draws, subjects, size)), np.empty((draws, subjects, size))
    g, sample, weights = np.empty((nodes + 1, size)), np.empty((count, size)), np.empty(count)
    curvature, factor = np.empty((size, size)), np.empty((size, size))
    u, pull, work = np.empty(size), np.empty(size), np.empty(size)
    counts, zz, cross, squares, log_variance_mean, precision, event, rates, gamma, loadings = (
        problem
    )
    values, log_density, blocks, picks = points

    for d in range(draws):
        mu = log_variance_mean[d]
        for s in range(subjects):
            for k in range(nodes + 1):
                for i in range(size):
                    g[k, i] = 0.0
                    for a in range(len(loadings)):
                        g[k, i] += gamma[d, a] * loadings[a, s, k, i]
            spread = _find_mode(
                counts[s], zz[s], cross[d, s], squares[d, s], mu, precision[d], event[s],
                rates[d, s], g, u, curvature, pull, factor, work,
            )  # fmt: skip
            for i in range(size):
                modes[d, s, i] = u[i]

            # v comes from around its mode; then b from its Gaussian given v, which follows the
            # funnel between them. Only the survival part is approximated, by its parabola.
            block = blocks[d, s]
            for m in range(count):
                v = modes[d, s, last] + spread * values[block, m, last]
                weight = exp(-mu - v)
                if m == 0 or v != u[last]:
                    for i in range(last):
                        for j in range(i + 1):
                            factor[i, j] = curvature[i, j] + weight * zz[s, i, j]
                        work[i] = pull[i] + weight * cross[d, s, i] - curvature[last, i] * v
                    log_scale = log(spread / _cholesky(factor, last))
                    _solve_lower(factor, work, last)
                for i in range(last):
                    u[i] = work[i] + values[block, m, i]
                _solve_upper(factor, u, last)
                u[last] = v

                deviance = counts[s] * (log(2 * pi) + mu + v) + weight * squares[d, s]
                for i in range(last):
                    deviance -= 2 * weight * u[i] * cross[d, s, i]
                    for j in range(last):
                        deviance += weight * u[i] * zz[s, i, j] * u[j]
                for i in range(size):
                    sample[m, i] = u[i]
                    for j in range(size):
                        deviance += u[i] * precision[d, i, j] * u[j]
                survival = event[s] * _row_times(g, nodes, u)
                for k in range(nodes):
                    survival -= rates[d, s, k] * exp(min(_row_times(g, k, u), 500.0))
                weights[m] = survival - deviance / 2 + log_scale - log_density[block, m]

            peak = weights.max()
            total = total_squares = 0.0
            for m in range(count):
                weights[m] = exp(weights[m] - peak)
                total += weights[m]
                total_squares += weights[m] ** 2
            log_integral[d, s], ess[d, s] = peak + log(total / count), total**2 / total_squares
            pick, remaining = 0, picks[d, s] * total - weights[0]
            while remaining > 0 and pick < count - 1:
                pick += 1
                remaining -= weights[pick]
            for i in range(size):
                chosen[d, s, i] = sample[pick, i]
    return log_integral, ess, chosen, modes


@_compile
def _find_mode(
    count: float,
    zz: Floats,
    cross: Floats,
    squares: float,
    mu: float,
    precision: Floats,
    event: float,
    rates: Floats,
    g: Floats,
    u: Floats,
    curvature: Floats,
    pull: Floats,
    factor: Floats,
    step: Floats,
) -> float:
    """Damped Newton steps to the mode of v, with b integrated out, and of b given that v.

    Leaves the mode in `u`, and there the population and survival parts as the parabola
    pull'u - u' curvature u / 2 (lower triangle). Returns the SD of v.
    """
    size, nodes = len(u), len(rates)
    last = size - 1
    u[:] = 0.0
    for iteration in range(MAX_NEWTON_STEPS):
        # The first step follows the readings alone, which usually say most.
        for i in range(size):
            pull[i] = event * g[nodes, i] if iteration else 0.0
            for j in range(i + 1):
                curvature[i, j] = precision[i, j]
        for k in range(nodes if iteration else 0):
            risk = _row_times(g, k, u)
            rate = rates[k] * exp(min(risk, 500.0))
            for i in range(size):
                pull[i] += rate * (risk - 1) * g[k, i]
                for j in range(i + 1):
                    curvature[i, j] += rate * g[k, i] * g[k, j]

        weight, residual = exp(-mu - u[last]), squares
        for i in range(size):
            step[i] = pull[i]
            for j in range(size):
                step[i] -= curvature[max(i, j), min(i, j)] * u[j]
                factor[i, j] = curvature[max(i, j), min(i, j)]
        for i in range(last):
            fitted = _row_times(zz, i, u)
            step[i] += weight * (cross[i] - fitted)
            residual += u[i] * (fitted - 2 * cross[i])
            for j in range(i + 1):
                factor[i, j] += weight * zz[i, j]
        scatter = max(weight * residual, 0.0) / 2
        factor[last, last] += scatter
        _cholesky(factor, size)
        if iteration:
            step[last] += scatter - (count - weight * _trace(factor, zz)) / 2

        _solve_lower(factor, step, size)
        gain = 0.0
        for i in range(size):
            gain += step[i] ** 2
        if iteration and gain < 1e-2:
            break
        _solve_upper(factor, step, size)
        reach = abs(step[last])
        for k in range(nodes if iteration else 0):
            reach = max(reach, _row_times(g, k, step) / 3)
        for i in range(size):
            u[i] += step[i] / max(reach, 1.0) if iteration or i < last else 0.0
    return 1 / factor[last, last]


@_inline
def _trace(factor: Floats, zz: Floats) -> float:
    """tr(A⁻¹ zz), where A = LL'. Writes L⁻¹, transposed, above the diagonal of `factor`."""
    total = 0.0
    for i in range(len(zz)):
        for j in range(i):
            entry = -factor[i, j] / factor[j, j]
            for k in range(j + 1, i):
                entry -= factor[i, k] * factor[j, k]
            factor[j, i] = entry / factor[i, i]
        total += zz[i, i] / factor[i, i] ** 2
        for j in range(i):
            total += 2 * factor[j, i] * zz[i, j] / factor[i, i]
            for k in range(i):
                total += factor[j, i] * zz[j, k] * factor[k, i]
    return total


@_inline
def _row_times(matrix: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for i in range(matrix.shape[1]):
        total += matrix[row, i] * vector[i]
    return total


@_inline
def _cholesky(matrix: Floats, size: int) -> float:
    """Factor the leading block's lower triangle in place, and return the factor's determinant."""
    determinant = 1.0
    for i in range(size):
        for j in range(i + 1):
            entry = matrix[i, j]
            for k in range(j):
                entry -= matrix[i, k] * matrix[j, k]
            # The floor is for rounding, when one direction is far steeper than the others.
            matrix[i, j] = entry / matrix[j, j] if j < i else sqrt(max(entry, 1e-14 * matrix[i, i]))
        determinant *= matrix[i, i]
    return determinant


@_inline
def _solve_lower(factor: Floats, vector: Floats, size: int) -> None:
    for i in range(size):
        for k in range(i):
            vector[i] -= factor[i, k] * vector[k]
        vector[i] /= factor[i, i]


@_inline
def _solve_upper(factor: Floats, vector: Floats, size: int) -> None:
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            vector[i] -= factor[k, i] * vector[k]
        vector[i] /= factor[i, i]
