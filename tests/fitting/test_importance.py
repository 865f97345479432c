"""Importance sampling of the subjects' effects, against the other engine and brute force."""

import numpy as np
import pytest
from reference import integrate_subject
from scipy import special
from talk_reference import plausible_values, spline_model

import workbench as wb
from workbench.fitting import integrated
from workbench.fitting.importance import integrate_subjects
from workbench.model.design import Design
from workbench.model.equations import conditional_log_likelihood
from workbench.model.parameters import Parameters
from workbench.simulation.from_model import population_effects

PBC = wb.pbc()


def integrals(model, cohort=PBC, draws=40, **changes):
    """With one set of values, repeated."""
    design = Design.learn(model, PBC).for_cohort(cohort)
    values = plausible_values(design, **changes)
    parameters = Parameters.from_named(values, design).take(np.zeros(draws, int))
    found = integrate_subjects(design, parameters, np.random.default_rng(0))
    mean = special.logsumexp(found.log_likelihood, axis=0, b=1 / draws)
    return design, values, parameters, found, mean


@pytest.mark.parametrize("name", ["I", "VII", "marker-only", "correlated", "shared"])
def test_it_agrees_with_the_integrated_engine(name):
    design, _, parameters, found, mean = integrals(wb.named_model(name, covariates=["x"]))
    exact = integrated.log_likelihood(design, parameters.take(slice(1)))[0]
    assert mean == pytest.approx(exact, abs=0.03)
    assert found.log_likelihood.sum(axis=1).std() < 1  # The subjects' errors cancel.
    assert found.ess.mean(axis=0).min() > 16


def test_it_agrees_with_scipy_under_a_large_frailty():
    cohort = PBC.keep_subjects(np.isin(np.arange(312), [0, 1, 9]), "Two deaths and a survivor")
    model, frailty = wb.named_model("correlated", covariates=["x"]), {"association[slope]": 25.0}
    _, values, _, found, mean = integrals(model, cohort, 3000, **frailty)
    effects = np.dstack(found.effects)
    for i in range(3):
        log_likelihood, centre, spread = integrate_subject(values, cohort, i)
        assert mean[i] == pytest.approx(log_likelihood, abs=0.02)
        assert (effects[:, i].mean(axis=0) - centre) / spread == pytest.approx(0, abs=0.08)
        assert effects[:, i].std(axis=0) == pytest.approx(spread, rel=0.08)


@pytest.mark.parametrize(
    "model", [wb.MODELS["current-value"], spline_model("value-slope").with_own_variance()]
)
def test_it_agrees_with_brute_force_where_the_hazard_follows_the_trajectory(model):
    cohort = PBC.keep_subjects(np.arange(312) < 4, "Four")
    cohort = cohort.keep_visits((cohort.time < 0.6) & (cohort.visit_subject != 2), "Early")
    design, _, parameters, found, mean = integrals(model, cohort, 2000)
    many = parameters.take(np.zeros(200_000, int))
    effects = population_effects(design, many, np.random.default_rng(1))
    log_weights = conditional_log_likelihood(design, many, effects)
    assert mean == pytest.approx(special.logsumexp(log_weights, axis=0, b=1 / 200_000), abs=0.05)
    centre = np.einsum("ds,dse->se", special.softmax(log_weights, axis=0), effects.trajectory)
    drawn = found.effects.trajectory
    assert (drawn.mean(axis=0) - centre) / drawn.std(axis=0) == pytest.approx(0, abs=0.12)
