"""The integrated engine's density and subject effects against SciPy integration."""

from dataclasses import replace

import numpy as np
import pytest
from reference import integrate_subject
from scipy import integrate, stats

import workbench as wb
from workbench.fitting import integrated
from workbench.fitting.integrated.coordinates import Coordinates
from workbench.model.design import Design
from workbench.model.parameters import Parameters
from workbench.model.priors import HAZARD_SD, PRIORS

LARGE_FRAILTY = {
    "weibull_shape": 5.0,
    "hazard[Intercept]": -9.0,
    "association[slope]": 10.0,
    "association[log_variance]": 2.5,
}
CORRELATIONS = {
    "correlation[intercept,slope]": 0.5,
    "correlation[intercept,log_variance]": 0.4,
    "correlation[slope,log_variance]": 0.6,
}
CASES = {
    "paper": ("paper-b", "VII", {}),
    "large frailty": ("paper-b", "VII", LARGE_FRAILTY),
    "correlated": ("paper-b", "correlated", CORRELATIONS),
    "modified effects": ("ohts", "VII", {}),
}


def varied_subjects(cohort):
    """With and without the event, one of the fewest visits and one of the most."""
    order = np.argsort(cohort.visit_counts, kind="stable")
    return [order[cohort.event[order] == event][end] for event in (0, 1) for end in (0, -1)]


@pytest.mark.parametrize("case", CASES)
def test_likelihood_and_effects_match_scipy(case):
    scenario, model, changes = CASES[case]
    simulation = wb.simulate(scenario, 1, subjects=64)
    cohort, values = simulation.cohort, simulation.truth | changes
    design = Design.learn(simulation.scenario.model(model), cohort)
    draws = 4000
    repeated = {name: np.full(draws, value) for name, value in values.items()}
    parameters = Parameters.from_named(repeated, design)

    likelihoods = integrated.log_likelihood(design, parameters.take(slice(1)))[0]
    effects = np.dstack(integrated.draw_effects(design, parameters, np.random.default_rng(0)))

    for subject in varied_subjects(cohort):
        expected, mean, sd = integrate_subject(
            values, cohort, subject, design.model.modified_effects
        )
        assert likelihoods[subject] == pytest.approx(expected, abs=3e-3)
        assert np.all(np.abs(effects[:, subject].mean(axis=0) - mean) < 4 * sd / np.sqrt(draws))
        assert effects[:, subject].std(axis=0) == pytest.approx(sd, rel=0.06)


@pytest.mark.parametrize("frailty_sd", [0.0, 0.3, 3.0, 30.0])
def test_survival_factor_holds_inside_and_beyond_the_table(frailty_sd):
    """Without readings, a subject's likelihood is the survival factor itself."""
    cohort = wb.simulate("lesson", 0, subjects=40).cohort
    model = wb.named_model("IV")
    bare = cohort.keep_visits(np.zeros(len(cohort.visits), bool), "no readings")
    bare = replace(bare, subjects=bare.subjects.assign(followup=1.0))
    design = Design.learn(model, cohort).for_cohort(bare)
    means = np.array([-18, -9, -2.3, 0.1, 1.7, 3, 7]) * (1 + frailty_sd)
    values = dict.fromkeys(design.parameter_names, np.ones(len(means)))
    values |= {"hazard[Intercept]": means, "association[intercept]": frailty_sd + 0 * means}
    likelihoods = integrated.log_likelihood(design, Parameters.from_named(values, design))

    for event in (0, 1):
        for mean, found in zip(means, likelihoods[:, np.argmax(bare.event == event)], strict=True):
            z = np.linspace(-25, 25, 200_001)
            x = np.minimum(mean + frailty_sd * z, 500)
            terms = stats.norm.logpdf(z) + event * x - np.exp(x)
            expected = terms.max() + np.log(integrate.trapezoid(np.exp(terms - terms.max()), z))
            assert found == pytest.approx(expected, abs=2e-3, rel=2e-4)


