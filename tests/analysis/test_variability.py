import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.analysis.two_step import line_effects
from workbench.analysis.variability import (
    fit_marker,
    log_variance_bias,
    reliability,
    variability,
    variances_differ,
)
from workbench.data.lines import subject_lines


def test_plain_measures_equal_pandas():
    cohort = wb.simulate("paper-b", 0).cohort
    cohort = cohort.keep_visits(cohort.visit_subject != 7, "One subject has no reading")
    readings = cohort.visits.groupby("id")["marker"]
    expected = {
        "sample": readings.std(),
        "cv": readings.std() / readings.mean(),
        "arv": readings.apply(lambda values: values.diff().abs().mean()),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(variability(cohort, name), values.reindex(cohort.subjects.index))
    mean = readings.mean()
    assert np.log(variability(cohort, "vim")).corr(np.log(mean)) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("estimator", ["cv", "vim"])
def test_ratios_undo_the_readers_logarithm(estimator):
    table = wb.simulate("lesson", 0, marker_intercept=100.0).cohort.to_frame()
    plain, logged = (wb.read_cohort(table, log_marker=log) for log in (False, True))
    np.testing.assert_allclose(variability(logged, estimator), variability(plain, estimator))


@pytest.mark.parametrize(("visits", "divisor"), [(3, "n-1"), (7, "n-1"), (7, "n-2")])
def test_theory_matches_simulation(visits, divisor):
    simulation = wb.simulate("lesson", 0, subjects=40_000, visit_times=range(visits))
    estimate = line_effects(simulation.uninterrupted, divisor=divisor)["log_variance"]
    truth = simulation.effects["log_variance"]
    assert (estimate - truth).mean() == pytest.approx(log_variance_bias(visits, divisor), abs=0.04)
    assert estimate.corr(truth) ** 2 == pytest.approx(reliability(visits, 0.5), abs=0.015)


def test_bayes_estimates_shrink_and_constraining_restores_the_spread():
    simulation = wb.simulate("variability-b", 0, subjects=600)
    marker_fit = fit_marker(simulation.cohort)
    names = ("residual", "empirical-bayes", "constrained-bayes")
    logs = pd.DataFrame(
        {n: 2 * np.log(variability(simulation.cohort, n, marker_fit=marker_fit)) for n in names}
    )
    errors = logs.sub(simulation.effects["log_variance"], axis=0).pow(2).mean()
    assert errors["empirical-bayes"] < errors["constrained-bayes"] < errors["residual"]
    spread = marker_fit.draws["log_variance_variance"].mean()
    assert logs["empirical-bayes"].var() < 0.8 * spread
    assert logs["constrained-bayes"].var() == pytest.approx(spread, rel=0.03)
    with pytest.raises(wb.InputError, match="other subjects"):
        variability(wb.pbc(), "empirical-bayes", marker_fit=marker_fit)


@pytest.mark.parametrize(("spread", "lowest", "highest"), [(0.0, 0, 0.05), (0.5, 0.95, 1)])
def test_equal_and_unequal_variances_are_told_apart(spread, lowest, highest):
    cohorts = (
        wb.simulate("paper-b", seed, log_variance_variance=spread).cohort for seed in range(100)
    )
    assert lowest <= np.mean([variances_differ(subject_lines(c)) for c in cohorts]) <= highest
