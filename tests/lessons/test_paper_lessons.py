"""Lessons 2 to 6 at the ends of their sliders: a result or an explanation, and no fault."""

import re
from functools import partial

import pytest

from workbench.fitting.engine import no_progress
from workbench.lessons import model_selection, studies
from workbench.lessons.attenuation import Attenuation
from workbench.lessons.estimators import Estimators
from workbench.lessons.glaucoma import Glaucoma
from workbench.lessons.glaucoma import lesson as glaucoma
from workbench.model.spec import PAPER_MODELS
from workbench.studies import glaucoma as trial
from workbench.studies.performance import performance
from workbench.studies.recovery import recovery_study


def words(lesson):
    assert lesson.job.state == "done"
    text = " ".join([lesson.sentence(lesson.result), *lesson.warnings(lesson.result)])
    assert "nan" not in text.split()
    return text


def test_the_ladder_explains_a_rung_without_an_estimate():
    lesson = Attenuation(
        subjects=300, visits=3, log_variance_variance=0.1, log_variance_association=-1
    )
    assert "Landmark: Nobody is left" in words(lesson)
    ladder = lesson.result.ladder
    assert (ladder["mean"].isna() == (ladder["failure"] != "")).all()


def test_the_ladders_sentence_adds_up_and_calls_no_unfinished_rung_a_failure():
    lesson = Attenuation(subjects=300)
    figures = re.findall(r"[−+]?\d\.\d\d", lesson.sentence(lesson.result))
    _, start, *steps, end = (float(figure.replace("−", "-")) for figure in figures[:6])
    assert start + sum(steps) == pytest.approx(end, abs=0.025)
    first = next(Attenuation.compute(lesson.settings(), no_progress))
    assert lesson.sentence(first) == "The true γ3 is 1.00."


def test_estimators_when_everybody_has_the_same_variance():
    lesson = Estimators(subjects=100, log_variance_variance=0, dropout=0.3)
    for name in lesson.param.estimator.objects:
        lesson.estimator = name
        assert "same true SD" in words(lesson)
    assert lesson.result.ratios.loc["truth", ["ratio", "lower", "upper"]].isna().all()


def test_model_selection_steps_through_the_models_and_repeats(monkeypatch):
    monkeypatch.setattr(model_selection, "REPLICATES", 1)
    lesson = model_selection.ModelSelection(truth="I", subjects=100)
    assert words(lesson).startswith("Model I made the data.")
    spreads = {
        name: (rows["upper"] - rows["lower"]).round(9).nunique()
        for name, rows in lesson.result.pictures.items()
    }
    assert (spreads["I"], spreads["II"], spreads["III"]) == (1, 1, 3)
    lesson.repeats.start(block=True)
    assert lesson.repeats.result["replicates"].tolist() == [1] * 4


def test_model_selection_names_no_winner_before_the_last_model():
    lesson = model_selection.ModelSelection(truth="I", subjects=100)
    *early, last = lesson.compute(lesson.settings(), lambda share: None)
    assert len(early) == 6
    for outcome in early:
        assert "prefers" not in lesson.sentence(outcome)
        assert "best" not in outcome.table.to_string()
    assert list(last.table["Model"]) == list(PAPER_MODELS)
    assert "best" in last.table.to_string()


def test_glaucoma_with_everybody_has_no_two_step_column():
    lesson = Glaucoma(min_visits=1, log_variance_association=0)
    assert "The true γ3 is 0.00. The two-step fit, which needs 3, gives" in words(lesson)
    assert set(lesson.result.columns) == {("two-step", 3), ("joint", 1), ("marker-only", 1)}


def test_glaucoma_compares_seven_models_and_draws_more_copies(monkeypatch):
    monkeypatch.setattr(glaucoma, "COPIES", 2)
    for module in (glaucoma, trial):
        small = partial(module.simulate, subjects=120, event_rate=0.4)
        monkeypatch.setattr(module, "simulate", small)
    lesson = Glaucoma(min_visits=1, seed=120)  # Results are shared by settings: these are its own.
    lesson.seven_models.start(block=True)
    assert set(lesson.seven_models.result.ranking().loc[["I", "II"], "verdict"]) == {"decisive"}
    lesson.copies.start(block=True)
    summary = lesson.copies.result[["method", "min_visits", "replicates", "truth"]]
    assert summary.to_numpy().tolist() == [["joint", 1, 2, 0.54], ["two-step", 3, 2, 0.54]]


def test_the_studies_lesson_shows_what_the_library_computes(monkeypatch):
    monkeypatch.setattr(studies, "REPLICATES", 3)
    lesson = studies.Studies(world="heavy-tails")
    lesson.repeats.start(block=True)
    expected = performance(recovery_study("heavy-tails").run(3, lesson.seed, workers=1))
    assert lesson.repeats.result.summary.equals(expected)
    assert "The true γ3 is 0.50. In the first cohort the two-step fit gives" in words(lesson)
