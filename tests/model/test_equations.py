"""The equations, splines and formulas, against SciPy and their definitions."""

import numpy as np
import pandas as pd
import pytest
from talk_reference import Subject, plausible_values, spline_model

import workbench as wb
from workbench.model import equations, splines
from workbench.model.design import Design
from workbench.model.formulas import Encoder, formula_columns
from workbench.model.parameters import Parameters
from workbench.simulation.from_model import population_effects

PBC = wb.pbc()
MODELS = [
    *(wb.named_model(name, covariates=["x"]) for name in wb.MODELS),
    wb.named_model("VII", marker_formula="time * x", modified_effects=True),
    wb.named_model("shared", baseline="spline"),
    spline_model("value-slope").with_own_variance(),
    spline_model("area", baseline="weibull"),
]


def truth(model, **changes):
    design = Design.learn(model, PBC)
    values = plausible_values(design, **changes)
    parameters = Parameters.from_named(values, design)
    return (
        design,
        values,
        parameters,
        population_effects(design, parameters, np.random.default_rng(0)),
    )


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_the_conditional_likelihood_matches_scipy(model):
    design, values, parameters, effects = truth(model)
    found = equations.conditional_log_likelihood(design, parameters, effects)[0]
    for i in range(6):
        subject = Subject(design, values, i)
        expected = subject.log_likelihood(effects.trajectory[0, i], effects.log_variance[0, i])
        assert found[i] == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("shape", [0.4, 1.0, 4.0])
@pytest.mark.parametrize("start", [0.0, 1.5])
def test_the_cumulative_hazard_matches_scipy_at_any_weibull_shape(shape, start):
    design, values, parameters, effects = truth(wb.MODELS["current-value"], weibull_shape=shape)
    found = equations.cumulative_hazard(design, parameters, effects, [start, 4, 14], start)[0]
    assert (found[:, 0] == 0).all()
    for i in range(6):
        subject, b = Subject(design, values, i), effects.trajectory[0, i]
        expected = [subject.cumulative_hazard(b, 0, start, end) for end in (4, 14)]
        assert found[i, 1:] == pytest.approx(expected, rel=3e-3)


def test_a_natural_spline_keeps_its_knots_and_goes_straight_beyond_them():
    encoder = Encoder.learn("ns(years, 3)", pd.DataFrame({"time": np.arange(10.0)}), "years")
    assert encoder.names[1:] == ("ns(time, 3)[1]", "ns(time, 3)[2]", "ns(time, 3)[3]")
    basis = encoder(pd.DataFrame({"time": [0.0, 3, 6, 9, 19, 29]}))[:, 1:]
    assert basis[:4] == pytest.approx(np.tri(4, 3, -1))
    assert basis[5] - basis[4] == pytest.approx(basis[4] - basis[3])


def test_a_natural_spline_needs_enough_times_and_copes_with_ties():
    crowded = pd.DataFrame({"time": [0.0] * 20 + [1, 2, 3]})
    assert np.linalg.matrix_rank(Encoder.learn("ns(time, 3)", crowded, "time")(crowded)) == 4
    with pytest.raises(wb.InputError, match="needs 5 different values"):
        Encoder.learn("ns(time, 4)", crowded, "time")


def test_the_baseline_prior_is_the_second_difference_penalty():
    trend, bends = splines.baseline_shapes()
    second = np.diff(bends, 2, axis=0)
    assert second @ second.T == pytest.approx(np.eye(7))
    assert splines.baseline_basis(np.array([0, 5, 10, 20.0]), 10) @ trend == pytest.approx(
        [-0.5, 0, 0.5, 0.5]
    )


@pytest.mark.parametrize("term", ["poly(time, 2)", "bs(time, df=4)", "ns(time, 2)", "I(time**2)"])
def test_a_curve_is_never_taken_for_a_line(term):
    assert not Design.learn(wb.named_model("VII", marker_formula=term), PBC).is_straight


def test_columns_are_found_inside_functions():
    assert formula_columns("ns(time, 3) * C(site) + scale(`body mass`)") == ["body mass", "site"]


@pytest.mark.parametrize("formula", ["print(1)", "time.sum()", "I(time[0])"])
def test_a_formula_cannot_run_code(formula):
    with pytest.raises(wb.InputError, match="not allowed"):
        formula_columns(formula)
