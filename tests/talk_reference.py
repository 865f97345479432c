"""The talk's models in plain SciPy, and what other programs made of them."""

import numpy as np
from scipy import integrate, interpolate, stats

from workbench import named_model

# JM 1.5-2 on PBC, with x in the hazard only and a Weibull baseline: (estimate, standard error).
JM_CURRENT_VALUE = {"association[current_value]": (1.240, 0.093)}
JM_VALUE_SLOPE = {
    "association[current_value]": (1.041, 0.121),
    "association[current_slope]": (2.80, 0.98),
}
JM_LOG_LIKELIHOOD = -1919.2
# Subject 2 under the current-value model. (landmark, horizon): (survival, lower, upper).
JM_SUBJECT_2 = {
    (2, 5): (0.930, 0.794, 0.985),
    (5, 6): (0.947, 0.887, 0.980),
    (5, 8): (0.805, 0.560, 0.936),
}
JM_AUC, JM_BRIER = 0.83, 0.109  # From year 5 to 8, in sample.
# JMH 1.0.4 on PBC: the `correlated` model with a Cox baseline.
JMH_CORRELATED = {
    "association[intercept]": (1.05, 0.15),
    "association[slope]": (8.8, 1.7),
    "association[log_variance]": (-0.14, 0.23),
}


def spline_model(name="current-value", **changes):
    settings = {"marker_formula": "ns(time, 3) * x", "random_formula": "ns(time, 3)"}
    return named_model(name, **settings | {"hazard_formula": "x", "baseline": "spline"} | changes)


class Subject:
    """One subject's densities given their effects, from values named as in a fit."""

    def __init__(self, design, values, position):
        self.design, self.values, self.position = design, values, position
        self.row = design.cohort.subjects.iloc[position]

    def path(self, b):
        """m(t), a line or the natural spline whose coefficients are its rises between knots."""
        get, x = lambda name: self.values.get(name, 0.0), self.row["x"]
        level = get("marker[Intercept]") + get("marker[x]") * x + b[0]
        if len(b) < 3:
            slope = get("marker[time]") + get("marker[time:x]") * x + sum(b[1:])
            return interpolate.CubicSpline([0, 1], [level, level + slope])
        terms = [f"marker[ns(time, 3)[{k}]" for k in (1, 2, 3)]
        rises = np.array([get(f"{term}]") + get(f"{term}:x]") * x for term in terms]) + b[1:]
        knots = self.design.random_encoder.spec.transform_state["ns(time, 3)"]["knots"]
        inside = interpolate.CubicSpline(knots, level + np.cumsum([0, *rises]), bc_type="natural")
        end = knots[-1]
        inside.extend([[0], [0], [inside(end, 1)], [inside(end)]], [end + 100])
        return inside

    def log_hazard(self, b, log_variance):
        values, path = self.values, self.path(b)
        area, x = path.antiderivative(), self.row["x"] * self.design.model.modified_effects
        spline = [values.get(f"baseline[{k}]", 0.0) for k in range(1, 10)]
        end, shape = self.design.last_followup, values.get("weibull_shape", 1.0)
        baseline = interpolate.BSpline(np.linspace(-end / 2, 1.5 * end, 13), spline, 3)

        def at(t):
            features = {
                "intercept": b[0] + x * values.get("marker[x]", 0),
                "slope": b[-1] + x * values.get("marker[time:x]", 0),
                "log_variance": log_variance,
                "current_value": path(t),
                "current_slope": path(t, 1),
                "area": area(t) - area(0),
            }
            risk = sum(values.get(f"association[{name}]", 0) * f for name, f in features.items())
            risk += values["hazard[Intercept]"] + values.get("hazard[x]", 0) * self.row["x"]
            return np.log(shape) + (shape - 1) * np.log(t) + baseline(min(t, end)) + risk

        return at

    def cumulative_hazard(self, b, log_variance, start, end):
        log_hazard = self.log_hazard(b, log_variance)
        return integrate.quad(lambda t: np.exp(log_hazard(t)), start, end, epsrel=1e-6)[0]

    def log_likelihood(self, b, log_variance):
        cohort, followup = self.design.cohort, self.row["followup"]
        own = cohort.visit_subject == self.position
        mean = self.path(b)(cohort.time[own])
        total = stats.norm.logpdf(cohort.marker[own], mean, np.exp(log_variance / 2)).sum()
        if self.design.model.has_survival:
            total += self.row["event"] * self.log_hazard(b, log_variance)(followup)
            total -= self.cumulative_hazard(b, log_variance, 0, followup)
        return total

    def population(self):
        """The distribution of `design.effects`."""
        names, values = self.design.effects, self.values
        sds = np.sqrt([values[f"{name}_variance"] for name in names])
        upper = np.array([[values.get(f"correlation[{a},{b}]", 0) for b in names] for a in names])
        mean = [values["log_variance_mean"] if name == "log_variance" else 0 for name in names]
        return stats.multivariate_normal(
            mean, (upper + upper.T + np.eye(len(sds))) * np.outer(sds, sds)
        )


def plausible_values(design, **changes):
    """Values of PBC's sizes for every parameter of any model."""
    by_kind = {"marker": 0.15, "correlation": 0.25, "hazard": 0.1, "association": 0.5}
    values = {name: by_kind.get(name.partition("[")[0], 0.3) for name in design.parameter_names}
    values |= {f"baseline[{k}]": 0.4 * np.cos(k) for k in range(1, 10)}
    values |= {
        "intercept_variance": 1.0,
        "slope_variance": 0.04,
        "log_variance_mean": -2.0,
        "weibull_shape": 1.3,
        "hazard[Intercept]": -3.5,
        "association[current_value]": 1.2,
        "association[area]": 0.1,
    }
    return {name: (values | changes)[name] for name in design.parameter_names}
