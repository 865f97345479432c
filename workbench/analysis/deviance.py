"""Draws of the conditional deviance, with most of their Monte Carlo noise taken out.

The deviance varies between draws by about √(2 pD), so a plain average of a thousand draws blurs the
very differences in DIC that the paper's rule of thumb is about. A control variate cancels the part
of the noise that comes from drawing the subjects' effects, and leaves the expectation as it is.
"""

import numpy as np

from workbench.arrays import Floats
from workbench.model.design import Design
from workbench.model.equations import conditional_log_likelihood
from workbench.model.parameters import Effects, Parameters

_STEP = 1e-6


def deviance_draws(design: Design, parameters: Parameters, effects: Effects) -> Floats:
    """One value for each of an even number of posterior draws, whose mean estimates D̄."""
    log_likelihood = conditional_log_likelihood(design, parameters, effects).sum(axis=1)
    control = _stein_control(design, parameters, effects, log_likelihood)
    return -2 * (log_likelihood - np.polyfit(control, log_likelihood, 1)[0] * control)


def _stein_control(
    design: Design, parameters: Parameters, effects: Effects, log_likelihood: Floats
) -> Floats:
    """φ · ∇ log p(u | data) + div φ, which has mean zero for any field φ (Stein's identity).

    Here u is the effects, standardised so that their prior is N(0, I). If a subject's posterior is
    N(m, C), then φ = (I - C)(u - m)/2 - Cm makes it equal the log likelihood less its mean.
    """
    count, trajectory_count = len(design.effects), len(design.trajectory_effects)
    root = np.linalg.cholesky(parameters.covariance[:, :count, :count]).swapaxes(1, 2)
    log_variance = effects.log_variance - parameters.log_variance_mean[:, None]
    u = np.dstack([effects.trajectory, log_variance])[..., :count] @ np.linalg.inv(root)

    # Each half of the draws takes m and C from the other: its own would bias the mean.
    halves = u.reshape(2, -1, *u.shape[1:]).swapaxes(1, 2)
    mean = halves.mean(axis=2, keepdims=True)[::-1]
    others = halves[::-1] - mean
    covariance = others.swapaxes(2, 3) @ others / others.shape[2]
    half_deviation = (halves - mean) / 2
    field = (half_deviation - (half_deviation + mean) @ covariance).swapaxes(1, 2).reshape(u.shape)
    divergence = (count - np.trace(covariance, axis1=2, axis2=3)).sum(axis=1) / 2

    move = _STEP * field @ root
    moved = Effects(
        effects.trajectory + move[..., :trajectory_count],
        effects.log_variance + move[..., trajectory_count:].sum(axis=2),
    )
    rise = conditional_log_likelihood(design, parameters, moved).sum(axis=1) - log_likelihood
    return rise / _STEP - np.einsum("dsk,dsk->d", field, u) + np.repeat(divergence, len(u) // 2)
