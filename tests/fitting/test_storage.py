"""Saving and loading fits."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import workbench as wb
from workbench.data.examples import pbc_table
from workbench.fitting import storage
from workbench.fitting.storage import fit_bytes, load_fit, save_fit

VERSION_1 = Path(__file__).with_name("fit-v1.nc")


@pytest.fixture(scope="module")
def fit():
    table = pbc_table().rename(columns={"age": "âge/10 <b>", "time": "years"})
    table["id"] = table["id"].str.zfill(3)
    cohort = wb.read_cohort(table, time="years", covariates=["âge/10 <b>", "sex"])
    return wb.fit(cohort, "V", priors=wb.PaperPriors(variance=100.0), seed=4)


def test_a_loaded_fit_is_the_same_and_predicts_the_same(fit, tmp_path):
    save_fit(fit, tmp_path / "fit.nc")
    loaded = load_fit(tmp_path / "fit.nc")
    assert (loaded.model, loaded.priors, loaded.to_dict()) == (fit.model, fit.priors, fit.to_dict())
    assert (loaded.cohort.options, loaded.cohort.flow) == (fit.cohort.options, fit.cohort.flow)
    pd.testing.assert_frame_equal(loaded.cohort.to_frame(), fit.cohort.to_frame())
    first, second = (wb.predict(each, fit.cohort, 2, [3, 6], draws=20) for each in (fit, loaded))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_a_fault_travels_with_the_fit(fit):
    marked = replace(fit, sample=fit.sample._replace(faults=("It diverged.",)))
    assert load_fit(fit_bytes(marked)).warnings[0] == "Not converged: It diverged."


def test_a_failed_save_leaves_the_old_file(fit, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    target = tmp_path / "fit.nc"
    target.write_text("the old fit")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_fit(fit, target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the old fit"]


def test_what_is_not_a_fit_is_refused(fit):
    other = bytes(xr.Dataset({"a": 1}).to_netcdf(engine="h5netcdf"))
    for content in (b"", b"id,time\n1,0\n", fit_bytes(fit)[:5000], other):
        with pytest.raises(wb.InputError, match="not a saved fit"):
            load_fit(content)


def test_a_later_format_asks_for_an_upgrade(fit, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        content = fit_bytes(fit)
    with pytest.raises(wb.InputError, match="Upgrade"):
        load_fit(content)


def test_format_1_still_opens_and_means_the_same():
    """Made-up draws of a spline model of 40 PBC patients, and what they gave when saved."""
    fit = load_fit(VERSION_1)
    assert (len(fit.cohort), fit.model.baseline, fit.converged) == (40, "spline", False)
    found = wb.predict(fit, fit.cohort, 2, [4, 8], method="plug-in")["survival"][2:4]
    assert np.array(found) == pytest.approx([0.9459, 0.7985], abs=2e-3)
