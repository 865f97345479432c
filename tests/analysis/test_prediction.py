"""Prediction, its accuracy, and combinations of models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from talk_reference import plausible_values, spline_model

import workbench as wb
from workbench.analysis.time_dependent_cox import carried_forward
from workbench.fitting.engine import Diagnostics, Sample
from workbench.model import equations
from workbench.model.design import Design
from workbench.model.priors import PRIORS
from workbench.studies.patients import one_patient, with_reading

PBC = wb.pbc(("x", "sex"))
SOME = PBC.keep_subjects(np.arange(len(PBC)) < 12, "Twelve")
MODELS = [
    wb.MODELS["correlated"],
    wb.MODELS["area"],
    spline_model("value-slope").with_own_variance(),
]


def certain_fit(design, values):
    """A fit that is sure of the true values, which spares sampling."""
    draws = {name: np.full((4, 125), value) for name, value in values.items()}
    passed = Diagnostics(np.ones(len(draws)), np.full(len(draws), 500))
    return wb.Fit(design, PRIORS["default"], "nuts", 0, Sample(draws, passed, 0.0))


@pytest.fixture(scope="module")
def fitted():
    return wb.fit(PBC, "correlated")


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: model.name)
def any_fit(request):
    design = Design.learn(request.param, PBC)
    return certain_fit(design, plausible_values(design))


def test_survival_starts_at_one_and_never_rises(any_fit):
    for landmark in (0, 3):
        table = wb.predict(
            any_fit, SOME, landmark, landmark + np.array([0, 1e-9, 1, 5, 40]), draws=50
        )
        curves = table[["survival", "lower", "upper"]].to_numpy().reshape(12, 5, 3)
        assert (curves[:, 0] == 1).all()
        assert (np.diff(curves, axis=1) <= 0).all()
        assert (table["note"] == np.tile([""] * 4 + ["beyond the fitted follow-up"], 12)).all()


def test_nothing_after_the_landmark_and_nobody_else_changes_a_prediction(any_fit):
    expected = wb.predict(any_fit, SOME, 2, [4, 7], draws=50)
    altered = replace(
        SOME,
        subjects=SOME.subjects.assign(followup=99.0, event=~SOME.event),
        visits=SOME.visits.assign(marker=np.where(SOME.time > 2, 1e6, SOME.marker)),
    )
    pd.testing.assert_frame_equal(
        wb.predict(any_fit, altered, 2, [4, 7], draws=50), expected, check_exact=True
    )
    alone = wb.predict(any_fit, one_patient(SOME, 4), 2, [7, 4], draws=50)
    pd.testing.assert_frame_equal(alone, expected[expected["id"] == "4"].reset_index(drop=True))


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_predictions_are_calibrated_on_simulated_data(model):
    values = plausible_values(Design.learn(model, PBC), **{"hazard[Intercept]": -2.5})
    truth = wb.simulate_model(model, values, subjects=1500, censoring=(3, 9))
    fit = certain_fit(truth.design, values)
    at_risk = truth.cohort.followup > 2
    cohort = truth.cohort.keep_subjects(at_risk, "At risk")
    table = wb.predict(fit, cohort, 2, 5, draws=200)
    groups = wb.calibration(table, cohort, groups=3)
    errors = (groups["upper"] - groups["lower"]) / 3.92
    assert (abs(groups["observed"] - groups["predicted"]) < 3.3 * errors).all()

    survival = np.exp(-equations.cumulative_hazard(*truth, [5], 2))[0, at_risk, 0]
    assert (table["survival"] - survival).mean() == pytest.approx(0, abs=0.015)
    assert table["lower"].le(survival).mul(table["upper"].ge(survival)).mean() == pytest.approx(
        0.945, abs=0.025
    )
    path, marker = (
        wb.predict_marker(fit, cohort, 2, 4, draws=200),
        truth.true_marker([4])[at_risk, 0],
    )
    noise = np.exp(truth.effects.log_variance[0, at_risk] / 2)
    reading = np.random.default_rng(1).normal(marker, noise)
    for value, lower, upper in (
        (marker, "lower", "upper"),
        (reading, "reading_lower", "reading_upper"),
    ):
        assert ((path[lower] <= value) & (value <= path[upper])).mean() == pytest.approx(
            0.945, abs=0.025
        )


def test_a_fitted_model_is_calibrated_for_new_patients():
    fit = wb.fit(wb.simulate("lesson", 0, subjects=1500).cohort, "VII")
    new = wb.simulate("lesson", 1, subjects=2000).cohort
    groups = wb.calibration(wb.predict(fit, new, 1, 3, draws=100), new, groups=4)
    assert groups["observed"].to_numpy() == pytest.approx(groups["predicted"], abs=0.08)


def test_without_readings_the_prediction_is_the_populations_and_says_so(fitted):
    nobody_read = SOME.keep_visits(SOME.time < 0, "None")
    table = wb.predict(fitted, nobody_read, 1, 4)
    assert set(table["note"]) == {"no readings: population prediction"}
    assert table["survival"].round(9).nunique() == len(
        SOME.subjects[["x", "sex"]].drop_duplicates()
    )


def test_the_plug_in_is_close_and_has_no_interval(fitted):
    full, plug_in = (wb.predict(fitted, SOME, 4, 6, method=m) for m in ("monte-carlo", "plug-in"))
    assert plug_in["survival"].to_numpy() == pytest.approx(full["survival"], abs=0.08)
    assert plug_in["lower"].isna().all()


def test_an_absurd_reading_gives_a_number_or_a_note(any_fit):
    for value in (-1e4, 30, 1e4):
        table = wb.predict(any_fit, with_reading(one_patient(PBC, 2), 1.5, value), 2, 4, draws=50)
        assert 0 <= table["survival"].item() <= 1


@pytest.mark.parametrize(
    ("landmark", "horizons", "message"),
    [
        (5, [3], "since baseline"),
        (-1, [3], "from 0 on"),
        (np.nan, [3], "from 0 on"),
        (1, [], "finite"),
        (1, [np.inf], "finite"),
    ],
)
def test_impossible_times_are_refused(fitted, landmark, horizons, message):
    with pytest.raises(wb.InputError, match=message):
        wb.predict(fitted, SOME, landmark, horizons)


def test_an_unconverged_fit_marks_all_that_comes_of_it(fitted):
    doubtful = replace(fitted, sample=fitted.sample._replace(faults=("It diverged.",)))
    table = wb.predict(doubtful, PBC, 2, 5, draws=5)
    combined = wb.predict_combined({"a": fitted, "b": doubtful}, SOME, 2, 5)
    for result in (table, combined, wb.accuracy(table, PBC), wb.calibration(table, PBC)):
        assert set(result["note"]) == {"fit not converged"}
    with pytest.raises(wb.InputError, match="not converged"):
        wb.model_weights({"a": fitted, "b": doubtful}, SOME, 2)


def outcomes(followup, event, survival, landmark=0.0, horizon=1.0):
    ids = pd.Index(np.arange(len(followup)).astype(str), name="id")
    cohort = wb.Cohort(pd.DataFrame({"followup": followup, "event": event}, ids), PBC.visits[:0])
    return pd.DataFrame(
        {"id": ids, "landmark": landmark, "horizon": horizon, "survival": survival}
    ), cohort


def test_without_censoring_the_scores_are_the_textbooks():
    rng = np.random.default_rng(0)
    survival = rng.uniform(0.1, 0.9, 300).round(1)
    time = rng.exponential(-1 / np.log(survival))
    table, cohort = outcomes(time, True, survival)
    scores, lived = wb.accuracy(table.sample(frac=1, random_state=0), cohort).iloc[0], time > 1
    auc = (
        stats.mannwhitneyu(survival[lived], survival[~lived]).statistic
        / lived.sum()
        / (~lived).sum()
    )
    assert [scores["auc"], scores["auc_imputed"]] == pytest.approx([auc, auc])
    assert scores["brier"] == pytest.approx(np.mean((lived - survival) ** 2))


def test_censoring_does_not_move_the_scores():
    rng = np.random.default_rng(0)
    survival = rng.uniform(0.1, 0.9, 40_000)
    time, censoring = (
        np.ceil(rng.exponential(-4 / np.log(survival))) / 4,
        rng.integers(1, 7, 40_000) / 4,
    )
    complete = wb.accuracy(*outcomes(time, True, survival))
    censored = wb.accuracy(*outcomes(np.minimum(time, censoring), time <= censoring, survival))
    columns = ["auc", "auc_imputed", "brier", "null_brier"]
    assert censored[columns].to_numpy() == pytest.approx(complete[columns].to_numpy(), abs=0.008)


def test_a_horizon_that_nobody_reaches_cannot_be_scored():
    with pytest.raises(wb.InputError, match="Nobody is followed"):
        wb.accuracy(*outcomes([0.2, 0.5], [True, False], 0.5))
    assert np.isnan(wb.accuracy(*outcomes([2, 3.0], False, 0.5))["auc"].item())


def test_cross_validation_predicts_each_subject_from_a_fit_without_them():
    validation = wb.cross_validate(wb.fit(PBC, "shared"), folds=3)
    for fit, held_out in validation.folds:
        assert len(fit.cohort) + len(held_out) == 312
        assert fit.cohort.subjects.index.intersection(held_out.subjects.index).empty
        assert held_out.events in (46, 47)
    table = validation.predict(5, 8)
    assert sorted(table["id"]) == sorted(PBC.subjects.index)
    scores = wb.accuracy(table, PBC).iloc[0]
    assert scores["brier"] < scores["null_brier"]


def test_weights_are_bayes_rule_and_the_average_follows_them():
    """Under Model II the readings are multivariate normal, and the event is apart from them."""
    design, patient = Design.learn(wb.MODELS["II"], PBC), one_patient(PBC, 2).known_at(3)
    fits, evidence = {}, {}
    for name, variance, level in (("tight", 0.05, -3.0), ("loose", 0.4, -2.0)):
        values = plausible_values(
            design, residual_variance=variance, **{"hazard[Intercept]": level}
        )
        fits[name], t = certain_fit(design, values), patient.time
        covariance = 1 + 0.04 * np.outer(t, t) + variance * np.eye(len(t))
        readings = stats.multivariate_normal.pdf(patient.marker, 0.15 + 0.15 * t, covariance)
        evidence[name] = readings * np.exp(-np.exp(level) * 3**1.3)
    weights = wb.model_weights(fits, patient, 3, prior={"tight": 1, "loose": 3}).iloc[0]
    assert weights["tight"] / weights["loose"] == pytest.approx(
        evidence["tight"] / evidence["loose"] / 3, rel=0.01
    )

    singles = [wb.predict(fit, patient, 3, 6)["survival"].item() for fit in fits.values()]
    averaged = wb.predict_combined(fits, patient, 3, 6).iloc[0]
    assert averaged["survival"] == pytest.approx(
        np.average(singles, weights=list(evidence.values())), abs=2e-3
    )
    assert [averaged["lower"], averaged["upper"]] == pytest.approx(sorted(singles))
    fixed = wb.predict_combined(fits, patient, 3, 6, {"loose": 1, "tight": 0})
    assert fixed["survival"].item() == pytest.approx(singles[1])


def test_the_cohorts_evidence_pins_the_weights(fitted):
    fits = {"own variance": fitted, "common": wb.fit(PBC, "shared")}
    assert (wb.model_weights(fits, SOME, 1, cohort_evidence=True)["own variance"] > 0.999).all()


def test_stacking_recovers_a_mixture():
    rng = np.random.default_rng(0)
    first, second, useless = rng.uniform(0.05, 0.95, (3, 20_000))
    time = rng.exponential(-1 / np.log(0.7 * first + 0.3 * second))
    censoring = rng.uniform(0, 4, 20_000)
    ends = np.minimum(time, censoring), time <= censoring
    tables = {
        name: outcomes(*ends, s)[0] for name, s in zip("abc", (first, second, useless), strict=True)
    }
    weights = wb.stacking_weights(tables, outcomes(*ends, 0)[1])
    assert weights.to_numpy() == pytest.approx([0.7, 0.3, 0], abs=0.04)


def test_the_time_dependent_cox_model_maximises_the_partial_likelihood():
    """Events fall on visit times here, when a subject's two rows must not both count."""
    cohort = wb.pbc(())
    cohort = replace(cohort, visits=cohort.visits.assign(time=cohort.time.round(1)))
    followup = cohort.followup.round(1) + np.where(
        cohort.subjects["followup"].round(1).duplicated(), np.arange(1, 313) * 1e-5, 0
    )
    cohort = replace(cohort, subjects=cohort.subjects.assign(followup=followup))
    estimate = wb.time_dependent_cox(cohort).iloc[0]
    score = information = 0
    for subject, time in cohort.subjects[cohort.event]["followup"].items():
        before = cohort.visits[cohort.time < time].groupby(["id", "time"])["marker"].mean()
        last = before.groupby("id").last()[cohort.subjects.index[followup >= time]]
        weights = np.exp(estimate["mean"] * last)
        score += last[subject] - np.average(last, weights=weights)
        information += np.cov(last, aweights=weights, ddof=0)
    assert score == pytest.approx(0, abs=1e-4)
    assert estimate["sd"] == pytest.approx(information**-0.5)
    assert carried_forward(cohort)["event"].sum() == cohort.events
