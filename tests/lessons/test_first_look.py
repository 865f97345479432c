import numpy as np
import pytest

import workbench as wb
from workbench.analysis.two_step import two_step
from workbench.lessons.first_look import FirstLook
from workbench.model.names import GAMMA_3

NUMBERS = ["estimate", "lower", "upper", "per_doubling", "per_population_sd"]
METHODS = ["oracle", "two-step", "joint"]


def test_the_opening_screen_shows_what_the_public_functions_give():
    lesson = FirstLook()
    simulation = wb.simulate(wb.Scenario(), lesson.seed)
    fits = {"joint": wb.fit(simulation.cohort, "VII"), "two-step": two_step(simulation.cohort)}
    table = lesson.result.table
    for method, fit in fits.items():
        expected = fit.summary().loc[GAMMA_3, ["mean", "lower", "upper"]].tolist()
        assert table.loc[method, NUMBERS[:3]].tolist() == pytest.approx(expected)
    assert table.at["truth", "per_doubling"] == 2
    assert table.at["two-step", "left_out"] == np.mean(simulation.cohort.visit_counts < 3)


def test_visits_after_the_event_change_the_two_step_fit_alone():
    lesson = FirstLook()
    before = lesson.result.table
    lesson.visits_continue = True
    after = lesson.result.table
    assert after.drop("two-step").equals(before.drop("two-step"))
    assert after.at["two-step", "left_out"] == 0 < before.at["two-step", "left_out"]


def outcome_and_words(**settings):
    lesson = FirstLook(**settings)
    assert lesson.job.state == "done"
    outcome = lesson.result
    return outcome.table, " ".join([lesson.sentence(outcome), *lesson.warnings(outcome)])


@pytest.mark.parametrize("seed", range(3))
def test_equal_variances_give_no_number_for_gamma_3(seed):
    table, words = outcome_and_words(log_variance_variance=0, seed=seed)
    assert table.loc[METHODS, NUMBERS].isna().all(axis=None)
    assert "not identified" in words


@pytest.mark.parametrize("seed", range(2))
def test_hardly_any_events_give_no_number_and_say_why(seed):
    table, words = outcome_and_words(event_rate=0.01, subjects=100, seed=seed)
    assert table.loc[METHODS, NUMBERS].isna().all(axis=None)
    assert "event" in words


def test_two_visits_leave_the_two_step_fit_nobody():
    table, words = outcome_and_words(visits=2)
    assert table.at["two-step", "verdict"] == "no fit"
    assert "Fewer than 3 readings" in words


@pytest.mark.parametrize("seed", range(5))
def test_every_corner_of_the_settings_gives_a_true_verdict_or_an_explanation(seed):
    rng, settings = np.random.default_rng(seed), {"seed": seed}
    for name in (*FirstLook.prominent, *FirstLook.drawer):
        parameter = FirstLook.param[name]
        ends = getattr(parameter, "objects", None) or getattr(parameter, "bounds", [False, True])
        settings[name] = list(ends)[-rng.integers(2)]
    table, words = outcome_and_words(**settings | {"subjects": 50})
    truth = settings["log_variance_association"]
    for method, row in table.loc[METHODS].iterrows():
        if np.isnan(row["estimate"]):
            assert method.capitalize() in words or settings["log_variance_variance"] == 0
        else:
            assert (row["verdict"] == "covers") == (row["lower"] <= truth <= row["upper"])
