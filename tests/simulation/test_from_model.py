"""Simulating from the talk's models."""

import numpy as np
import pytest
from scipy import stats
from talk_reference import Subject, plausible_values, spline_model

import workbench as wb
from workbench.model.design import Design


@pytest.mark.parametrize(
    "model",
    [wb.MODELS["correlated"], wb.MODELS["area"], spline_model("value-slope").with_own_variance()],
)
def test_effects_readings_and_events_follow_the_model(model):
    values = plausible_values(Design.learn(model, wb.pbc()), **{"hazard[Intercept]": -2.0})
    design, _, effects = wb.simulate_model(model, values, subjects=400)
    cohort, b, log_variance = design.cohort, effects.trajectory[0], effects.log_variance[0]
    people = [Subject(design, values, i) for i in range(len(cohort))]
    assert (cohort.time <= cohort.followup[cohort.visit_subject]).all()

    drawn = np.column_stack([b, log_variance])[:, : len(design.effects)]
    population = people[0].population()
    white = np.linalg.solve(np.linalg.cholesky(population.cov), (drawn - population.mean).T)
    assert white @ white.T / len(cohort) == pytest.approx(np.eye(len(white)), abs=0.22)

    paths = [person.path(own) for person, own in zip(people, b, strict=True)]
    means = [paths[i](time) for i, time in zip(cohort.visit_subject, cohort.time, strict=True)]
    errors = (cohort.marker - means) / np.exp(log_variance / 2)[cohort.visit_subject]
    assert stats.kstest(errors, "norm").pvalue > 0.001

    # Each cumulative hazard is a unit exponential, censored. What remains of it is another.
    exposure = list(
        map(Subject.cumulative_hazard, people, b, log_variance, [0] * 400, cohort.followup)
    )
    remaining = ~cohort.event * np.random.default_rng(0).exponential(size=400)
    assert 100 < cohort.events < 380
    assert stats.kstest(exposure + remaining, "expon").pvalue > 0.001


def test_a_missing_value_is_named():
    with pytest.raises(wb.InputError, match=r"association\[area\]"):
        wb.simulate_model("area", {"marker[Intercept]": 0})
