"""The posterior's mode and curvature, from which the first proposal is made."""

import numpy as np

from workbench.arrays import Floats
from workbench.fitting.integrated.posterior import Posterior

_STEP_LENGTHS = np.array([2.0, 1.4, 1.0, 0.6, 0.3, 0.1, 0.02, 0.002])


def laplace_approximation(posterior: Posterior) -> tuple[Floats, Floats]:
    """The mode, and a matrix whose columns are one-SD steps in independent directions."""
    mode, axes = _climb(posterior, posterior.coordinates.start())
    for _ in range(4):
        gradient, curvature = _local_quadratic(posterior, mode, axes)
        if not np.isfinite(curvature).all():
            axes = axes / 3
            continue
        bends, directions = np.linalg.eigh(curvature)
        bends = np.maximum(np.abs(bends), 0.1)
        whitening = directions / np.sqrt(bends)
        axes, gradient = axes @ whitening, gradient @ whitening
        mode = _line_search(posterior, mode, axes @ gradient)
        if gradient @ gradient < 1 and bends.min() > 0.1 and bends.max() < 10:
            break
    return mode, axes


def _climb(posterior: Posterior, point: Floats) -> tuple[Floats, Floats]:
    """Berndt-Hall-Hall-Hausman steps: the subjects' scores give gradient and curvature at once."""
    size, spacing = len(point), 1e-4
    axes = 0.1 * np.eye(size)
    for _ in range(60):
        likelihoods, log_prior = posterior.in_parts(point + spacing * np.eye(size + 1, size, -1))
        scores = (likelihoods[1:] - likelihoods[0]) / spacing
        gradient = scores.sum(axis=1) + (log_prior[1:] - log_prior[0]) / spacing
        scores -= scores.mean(axis=1, keepdims=True)
        if not np.isfinite(gradient).all():
            break
        bends, directions = np.linalg.eigh(scores @ scores.T)
        axes = directions / np.sqrt(np.abs(bends) + 2)
        step = axes @ (gradient @ axes)
        previous, point = point, _line_search(posterior, point, step / max(np.abs(step).max(), 1))
        if gradient @ (point - previous) < 0.5:
            break
    return point, axes


def _local_quadratic(posterior: Posterior, point: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """Gradient and negative Hessian along `axes`, by central differences."""
    size, spacing = len(point), 0.5
    rows, columns = np.triu_indices(size, 1)
    steps = spacing * np.vstack([axes.T, axes.T[rows] + axes.T[columns]])
    density = posterior(np.vstack([point, point + steps, point - steps]))
    forward, backward = np.split(density[1:] - density[0], 2)
    bend = -(forward + backward) / spacing**2
    curvature = np.diag(bend[:size])
    curvature[rows, columns] = curvature[columns, rows] = (
        bend[size:] - bend[rows] - bend[columns]
    ) / 2
    return (forward - backward)[:size] / (2 * spacing), curvature


def _line_search(posterior: Posterior, point: Floats, step: Floats) -> Floats:
    candidates = np.vstack([point, point + _STEP_LENGTHS[:, None] * step])
    return candidates[posterior(candidates).argmax()]
