"""How far each reading lies from what the joint model expects of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from workbench.arrays import Floats
from workbench.data.lines import subject_lines
from workbench.fitting.result import Fit

OUTLIER_LEVEL = 0.001


def standardised_residuals(fit: Fit, draws: int = 10) -> Floats:
    """(reading - trajectory) ÷ the subject's SD, at a few posterior draws: (draws, visits).

    Under the model, those of one draw are independent standard normals. At posterior means they
    would not be, since each subject's line has been drawn towards their readings.
    """
    parameters, (trajectories, log_variances) = fit.joint_draws(draws)
    subject = fit.cohort.visit_subject
    each_draw = zip(parameters.marker, trajectories, np.exp(log_variances / 2), strict=True)
    return np.array(
        [_errors(fit, beta, effects) / sds[subject] for beta, effects, sds in each_draw]
    )


def outlying_readings(fit: Fit, level: float = OUTLIER_LEVEL) -> pd.DataFrame:
    """Readings that the subject's other readings make less likely than `level`, rarest first.

    A wild reading inflates its subject's variance and so hides among ordinary residuals. Here it is
    left out of both the line and the variance. With the fitted spread of log variances as an
    inverse-χ² prior, the deleted residual is Student's t, whose two tails give `probability`.
    The other columns are `id`, `time`, `marker` and `expected`.
    """
    cohort, parameters = fit.cohort, fit.mean_parameters()
    subject, errors = (
        cohort.visit_subject,
        cohort.marker - fit.design.marker_matrix @ parameters.marker[0],
    )
    if not fit.design.is_straight:  # The subject's line then takes up only what their curve left.
        errors = _errors(fit, parameters.marker[0], fit.joint_draws(20)[1].trajectory.mean(axis=0))
    lines = subject_lines(replace(cohort, visits=cohort.visits.assign(marker=errors)))
    time = cohort.time - lines.mean_time[subject]
    residual = errors - lines.mean_marker[subject] - lines.slope[subject] * time
    time_squares = np.where(lines.time_squares > 0, lines.time_squares, np.inf)
    leverage = 1 / lines.visits[subject] + time**2 / time_squares[subject]
    unexplained = np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)

    # log V has variance ψ'(k) ≈ 1 / (k - 1/2) under an inverse-χ² on 2k degrees of freedom.
    k = 1 / max(parameters.effect_sds[0, -1] ** 2, 1e-4) + 0.5
    prior_squares = 2 * np.exp(parameters.log_variance_mean[0] + special.digamma(k))
    degrees = 2 * k + (lines.visits - 2 - (lines.time_squares > 0))[subject]
    others = np.maximum(lines.residual_squares[subject] - residual**2 / unexplained, 0)
    t_squared = residual**2 / unexplained * degrees / (prior_squares + others)
    readings = cohort.visits.assign(
        expected=cohort.marker - residual / unexplained,
        probability=special.fdtrc(1, degrees, t_squared),
    )
    return readings[readings["probability"] < level].sort_values("probability", ignore_index=True)


def _errors(fit: Fit, coefficients: Floats, effects: Floats) -> Floats:
    design, cohort = fit.design, fit.cohort
    own = (design.random_matrix * effects[cohort.visit_subject]).sum(axis=1)
    return cohort.marker - design.marker_matrix @ coefficients - own
