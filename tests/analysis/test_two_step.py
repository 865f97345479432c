from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.tools.numdiff import approx_hess

import workbench as wb
from workbench.analysis.effect_curve import effect_curve
from workbench.analysis.hazard_ratios import hazard_ratios
from workbench.analysis.kaplan_meier import kaplan_meier
from workbench.analysis.regression import cox_regression
from workbench.analysis.two_step import oracle, regression_calibration, two_step
from workbench.model.names import GAMMA_3

SLOPES = ["hazard[x]", "association[intercept]", "association[slope]", GAMMA_3]


@pytest.fixture(scope="module")
def simulation():
    return wb.simulate("paper-b", seed=3)


def by_hand(cohort, lost_degrees=1):
    """The first step, one subject at a time."""
    rows = {}
    for subject, visits in cohort.visits.groupby("id", sort=False):
        if len(visits) >= 3:
            line = stats.linregress(visits["time"], visits["marker"])
            residuals = visits["marker"] - line.intercept - line.slope * visits["time"]
            rows[subject] = [line.intercept, line.slope, np.log(residuals.var(ddof=lost_degrees))]
    table = cohort.subjects.loc[list(rows)]
    return (
        table["followup"].to_numpy(),
        table["event"].to_numpy(),
        np.c_[table["x"], [*rows.values()]],
    )


def with_subjects(cohort, **columns):
    return replace(cohort, subjects=cohort.subjects.assign(**columns))


@pytest.mark.parametrize(("divisor", "lost"), [("n-1", 1), ("n-2", 2)])
def test_weibull_fit_maximises_scipys_likelihood(simulation, divisor, lost):
    time, event, predictors = by_hand(simulation.cohort, lost)

    def loss(values):
        shape, risk = values[0], values[1] + predictors @ values[2:]
        law = stats.weibull_min(shape, scale=np.exp(-risk / shape))
        return -np.where(event, law.logpdf(time), law.logsf(time)).sum()

    best = optimize.minimize(loss, [1.5, -5, 0, 0.1, 0, 0]).x
    summary = two_step(simulation.cohort, divisor=divisor).summary()
    assert list(summary.index) == ["weibull_shape", "hazard[Intercept]", *SLOPES]
    np.testing.assert_allclose(summary["mean"], best, atol=1e-3)
    errors = np.sqrt(np.diag(np.linalg.inv(approx_hess(best, loss))))
    np.testing.assert_allclose(summary["sd"], errors, rtol=5e-3)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_cox_fit_equals_statsmodels_with_and_without_ties(decimals):
    cohort = wb.simulate("paper-b", 4).cohort
    cohort = with_subjects(cohort, followup=cohort.followup.round(decimals) + 1)
    result = two_step(cohort, regression="cox")
    used = cohort.subjects.loc[result.effects.index]
    predictors = np.c_[used["x"], result.effects]
    plain = PHReg(used["followup"], predictors, status=used["event"].to_numpy(), ties="efron").fit()
    np.testing.assert_allclose(
        result.summary()[["mean", "sd"]].T, [plain.params, plain.bse], atol=1e-4
    )


def test_oracle_recovers_the_truth():
    large = wb.simulate("paper-b", 1, subjects=20_000)
    summary = oracle(large.cohort, large.effects.iloc[::-1]).summary()
    assert (abs(summary["mean"] - pd.Series(large.truth)[summary.index]) < 4 * summary["sd"]).all()
    curve = effect_curve(large.cohort, large.effects, reference=1.5)
    np.testing.assert_allclose(curve["log_hazard_ratio"], curve["log_variance"] - 1.5, atol=0.12)


@pytest.mark.parametrize("regression", ["weibull", "cox"])
def test_units_do_not_matter(simulation, regression):
    cohort = simulation.cohort
    visits = cohort.visits.assign(time=cohort.time * 365.25, marker=cohort.marker / 7500 + 3)
    other = replace(with_subjects(cohort, followup=cohort.followup * 365.25), visits=visits)
    first, second = (hazard_ratios(two_step(c, regression=regression)) for c in (cohort, other))
    pd.testing.assert_frame_equal(first, second, rtol=1e-5)


def test_everybody_left_out_is_named_with_a_reason(simulation):
    cohort = simulation.cohort
    flat, same_time, unseen = cohort.subjects.index[cohort.visit_counts >= 4][:3]
    visits = cohort.visits.copy()
    visits.loc[visits["id"] == flat, "marker"] = 24.1
    visits.loc[visits["id"] == same_time, "time"] = 0.1
    result = two_step(replace(cohort, visits=visits[visits["id"] != unseen]))
    assert result.left_out[[flat, same_time, unseen]].tolist() == [
        "Residual SD is zero or undefined",
        "All readings at one time",
        "Fewer than 3 readings",
    ]
    assert len(result.left_out) == (cohort.visit_counts < 3).sum() + 3
    assert result.flow[-1].subjects == result.subjects == len(cohort) - len(result.left_out)


def test_a_landmark_fit_ignores_later_readings(simulation):
    cohort = simulation.cohort
    spoiled = cohort.visits.assign(marker=np.where(cohort.time > 1, 99.0, cohort.marker))
    first, second = (two_step(c, landmark=1) for c in (cohort, replace(cohort, visits=spoiled)))
    pd.testing.assert_frame_equal(first.summary(), second.summary())
    assert first.subjects == (cohort.followup > 1).sum()
    assert not first.looks_ahead
    assert two_step(cohort).looks_ahead


