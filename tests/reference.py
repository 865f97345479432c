"""What the engines are tested against: other programs' results, and plain SciPy integration."""

import numpy as np
from scipy import integrate, optimize, stats

# Model VII on PBC with the paper's priors: posterior (mean, SD) from 24,000 NUTS draws.
# A JAGS 4.3.2 run of the paper's appendix model agreed within about two Monte Carlo errors.
PBC_MODEL_VII = {
    "marker[Intercept]": (0.575, 0.085),
    "marker[time]": (0.174, 0.014),
    "marker[x]": (-0.136, 0.119),
    "intercept_variance": (1.064, 0.089),
    "slope_variance": (0.034, 0.005),
    "log_variance_mean": (-2.450, 0.071),
    "log_variance_variance": (0.727, 0.104),
    "weibull_shape": (1.849, 0.154),
    "hazard[Intercept]": (-4.490, 0.601),
    "hazard[x]": (-0.139, 0.241),
    "association[intercept]": (1.236, 0.122),
    "association[slope]": (5.647, 0.867),
    "association[log_variance]": (-0.016, 0.173),
}


def subject_log_joint(values, cohort, subject, modified=False):
    """log p(readings, outcome, I, S, log V) from equations 1, 2 and 4 of the paper.

    Returns a function of an (n, 3) array of effects. `values` are named as in a fit.
    """
    row = cohort.subjects.iloc[subject]
    visits = cohort.visits[cohort.visits["id"] == row.name]
    t, y, x = visits["time"].to_numpy(), visits["marker"].to_numpy(), row["x"]
    get = lambda name: values.get(name, 0.0)  # noqa: E731
    names = ("intercept", "slope", "log_variance")
    sds = np.sqrt([values[f"{name}_variance"] for name in names])
    correlations = np.array([[get(f"correlation[{a},{b}]") for b in names] for a in names])
    covariance = (correlations + correlations.T + np.eye(3)) * np.outer(sds, sds)
    population = stats.multivariate_normal([0, 0, values["log_variance_mean"]], covariance)
    x_level, x_trend = get("marker[x]") * x, get("marker[time:x]") * x

    def log_joint(effects):
        intercept, slope, log_variance = np.atleast_2d(effects).T
        level = get("marker[Intercept]") + x_level + intercept
        trend = get("marker[time]") + x_trend + slope
        path = level[:, None] + trend[:, None] * t
        readings = stats.norm.logpdf(y, path, np.exp(log_variance / 2)[:, None]).sum(axis=1)
        risk = (
            get("hazard[Intercept]")
            + get("hazard[x]") * x
            + get("association[intercept]") * (intercept + modified * x_level)
            + get("association[slope]") * (slope + modified * x_trend)
            + get("association[log_variance]") * log_variance
        )
        shape = values.get("weibull_shape", 1.0)
        density = stats.weibull_min.logpdf if row["event"] else stats.weibull_min.logsf
        outcome = density(row["followup"], shape, scale=np.exp(-risk / shape))
        return population.logpdf(effects) + readings + outcome

    return log_joint


def integrate_subject(values, cohort, subject, modified=False):
    """The subject's log marginal likelihood, and the posterior mean and SD of (I, S, log V)."""
    log_joint = subject_log_joint(values, cohort, subject, modified)
    start = [0, 0, values["log_variance_mean"]]
    peak = optimize.minimize(lambda effects: -log_joint(effects).item(), start)
    axes = np.linalg.cholesky(peak.hess_inv)

    def integrand(points):
        # sinh spreads the points out into the tails.
        effects = peak.x + 1.5 * np.sinh(points) @ axes.T
        mass = np.exp(log_joint(effects) + peak.fun) * np.prod(1.5 * np.cosh(points), axis=1)
        return mass[:, None] * np.column_stack([np.ones(len(points)), effects, effects**2])

    with np.errstate(all="ignore"):
        result = integrate.cubature(integrand, [-3.2] * 3, [3.2] * 3, rtol=1e-3, atol=2e-2)
    assert result.status == "converged"
    mass, mean, square = np.split(result.estimate, [1, 4])
    log_likelihood = np.log(mass.item() * np.linalg.det(axes)) - peak.fun
    return log_likelihood, mean / mass, np.sqrt(square / mass - (mean / mass) ** 2)
