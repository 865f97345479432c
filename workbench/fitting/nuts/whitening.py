"""The subjects' effects, written so that the sampler sees independent standard normals.

Given V_i and the readings, b_i is Gaussian. It is written as that Gaussian's mean plus its
Cholesky factor times a standard normal, and the readings then enter with b_i integrated out.
This is only a change of variables, so the posterior is that of the plain model. But it suits
subjects with one reading and with fifty alike, where neither textbook form does.

With few readings, the outcome says as much about b_i as they do, and the noise is adjusted for it.
"""

from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

type Tensor = Any


def standard_log_variance(data: dict[str, Tensor], mean: Tensor, sd: Tensor) -> Tensor:
    """(log V_i - μ_V) / σ_V, whitened as if the residuals measured it with normal error."""
    noise = pm.Normal("whitened_log_variance", shape=data["visits"].shape)
    precision = 1 + sd**2 * data["own_information"]
    pull = sd * data["own_information"] * (data["own_log_variance"] - mean)
    standard = pull / precision + noise / pt.sqrt(precision)
    pm.Potential("log_variance_prior", pt.sum(noise**2 - standard**2 - pt.log(precision)) / 2)
    return standard


class GivenReadings(NamedTuple):
    """b = `loadings` @ (`known`, L⁻ᵀ(`shift` + noise)), where L is the `factor`."""

    loadings: Tensor
    known: list[Tensor]
    factor: list[list[Tensor]]
    shift: list[Tensor]

    def effects(self, noise: list[Tensor] | None = None) -> Tensor:
        """(effects, subjects). Without noise, their mean."""
        shifted = self.shift if noise is None else list(map(add, self.shift, noise))
        return self.loadings @ pt.stack([*self.known, *_solve_upper(self.factor, shifted)])

    def per_noise(self, weights: Tensor) -> list[Tensor]:
        """How `weights` · b changes with each row of the noise."""
        loads = (weights @ self.loadings)[len(self.known) :]
        return _solve_lower(self.factor, [loads[i] for i in range(len(self.shift))])


def given_readings(
    data: dict[str, Tensor],
    marker: Tensor,
    log_variance: Tensor,
    loadings: Tensor,
    known: list[Tensor],
    count: int,
) -> GivenReadings:
    """`count` effects b = `loadings` @ e, where e is standard normal and starts with `known`.

    Also adds log p(readings | V, known) to the model.
    """
    size = len(known) + count
    weights = pt.concatenate([data["least_squares"] - marker, [1.0]])
    squares = data["uu"] @ pt.outer(weights, weights).ravel()
    cross = loadings.T @ (data["zu"] @ weights).reshape((count, -1))
    pairs = loadings.T[:, None, :, None] * loadings.T[None, :, None, :]
    gram = pairs.reshape((size**2, count**2)) @ data["zz"]
    linear = [cross[i] for i in range(len(known), size)]
    for value in known:
        squares += value * (value * gram[0] - 2 * cross[0])
        linear = [term - value * gram[(i + 1) * size] for i, term in enumerate(linear)]

    weight = pt.exp(-log_variance)
    free = range(len(known), size)
    factor = _cholesky([[float(i == j) + weight * gram[i * size + j] for j in free] for i in free])
    solved = _solve_lower(factor, [weight * term for term in linear])
    deviance = data["visits"] * (np.log(2 * np.pi) + log_variance) + weight * squares
    deviance += 2 * pt.log(pt.mul(*(factor[i][i] for i in range(count))))
    pm.Potential("readings", -pt.sum(deviance - sum(term**2 for term in solved)) / 2)
    return GivenReadings(loadings, known, factor, solved)


def effect_noise(data: dict[str, Tensor], count: int) -> list[Tensor]:
    return [pm.Normal(f"whitened_effect_{i}", shape=data["visits"].shape) for i in range(count)]


def given_outcome(
    noise: list[Tensor], centre: Tensor, pull: list[Tensor], event: Tensor
) -> tuple[list[Tensor], Tensor]:
    """The noise, moved and narrowed as the outcome would; and the frailty, `pull` · noise.

    The log cumulative hazard is `centre` + frailty, and the frailty's variance is s² = |pull|².
    Given the outcome, its mode is δs² - w and its SD about s / √(1 + w), where
    w e^w = s² exp(centre + δs²). Lambert's w is approximated as by Winitzki (2003).
    """
    variance, along = sum(entry**2 for entry in pull), sum(map(mul, pull, noise))
    positive = variance + 1e-12
    rough = pt.softplus(pt.log(positive) + centre + event * variance)
    w = rough * (1 - pt.log1p(rough) / (2 + rough))
    move = event - w / positive * (1 + along / (1 + w + pt.sqrt(1 + w)))
    change = move * (2 * along + move * variance) + pt.log1p(w)
    pm.Potential("moved_noise", -pt.sum(change) / 2)
    moved = [entry + move * each for entry, each in zip(noise, pull, strict=True)]
    return moved, along + move * variance


# Small matrices are unrolled into lists of vectors over subjects, which compile to plain loops.


def _cholesky(matrix: list[list[Tensor]]) -> list[list[Tensor]]:
    factor: list[list[Tensor]] = []
    for i, entries in enumerate(matrix):
        row = _solve_lower(factor, entries[:i])
        factor.append([*row, pt.sqrt(entries[i] - sum(entry**2 for entry in row))])
    return factor


def _solve_lower(factor: list[list[Tensor]], vector: list[Tensor]) -> list[Tensor]:
    solution: list[Tensor] = []
    for i, entry in enumerate(vector):
        solution.append((entry - sum(factor[i][k] * solution[k] for k in range(i))) / factor[i][i])
    return solution


def _solve_upper(factor: list[list[Tensor]], vector: list[Tensor]) -> list[Tensor]:
    """Solve with the transpose of the lower-triangular `factor`."""
    solution: dict[int, Tensor] = {}
    for i in reversed(range(len(vector))):
        solution[i] = (vector[i] - sum(factor[k][i] * solution[k] for k in solution)) / factor[i][i]
    return [solution[i] for i in range(len(vector))]
