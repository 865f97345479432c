"""Lessons 7 to 9 without a browser, and the cache of their slow fits."""

from types import SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from workbench.fitting.engine import no_progress
from workbench.fitting.storage import fit_bytes, load_fit
from workbench.lessons import association, fit_process, slow_fits
from workbench.lessons.patient import Patient
from workbench.lessons.patient.cases import TWINS


@pytest.mark.parametrize(("noise_sd", "interval", "truth"), [(2, 0.5, 1.5), (1, 4, 1), (1, 1, 0)])
def test_noise_attenuates_the_cox_model_and_the_true_path_does_not(noise_sd, interval, truth):
    table = wb.compare_with_cox(wb.marker_study(truth, noise_sd, interval, subjects=1000))
    assert table.at["true-path", "mean"] == pytest.approx(truth, abs=0.15)
    assert (table.at["last-reading", "upper"] < 0.9 * truth) == (truth > 0)
    assert table.loc["joint"].isna().all()


def test_the_twins_share_a_line_and_part_ways():
    steady, unsteady = Patient(source=TWINS, visit=8).result
    lines = [
        np.polyfit(case.patient.time[:8], case.patient.marker[:8], 1) for case in (steady, unsteady)
    ]
    assert lines[0] == pytest.approx(lines[1])
    assert steady.outlooks["survival"].iloc[-1] > unsteady.outlooks["survival"].iloc[-1] + 0.15


@pytest.mark.parametrize("edits", [[[0, "a", 1]], [[0, 1]], [[0, 1, 1e9]], [3], [[0, 1, 1]] * 99])
def test_unusable_readings_from_a_link_are_explained(edits):
    assert Patient(edits=edits).job.state == "failed"


def test_a_patient_with_one_visit_stays_at_it():
    lesson = Patient(first=10, visit=20)
    assert len(lesson.result[0].curves) == 1
    assert "Patient 10, at year 0.0" in lesson.sentence(lesson.result)


@pytest.fixture
def quick_structures(monkeypatch):
    quick = {name: association.STRUCTURES[name] for name in ("shared", "correlated")}
    monkeypatch.setattr(association, "STRUCTURES", quick)


def test_structures_are_compared_cross_validated_and_stacked(quick_structures):
    lesson = association.Association(patient=2, landmark=8, window=5)
    assert "chance of living from year 8 to 13" in lesson.sentence(lesson.result)
    assert lesson.result.weights.groupby("landmark")["weight"].sum().to_numpy() == pytest.approx(1)
    lesson.validation.start(block=True)
    assert lesson.validation.result["weight"].sum() == pytest.approx(1)


def test_a_patients_outlook_is_shown_before_any_slow_fit_is_asked_for(monkeypatch):
    def quick_fit(cohort, model, progress):
        return wb.fit(cohort, model, engine="integrated")

    monkeypatch.setattr(association, "_fits", {})
    monkeypatch.setattr(association, "cached_fit", quick_fit)
    settings = SimpleNamespace(patient=2, landmark=5, window=3, variability=True)
    first = next(association.Association.compute(settings, no_progress))
    assert list(first.curves) == ["shared", "correlated", "averaged"]


def test_nothing_is_predicted_for_a_patient_who_has_died(quick_structures):
    lesson = association.Association(patient=1, variability=False)
    assert not lesson.result.curves
    assert "follow-up had ended by year 5" in lesson.sentence(lesson.result)


def test_slow_fits_are_kept_by_data_model_and_version(tmp_path, monkeypatch):
    cohort, made = wb.pbc(), []
    content = fit_bytes(wb.fit(cohort, "I"))
    monkeypatch.setattr(slow_fits, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(slow_fits._process, "fit", lambda *question: made.append(1) or content)

    def is_fitted(cohort=cohort, model="area"):
        made.clear()
        slow_fits.cached_fit(cohort, wb.MODELS[model])
        return bool(made)

    assert is_fitted()
    assert not is_fitted(wb.pbc())
    next(tmp_path.glob("fits/*.nc")).write_text("damaged")
    assert is_fitted()
    assert is_fitted(model="current-value")
    assert is_fitted(cohort.keep_visits(cohort.time < 14, "One reading fewer"))
    monkeypatch.setattr(slow_fits, "_code_version", lambda: "the next release")
    assert is_fitted()


def test_the_other_process_keeps_a_cancelled_fit_and_outlives_a_refusal():
    def cancel(share):
        raise InterruptedError

    process, question = fit_process.FitProcess(), {"cohort": wb.pbc(), "model": "I"}
    with pytest.raises(wb.InputError, match="Unknown model"):
        process.fit("wrong", question | {"model": "VIII"}, no_progress)
    with pytest.raises(InterruptedError):
        process.fit("right", question, cancel)
    assert load_fit(process.fit("right", {}, no_progress)).model.name == "I"
