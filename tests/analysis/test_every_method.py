import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import workbench as wb
from workbench.analysis.every_method import FAMILIES, JOINT, LANDMARK, Plan, every_method
from workbench.analysis.residuals import outlying_readings, standardised_residuals

GAMMA_3 = "association[log_variance]"


@pytest.fixture(scope="module")
def table():
    return wb.simulate("lesson", seed=5, log_variance_variance=1.0).cohort.to_frame()


@pytest.fixture(scope="module")
def comparison(table):
    return every_method(wb.read_cohort(table, covariates="x"))


def ratios(comparison):
    return comparison.table().set_index("method").filter(like="per_")


def test_every_method_answers_and_accounts_for_everybody(comparison):
    rows = comparison.table().set_index("method")
    assert list(rows.index) == list(FAMILIES)
    assert comparison.fit.model.name == "correlated"
    assert ratios(comparison).notna().all(axis=None)
    assert (rows["subjects"] + rows["left_out"] == 300).all()
    assert set(rows.index[~rows["looks_ahead"]]) == {LANDMARK, JOINT}
    named = comparison.left_out()["method"].value_counts()
    assert named.to_dict() == rows["left_out"][rows["left_out"] > 0].to_dict()
    assert all("hazard[x]" in result.summary().index for result in comparison.results.values())


def test_a_row_is_what_a_cox_model_by_hand_gives(table, comparison):
    def summarise(rows):
        slope, intercept = np.polyfit(rows["time"], rows["marker"], 1)
        own = {"intercept": intercept, "slope": slope, "log2_sd": np.log2(rows["marker"].std())}
        return pd.Series(own | rows[["x", "followup", "event"]].iloc[0].to_dict())

    people = table.groupby("id").filter(lambda rows: len(rows) > 1).groupby("id").apply(summarise)
    predictors = people[["log2_sd", "intercept", "slope", "x"]]
    cox = PHReg(people["followup"], predictors, status=people["event"]).fit()
    expected = np.exp([cox.params[0], *cox.conf_int()[0]])
    assert ratios(comparison).loc["Sample SD"].iloc[:3].to_numpy() == pytest.approx(expected, 1e-4)


def test_shuffled_rows_give_the_very_same_numbers(table, comparison):
    shuffled = every_method(wb.read_cohort(table.sample(frac=1, random_state=1), covariates="x"))
    pd.testing.assert_frame_equal(shuffled.table(), comparison.table())


@pytest.mark.parametrize("seed", range(4))
def test_ids_and_units_change_nothing_beyond_monte_carlo_error(seed, table, comparison):
    rng = np.random.default_rng(seed)
    time_unit, marker_unit = 10 ** rng.uniform(-3, 3, 2)
    ids = dict(zip(table["id"].unique(), (f"P{n}" for n in rng.permutation(300)), strict=True))
    changed = table.assign(
        id=table["id"].map(ids),
        time=table["time"] * time_unit,
        followup=table["followup"] * time_unit,
        marker=table["marker"] * marker_unit,
    )
    again = every_method(wb.read_cohort(changed, covariates="x"))

    before, after = (c.fit.summary().loc[GAMMA_3] for c in (comparison, again))
    error = before["sd"] * np.sqrt(1 / before["ess"] + 1 / after["ess"])
    assert abs(before["mean"] - after["mean"]) < 4 * error
    shift = np.log(ratios(again) / ratios(comparison)).abs().max(axis=1)
    sampled = ["Constrained Bayes", "Regression calibration", JOINT]
    assert shift.drop(sampled).max() < 1e-5
    # A 97.5% quantile has 2.7 times the Monte Carlo error of a mean, and log HR is γ3 log 4.
    assert shift[sampled].max() < 4 * 2.7 * error * np.log(4)


def test_the_unit_of_a_logged_marker_does_not_reach_measures_that_use_the_mean(table):
    def by_mean(unit):
        cohort = wb.read_cohort(table.assign(marker=table["marker"] * unit), log_marker=True)
        methods = Plan(wb.Model(), landmark=1.0).methods(cohort, seed=0)
        names = ("Coefficient of variation", "Variability independent of the mean")
        return [methods[name]().estimates[GAMMA_3] for name in names]

    assert by_mean(0.01) == pytest.approx(by_mean(1.0))


def test_a_method_that_cannot_run_gives_its_reason_and_no_number(table):
    centred = every_method(wb.read_cohort(table.assign(marker=table["marker"] - 24)))
    row = centred.table().set_index("method").loc["Coefficient of variation"]
    assert "positive marker" in row["doubt"]
    assert np.isnan(row["per_doubling"])
    assert "positive marker" in repr(centred)


def test_equal_and_simultaneous_readings_stop_only_the_two_step_methods(table):
    equal, simultaneous = table["id"].value_counts().index[:2]
    marker = table["marker"].mask(table["id"] == equal, 24.0)
    odd = table.assign(marker=marker, time=table["time"].mask(table["id"] == simultaneous, 0.0))
    comparison = every_method(wb.read_cohort(odd))
    assert comparison.fit.converged
    assert len(comparison.fit.cohort) == 300
    reasons = comparison.left_out().set_index(["method", "id"])["reason"]["Sample SD"]
    assert "zero" in reasons[equal]
    assert "one time" in reasons[simultaneous]


@pytest.mark.parametrize(
    ("options", "cause"), [({"model": "V"}, "no effect of variability"), ({"landmark": 99}, "99")]
)
def test_a_question_that_no_method_can_answer_is_refused(options, cause, table):
    with pytest.raises(wb.InputError, match=cause):
        every_method(wb.read_cohort(table), **options)


def test_residuals_and_outlier_probabilities_are_calibrated(comparison):
    residuals = standardised_residuals(comparison.fit)
    assert abs(residuals.mean()) < 0.1
    assert abs(residuals.std() - 1) < 0.08
    probabilities = outlying_readings(comparison.fit, level=1.0)["probability"]
    assert (probabilities < 0.05).mean() == pytest.approx(0.05, abs=0.025)
    assert (probabilities < 0.5).mean() == pytest.approx(0.5, abs=0.06)


def test_a_wild_reading_cannot_hide_in_its_own_variance(table):
    wild = table.index[table.groupby("id")["id"].transform("size") == 6][2]
    table = table.assign(marker=table["marker"].mask(table.index == wild, 80.0))
    worst = outlying_readings(wb.fit(wb.read_cohort(table))).iloc[0]
    assert (worst["id"], worst["marker"]) == (table.loc[wild, "id"], 80)
    assert worst["expected"] < 40
