"""The simulator against the paper's description of its data."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import workbench as wb
from workbench.cli import main

MANY = 40_000


@pytest.mark.parametrize("scenario", ["lesson", "paper-b", "ohts"])
@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_the_event_rate_is_met(scenario, rate):
    cohort = wb.simulate(scenario, 0, subjects=MANY, event_rate=rate).cohort
    assert cohort.event.mean() == pytest.approx(rate, abs=0.008)


def test_event_times_follow_the_papers_hazard():
    simulation = wb.simulate("paper-b", 1, subjects=5000, censoring=(1e9, 1e9))
    effects, subjects = simulation.effects, simulation.cohort.subjects
    risk = -4 + subjects["x"] + effects @ [0.4, 2, 1]
    assert stats.kstest(subjects["followup"] ** 2 * np.exp(risk), "expon").pvalue > 0.001


@pytest.mark.parametrize("error_df", [None, 6.0])
def test_readings_scatter_by_each_subjects_own_variance(error_df):
    simulation = wb.simulate("lesson", 2, subjects=5000, error_df=error_df)
    rows = simulation.uninterrupted.to_frame().join(simulation.effects, on="id")
    line = 24 + rows["x"] + rows["intercept"] + (rows["slope"] - 0.5) * rows["time"]
    errors = (rows["marker"] - line) / np.exp(rows["log_variance"] / 2)
    law = stats.norm if error_df is None else stats.t(error_df, scale=np.sqrt(4 / 6))
    assert stats.kstest(errors, law.cdf).pvalue > 0.001


def test_table_4_has_about_half_with_events_and_a_tenth_under_three_visits():
    for name in ("paper-a", "paper-b"):
        cohort = wb.simulate(name, 0, subjects=MANY).cohort
        assert 0.47 < cohort.event.mean() < 0.57
        assert 0.09 < np.mean(cohort.visit_counts < 3) < 0.14
        assert np.all(cohort.time <= cohort.followup[cohort.visit_subject])


def test_dropout_of_section_4_2():
    """The paper: roughly 3% with one visit and 10% with six."""
    counts = wb.simulate("variability-c", 0, subjects=MANY).cohort.visit_counts
    assert np.mean(counts == 1) == pytest.approx(0.03, abs=0.01)
    assert np.mean(counts == 6) == pytest.approx(0.10, abs=0.015)


def test_a_seed_keeps_the_same_people_as_settings_change():
    before = wb.simulate("lesson", 5)
    changes = {"log_variance_association": 1.2, "log_variance_variance": 1.0, "dropout": 0.2}
    after = wb.simulate("lesson", 5, subjects=400, **changes)
    same = ["intercept", "slope"]
    pd.testing.assert_frame_equal(after.effects[same].head(300), before.effects[same])
    ranks = (
        effects["log_variance"].head(300).rank() for effects in (before.effects, after.effects)
    )
    pd.testing.assert_series_equal(*ranks)


def test_dropout_only_takes_visits_away():
    few, many = (wb.simulate("lesson", 5, dropout=k).cohort for k in (0.3, 0.1))
    pd.testing.assert_frame_equal(few.subjects, many.subjects)
    assert len(few.visits.merge(many.visits)) == len(few.visits) < len(many.visits)


@pytest.mark.parametrize(
    "changes", [{"event_rate": 1}, {"dropout": -1}, {"slope_variance": np.nan}, {"gamma": 1}]
)
def test_a_bad_setting_is_named(changes):
    with pytest.raises(wb.InputError, match=next(iter(changes))):
        wb.simulate("lesson", **changes)


def test_the_command_writes_the_cohort(tmp_path):
    path = tmp_path / "cohort.csv"
    words = ["simulate", "--scenario", "ohts", "--seed", "4", "--set", "subjects=200"]
    assert main([*words, "-o", str(path)]) == 0
    read, made = wb.read_cohort(path, covariates=["x"]), wb.simulate("ohts", 4, subjects=200).cohort
    assert list(read.subjects.index) == list(made.subjects.index)
    assert read.marker == pytest.approx(made.marker)
    assert np.array_equal(read.event, made.event)
