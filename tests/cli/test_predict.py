"""`workbench fit --save`, and then `workbench predict`."""

import json
from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from workbench.cli import main
from workbench.data.examples import pbc_table

TABLE = pbc_table().assign(
    bili=lambda t: np.exp(t["marker"]), site=lambda t: t["id"].astype(int) % 3
)
TABLE = TABLE.drop(columns="marker").rename(columns={"id": "patient", "time": "year"})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predict")
    TABLE.to_csv(folder / "pbc.csv", index=False)
    options = "--id patient --time year --marker bili --log-marker"
    options += " --covariates sex,site --categorical site"
    assert (
        main(["fit", str(folder / "pbc.csv"), *options.split(), "--save", str(folder / "fit.nc")])
        == 0
    )
    return folder / "fit.nc"


@pytest.fixture
def predict(saved, tmp_path, capsys):
    def run(table, *options, fit=saved):
        table.to_csv(tmp_path / "new.csv", index=False)
        capsys.readouterr()
        times = ["--landmark", "5", "--horizons", "6,8", "--json"]
        status = main(["predict", str(fit), str(tmp_path / "new.csv"), *times, *options])
        out, err = capsys.readouterr()
        return status, json.loads(out or "null"), err

    return run


def patient(number):
    return TABLE[TABLE["patient"] == str(number)].drop(columns=["followup", "event"])


def test_one_patient_without_an_outcome_is_read_as_the_fit_was(predict, saved):
    fit = wb.load_fit(saved)
    expected = wb.predict(fit, fit.cohort, 5, [6, 8]).query("id == '2'")
    status, rows, _ = predict(patient(2)[::-1])
    assert status == 0
    assert [(row["id"], row["landmark"], row["horizon"]) for row in rows] == [
        ("2", 5, 6),
        ("2", 5, 8),
    ]
    for column in ("survival", "lower", "upper"):
        assert [row[column] for row in rows] == pytest.approx(list(expected[column]))
    assert predict(patient(2).rename(columns={"year": "t"}), "--time", "t")[1] == rows


def test_later_readings_and_outcomes_change_nothing(predict):
    altered = patient(2).assign(
        event="?", followup=-1, bili=lambda t: t["bili"].mask(t["year"] > 5, 9e5)
    )
    assert predict(altered)[1] == predict(patient(2))[1]


def test_a_patient_without_readings_is_labelled(predict):
    _, rows, _ = predict(patient(2).head(1).assign(bili=np.nan), "--plug-in")
    assert (rows[0]["note"], rows[0]["lower"]) == ("no readings: population prediction", None)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (patient(2).assign(site=7), [], "'site' has the level '7'"),
        (patient(2).drop(columns="sex"), [], "sex"),
        (patient(2), ["--horizons", "3"], "before the landmark"),
    ],
)
def test_bad_input_is_named(predict, table, options, message):
    status, rows, errors = predict(table, *options)
    assert (status, rows) == (2, None)
    assert message in errors


def test_an_unconverged_fit_made_in_python_is_marked(predict, tmp_path):
    fit = wb.fit(wb.pbc(("x", "sex")), "V")
    wb.save_fit(
        replace(fit, sample=fit.sample._replace(faults=("It diverged.",))), tmp_path / "bad.nc"
    )
    status, rows, errors = predict(pbc_table().head(5), fit=tmp_path / "bad.nc")
    assert (status, rows[0]["note"]) == (3, "fit not converged")
    assert "It diverged." in errors