@pytest.mark.parametrize("name", ["I", "II"])
def test_common_variance_models_are_a_normal_and_a_weibull(name):
    simulation = wb.simulate("lesson", 2, subjects=20)
    cohort, values = simulation.cohort, simulation.truth | {"residual_variance": 4.0}
    design = Design.learn(simulation.scenario.model(name), cohort)
    found = integrated.log_likelihood(design, Parameters.from_named(values, design))[0]

    for subject, (followup, event, x) in enumerate(cohort.subjects.itertuples(index=False)):
        t, y = (column[cohort.visit_subject == subject] for column in (cohort.time, cohort.marker))
        covariance = 5 + (name == "II") * 0.25 * np.outer(t, t) + 4 * np.eye(len(t))
        readings = stats.multivariate_normal.logpdf(y, 24 - 0.5 * t + x, covariance)
        weibull = stats.weibull_min(2, scale=np.exp(-(values["hazard[Intercept]"] + 0.5 * x) / 2))
        outcome = weibull.logpdf(followup) if event else weibull.logsf(followup)
        assert found[subject] == pytest.approx(readings + outcome, abs=1e-3)


def scipy_log_prior(values, priors, design):
    """The prior density of the named parameters, as docs/methods.md states it."""
    v, scales, cohort = values, design.scales, design.cohort
    effects = ("intercept", "slope", "log_variance")
    variances = np.array([v[f"{effect}_variance"] for effect in effects])
    gammas = np.array([v[f"association[{effect}]"] for effect in effects])
    shape, mu = v["weibull_shape"], v["log_variance_mean"]
    a, b, c = (v[name] for name in CORRELATIONS)
    total = np.log(np.linalg.det([[1, a, b], [a, 1, c], [b, c, 1]]))
    betas = np.array([v["marker[time]"], v["marker[x]"]])
    if priors != "default":
        hazard = [v["hazard[Intercept]"], v["hazard[x]"], *gammas]
        return (
            total
            + stats.norm.logpdf([v["marker[Intercept]"], *betas, mu], 0, 1000**0.5).sum()
            + stats.norm.logpdf(
                hazard, 0, 1000**0.5 * (shape if priors == "paper-aft" else 1)
            ).sum()
            + stats.invgamma.logpdf(variances, 0.01, scale=0.01).sum()
            + stats.gamma.logpdf(shape, 1)
        )
    s, x = cohort.marker.std(), cohort.subjects["x"].to_numpy()
    columns = np.array([cohort.time, x[cohort.visit_subject]])
    sizes = np.array([s, s / np.sqrt(np.mean(cohort.time**2)), 1])
    level = v["marker[Intercept]"] + betas @ columns.mean(axis=1)
    risk = v["hazard[Intercept]"] + v["hazard[x]"] * x.mean() + gammas[2] * mu
    units = np.sqrt(variances + (sizes * [0.02, 0.02, 1]) ** 2)
    return (
        total
        + stats.norm.logpdf(level, cohort.marker.mean(), 5 * s)
        + stats.norm.logpdf(betas, 0, 5 * s / columns.std(axis=1)).sum()
        + (stats.halfnorm.logpdf(variances**0.5, scale=sizes) - np.log(variances) / 2).sum()
        + stats.norm.logpdf(mu, np.log(s**2) - 1, 3)
        + stats.lognorm.logpdf(shape, 0.5)
        + stats.norm.logpdf(risk + shape * np.log(scales.followup_mean), 0, 5)
        + stats.norm.logpdf([v["hazard[x]"], *gammas], 0, HAZARD_SD / np.r_[x.std(), units]).sum()
    )


@pytest.mark.parametrize("priors", PRIORS)
def test_prior_in_the_samplers_coordinates_has_the_right_jacobian(priors):
    simulation = wb.simulate("lesson", 3, subjects=50)
    design = Design.learn(simulation.scenario.model("correlated"), simulation.cohort)
    coordinates = Coordinates(design, PRIORS[priors])
    size, rng, gaps = coordinates.size, np.random.default_rng(0), []
    for point in coordinates.start() + rng.normal(0, 0.2, (6, size)):
        steps = 1e-6 * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
        values, log_prior = coordinates(point + steps)
        table = np.array(list(values.values()))
        jacobian = (table[:, 1 : size + 1] - table[:, size + 1 :]) / 2e-6
        expected = scipy_log_prior(dict(zip(values, table[:, 0], strict=True)), priors, design)
        gaps.append(log_prior[0] - expected - np.linalg.slogdet(jacobian).logabsdet)
    assert np.ptp(gaps) < 1e-5
