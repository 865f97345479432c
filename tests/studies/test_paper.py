"""The paper's figures, from as few replicates as can show them. docs/paper.md has the full runs."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.analysis.two_step import two_step
from workbench.model.names import GAMMA_3
from workbench.model.spec import PAPER_MODELS
from workbench.studies import estimators, glaucoma, selection, table4
from workbench.studies.attenuation import attenuation_curve, bias_ladder
from workbench.studies.published import published


@pytest.mark.parametrize(("letter", "scenario"), table4.SCENARIOS.items())
def test_two_step_column_of_table_4(letter, scenario):
    fits = (two_step(wb.simulate(scenario, seed).cohort) for seed in range(100))
    ours = sum(table4.on_acceleration_scale(fit) for fit in fits) / 100
    paper = published("table4").query("scenario == @letter and method == 'two-step'")
    paper = paper.set_index("parameter").drop(["weibull_shape", "hazard[Intercept]"])
    columns = ["mean", "lower", "upper"]
    np.testing.assert_allclose(ours.loc[paper.index, columns], paper[columns], atol=0.03)


def test_every_row_of_table_4_is_near_the_published_one():
    summary = table4.table4_summary(table4.table4_study().run(5, workers=1))
    assert len(summary) == 52
    assert not summary["failed"].any()
    # The published interval is about four SEs of one replicate wide.
    error = (summary["published_upper"] - summary["published_lower"]) / 4 / np.sqrt(5)
    assert (abs(summary["mean"] - summary["published_mean"]) < 4.5 * error).all()
    truths = summary.query(f"method == 'joint' and parameter == '{GAMMA_3}'")["truth"]
    assert truths.tolist() == [0, 0.5]


def test_twelve_biases_of_section_4_2():
    summary = estimators.variability_summary(estimators.variability_study().run(5, workers=1))
    assert len(summary) == 12
    assert (abs(summary["bias_percent"] - summary["published"]) < 3 + 3 * summary["mcse"]).all()


def test_the_ladder_separates_the_mechanisms():
    ladder = bias_ladder(wb.simulate("paper-b", 0, subjects=3000))
    # From an independent simulation of 20,000 subjects.
    expected = [1.01, 0.41, 0.41, -0.01, 0.14, 0.66, 0.95]
    assert (abs(ladder["mean"] - expected) < 3.5 * ladder["sd"]).all()
    steps = ladder.loc[["noise", "filter", "shortened"], "step"]
    assert steps.sum() == pytest.approx(ladder.at["shortened", "mean"] - ladder.at["truth", "mean"])


def test_attenuation_follows_reliability_when_nothing_else_is_at_work():
    scenario = wb.Scenario(
        subjects=30_000, intercept_association=0, slope_association=0, log_variance_association=0.3
    )
    curve = attenuation_curve(scenario, visits=(3, 7, 12))
    assert curve["reliability"].tolist() == pytest.approx([0.09, 0.50, 0.69], abs=0.006)
    assert (abs(curve["mean"] - curve["theory"]) < 3.5 * curve["sd"]).all()


def test_the_simulated_trial_resembles_the_real_one():
    trials = [wb.simulate("ohts", seed) for seed in range(30)]
    totals = pd.DataFrame([glaucoma.visit_table(trial.cohort).iloc[-1] for trial in trials])
    assert totals["published_with_event"].iloc[0] == 148
    assert totals["with_event"].mean() == pytest.approx(148, rel=0.15)
    three, five = (
        np.array(
            [glaucoma.table3_column(trial, "two-step", n)["mean"].iloc[-1] for trial in trials]
        )
        for n in (3, 5)
    )
    assert (five - three).mean() > 0.1

    joint = glaucoma.table3_column(trials[0], "joint")
    assert (abs(joint["mean"] - joint["published_mean"]) < 4 * joint["sd"]).all()


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_a_scenario_keeps_exactly_what_its_model_has(name):
    scenario = selection.scenario_under(name)
    truth, model = wb.simulate(scenario).truth, wb.MODELS[name]
    linked = [effect for effect in wb.MODELS["VII"].associations if truth[f"association[{effect}]"]]
    assert tuple(linked) == model.associations
    assert (scenario.slope_variance > 0) == (name != "I")
    assert (scenario.log_variance_variance > 0) == model.own_variance


def test_selection_rates_count_ties_and_failures():
    rows = pd.DataFrame(
        {
            "criterion": "dic",
            "replicate": range(5),
            "truth": "V",
            "chosen": ["V", "V", "VII", "IV", ""],
            "verdict": ["best", "best", "tie", "decisive", ""],
            "failure": ["", "", "", "", "Not converged"],
        }
    )
    summary = selection.selection_summary(rows).iloc[0]
    assert summary[["found", "best_or_tied", "VII", "I", "failed"]].tolist() == [
        0.5,
        0.75,
        0.25,
        0,
        1,
    ]
    assert selection.selection_summary(rows.tail(1))["found"].isna().all()
