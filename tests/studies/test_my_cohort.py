from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import workbench as wb
from workbench.analysis.every_method import FAMILIES, JOINT, every_method
from workbench.simulation.like_cohort import simulate_like, with_gamma3, without_events
from workbench.studies.model_checks import check_model
from workbench.studies.my_cohort import DesignResults, simulate_my_cohort


@pytest.fixture(scope="module")
def comparison():
    return every_method(wb.simulate("lesson", seed=2, log_variance_variance=1.0).cohort, "VII")


def test_censoring_and_visits_are_restored_after_events():
    cohort = wb.simulate("lesson", seed=1, subjects=20_000, event_rate=0.4).cohort
    plan = without_events(cohort, np.random.default_rng(0))
    assert stats.kstest(plan.followup, stats.uniform(0, 8).cdf).statistic < 0.02
    schedule = np.array(wb.Scenario().visit_times)
    assert (plan.visit_counts == (schedule <= plan.followup[:, None]).sum(axis=1)).all()
    assert (plan.followup == cohort.followup)[~cohort.event].all()
    assert (plan.followup >= cohort.followup).all()


@pytest.mark.parametrize("gamma3", [0.0, 1.5])
def test_cohorts_keep_their_events_and_visits_whatever_gamma3(gamma3, comparison):
    fit, rng = comparison.fit, np.random.default_rng(0)
    parameters = with_gamma3(fit.design, fit.mean_parameters(), gamma3)
    cohorts = [simulate_like(fit.design, parameters, rng) for _ in range(30)]
    assert np.mean([c.events for c in cohorts]) == pytest.approx(fit.cohort.events, rel=0.07)
    assert np.mean([len(c.visits) for c in cohorts]) == pytest.approx(
        len(fit.cohort.visits), rel=0.1
    )
    assert cohorts[0].subjects["x"].equals(fit.cohort.subjects["x"])


def test_the_joint_model_recovers_both_truths_and_two_steps_do_not(comparison):
    results = simulate_my_cohort(comparison, 1.0, replicates=4, workers=1)
    table = results.table().set_index("method")
    assert list(table.index) == list(FAMILIES)
    assert abs(table.loc[JOINT, "null_bias"]) < 0.3
    assert abs(table.loc[JOINT, "bias"]) < 0.4
    assert table.loc["Residual SD", "bias"] < -0.5


def test_power_counts_only_the_true_sign_and_failures_stay_visible():
    limits = {0.0: [(-1, 1), (1, 2), (-1, 1), (-1, 1)], 0.5: [(0.1, 1), (-2, -1), (-1, 1), (1, 2)]}
    rows = pd.DataFrame(
        {"method": JOINT, "truth": truth, "replicate": number, "sd": 1.0}
        | {"lower": lower, "upper": upper, "mean": (lower + upper) / 2}
        | {"failure": "Not converged" * (number == 3)}
        for truth, intervals in limits.items()
        for number, (lower, upper) in enumerate(intervals)
    )
    row = DesignResults(0.5, 0, rows).table().iloc[0]
    assert row[["false_positives", "power", "wrong_sign"]].tolist() == pytest.approx([1 / 3] * 3)
    assert row["failed"] == 2
    wilson = stats.binomtest(1, 3).proportion_ci(method="wilson")
    assert (row["power_lower"], row["power_upper"]) == pytest.approx(tuple(wilson))


def test_no_effect_or_an_unconverged_fit_is_refused(comparison):
    with pytest.raises(wb.InputError, match="compare with zero"):
        simulate_my_cohort(comparison, 0)
    fit = replace(comparison.fit, sample=comparison.fit.sample._replace(faults=("stuck",)))
    with pytest.raises(wb.InputError, match="not converged"):
        simulate_my_cohort(replace(comparison, fit=fit))


def test_checks_of_a_true_model_find_the_data_inside_its_bands(comparison):
    checks = check_model(comparison.fit)
    for table in (checks.spread, checks.survival, checks.normality, checks.trend):
        assert table["observed"].between(table["lower"], table["upper"]).mean() >= 0.7
    assert sum(verdict.agrees for verdict in checks.verdicts) >= 4
    assert set(checks.readings["id"]) == set(checks.trajectories["id"])
    bands = checks.trajectories.eval("upper - lower").groupby(checks.trajectories["id"], sort=False)
    assert bands.mean().iloc[0] < bands.mean().iloc[-1]


@pytest.mark.parametrize(
    ("flaw", "model", "check"),
    [
        ({"curvature": 0.3}, "VII", "Shape of the trend"),
        ({"error_df": 2.5, "visit_times": tuple(np.arange(30) / 10)}, "VII", "Normal errors"),
        ({"log_variance_variance": 1.5}, "II", "Spread of the subjects' SDs"),
        ({"weibull_shape": 5.0}, wb.Model(baseline="exponential"), "Survival"),
    ],
)
def test_each_check_finds_the_flaw_that_it_is_for(flaw, model, check):
    checks = check_model(wb.fit(wb.simulate("lesson", seed=1, **flaw).cohort, model))
    assert check in [verdict.check for verdict in checks.verdicts if not verdict.agrees]
