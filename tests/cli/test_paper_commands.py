import json

import pytest

import workbench as wb
from workbench.analysis.two_step import two_step
from workbench.cli import main
from workbench.model.names import GAMMA_3


@pytest.fixture(scope="module")
def cohort():
    return wb.simulate("paper-b", 1, subjects=150).cohort


@pytest.fixture(scope="module")
def file(cohort, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "cohort.csv"
    cohort.to_frame().to_csv(path, index=False)
    return str(path)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.cli.study.user_cache_path", lambda name: tmp_path)
    return tmp_path / "studies"


def run_json(capsys, *words):
    assert main([*words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_two_step_prints_what_python_gives(cohort, file, capsys):
    words = ["two-step", file, "--covariates", "x", "--estimator", "arv", "--regression", "cox"]
    printed = run_json(capsys, *words)
    expected = two_step(cohort, estimator="arv", regression="cox")
    assert printed["parameters"][GAMMA_3]["mean"] == pytest.approx(expected.estimates[GAMMA_3])
    assert sum(printed["left_out"].values()) == len(expected.left_out)
    assert main(words) == 0
    assert "Hazard ratio per doubling" in capsys.readouterr().out


def test_compare_prints_seven_rows(file, capsys):
    rows = run_json(capsys, "compare", file, "--covariates", "x", "--draws", "200")
    assert [row["model"] for row in rows] == ["I", "II", "III", "IV", "V", "VI", "VII"]
    for row in rows:
        assert row["dic"] == pytest.approx(row["mean_deviance"] + row["p_d"])
        assert row["marginal_dic"] == pytest.approx(-2 * row["elpd_loo"], abs=15)


@pytest.mark.parametrize(
    ("study", "count", "fields"),
    [
        ("table4", 52, {"scenario", "method", "parameter", "truth", "mean", "coverage", "lower"}),
        ("variability", 12, {"scenario", "estimator", "bias_percent"}),
        ("curved", 3, {"method", "bias", "empirical_se", "coverage", "power"}),
    ],
)
def test_a_study_prints_its_rows_and_clears_its_checkpoint(study, count, fields, cache, capsys):
    rows = run_json(capsys, "study", study, "--replicates", "1", "--workers", "1")
    assert len(rows) == count
    assert fields <= rows[0].keys()
    assert not list(cache.iterdir())


def test_an_interrupted_study_resumes_without_being_asked(cache, capsys, monkeypatch):
    seeds = []

    def simulate_until_interrupted(scenario, seed):
        seeds.append(seed)
        if len(seeds) == 2:
            raise KeyboardInterrupt
        return wb.simulate(scenario, seed)

    monkeypatch.setattr("workbench.studies.recovery.simulate", simulate_until_interrupted)
    words = ["study", "correct", "--replicates", "2", "--workers", "1"]
    assert main(words) == 130
    assert run_json(capsys, *words)[0]["replicates"] == 2
    assert seeds.count(seeds[0]) == 1


def test_bad_options_exit_with_a_message(file, cache, capsys):
    for words, message in [
        (["study", "table4", "--replicates", "0"], "replicates must be"),
        (["compare", file, "--models", "VIII"], "Unknown model"),
        (["two-step", file, "--min-visits", "9"], "Nobody is left"),
    ]:
        assert main(words) == 2
        assert message in capsys.readouterr().err