def test_regression_calibration_keeps_subjects_without_readings(simulation):
    cohort = simulation.cohort.keep_visits(simulation.cohort.visit_subject >= 5, "Lost")
    result = regression_calibration(cohort)
    assert (result.subjects, result.events) == (len(cohort), cohort.events)
    assert result.effects["log_variance"].iloc[:5].std() < 0.1


@pytest.mark.parametrize("regression", ["weibull", "cox"])
def test_a_group_without_events_is_flagged_and_the_rest_is_kept(simulation, regression):
    cohort = simulation.cohort
    spared = ~cohort.event & (np.arange(len(cohort)) % 4 == 0)
    site = np.where(cohort.visit_counts < 3, "unused", np.where(spared, "spared", "main"))
    result = two_step(with_subjects(cohort, site=pd.Categorical(site)), regression=regression)
    assert list(result.unidentified) == ["hazard[site[T.spared]]"]
    assert result.summary().loc["hazard[site[T.spared]]"].isna().all()
    without = two_step(cohort.keep_subjects(~spared, "Spared"), regression=regression)
    np.testing.assert_allclose(result.estimates[SLOPES], without.estimates[SLOPES], atol=1e-4)


@pytest.mark.parametrize("regression", ["weibull", "cox"])
def test_perfect_prediction_gives_no_number(simulation, regression):
    effects = simulation.effects.assign(log_variance=-np.log(simulation.cohort.followup))
    with pytest.raises(wb.InputError, match="no maximum"):
        oracle(simulation.cohort, effects, regression=regression)


def test_a_constant_variance_is_flagged():
    constant = wb.simulate("lesson", 0, log_variance_variance=0.0)
    for result in (two_step(constant.cohort), oracle(constant.cohort, constant.effects)):
        assert list(result.unidentified) == [GAMMA_3]
        assert hazard_ratios(result).isna().all(axis=None)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"event_rate": 0.002}, {}, "coefficients need at least"),
        ({"visit_times": (0, 1)}, {}, "Nobody is left.*Fewer than 3 readings: 300"),
        ({}, {"landmark": 50}, "landmark must lie"),
        ({}, {"landmark": float("nan")}, "landmark must lie"),
        ({}, {"estimator": "range"}, "Unknown estimator"),
        ({}, {"regression": "logistic"}, "Unknown regression"),
        ({"marker_intercept": 0.0}, {"estimator": "cv"}, "positive marker"),
    ],
)
def test_what_cannot_be_fitted_is_refused(changes, options, message):
    with pytest.raises(wb.InputError, match=message):
        two_step(wb.simulate("lesson", 0, **changes).cohort, **options)


@pytest.mark.parametrize("seed", range(25))
def test_tiny_cohorts_give_a_refusal_a_flag_or_finite_numbers(seed):
    tiny = wb.simulate("paper-b", seed, subjects=16 + seed // 3, log_variance_association=3.0)
    for regression in ("weibull", "cox"):
        try:
            result = oracle(tiny.cohort, tiny.effects, regression=regression)
        except wb.InputError:
            continue
        assert np.isfinite(result.summary().drop(list(result.unidentified))).all(axis=None)


def test_hazard_ratios_restate_gamma_3(simulation):
    result = oracle(simulation.cohort, simulation.effects)
    gamma, spread = result.estimates[GAMMA_3], simulation.effects["log_variance"].std()
    assert hazard_ratios(result)["ratio"].tolist() == pytest.approx(
        [4**gamma, np.exp(gamma * spread)]
    )


def test_kaplan_meier_equals_statsmodels():
    cohort = wb.pbc()
    for group, curve in kaplan_meier(cohort, cohort.subjects["x"]).groupby("group"):
        own = cohort.subjects[cohort.subjects["x"] == group]
        expected = SurvfuncRight(own["followup"], own["event"])
        at_events = curve.set_index("time").loc[expected.surv_times]
        np.testing.assert_allclose(at_events["survival"], expected.surv_prob)
        np.testing.assert_array_equal(at_events["at_risk"], expected.n_risk)


def test_regression_calibration_adds_the_treatment_to_modified_effects():
    trial = wb.simulate("ohts", 0, subjects=400)
    effects = regression_calibration(trial.cohort, trial.scenario.model()).effects
    levels = effects["intercept"].groupby(trial.cohort.subjects["x"]).mean()
    assert levels[1] - levels[0] == pytest.approx(trial.truth["marker[x]"], abs=0.8)


def test_cox_regression_with_late_entry_and_ties_equals_statsmodels():
    rng = np.random.default_rng(0)
    predictors, event = rng.normal(size=(300, 2)), rng.random(300) < 0.7
    entry = rng.integers(4, size=300).astype(float)
    stop = entry + np.ceil(rng.exponential(3 * np.exp(-predictors[:, 0])))
    found = cox_regression(stop, event, predictors, entry)
    # statsmodels counts a row as at risk at the moment of its entry.
    plain = PHReg(stop, predictors, event, entry=entry + 0.5, ties="efron").fit()
    np.testing.assert_allclose(found.values, plain.params, atol=1e-6)
    np.testing.assert_allclose(found.covariance, plain.cov_params(), rtol=1e-3)
