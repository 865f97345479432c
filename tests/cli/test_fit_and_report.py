import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

import workbench as wb
from workbench.cli import main
from workbench.data.options import OPTION_NAMES
from workbench.fitting.storage import load_fit

ROLES = ["--id=who", "--time=day", "--marker=sbp", "--followup=end", "--event=status"]


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Days, status 1/2 and other names, as statistical packages write them."""
    table = wb.simulate("lesson", seed=4, log_variance_variance=1.0).cohort.to_frame()
    table.columns = ["who", "day", "sbp", "x", "end", "status"]
    table[["day", "end"]] *= 365
    path = tmp_path_factory.mktemp("export") / "cohort.csv"
    table.assign(status=table["status"] + 1, z=table["x"] ** 2).to_csv(path)
    return path


@pytest.fixture
def run(export, capsys):
    def command(name, *options):
        status = main([name, str(export), *ROLES, *map(str, options)])
        return status, *capsys.readouterr()

    return command


def test_fit_prints_only_json_and_saves(run, tmp_path):
    options = ["--covariates=x", "--marker-formula=day + day:x", "--hazard-formula=z"]
    status, out, _ = run("fit", "--event-value=2", "--json", "--save", tmp_path / "f.nc", *options)
    result = json.loads(out)
    assert (status, result["converged"], result["subjects"]) == (0, True, 300)
    assert result["model"] == "correlated"
    assert {"visits", "events", "cpu_seconds"} <= set(result)
    names = {"marker[time]", "marker[x]", "marker[time:x]", "hazard[x]", "hazard[z]"}
    assert names <= set(result["parameters"])
    assert "marker[z]" not in result["parameters"]
    assert list(result["parameters"]["hazard[x]"]) == [
        "mean",
        "sd",
        "lower",
        "upper",
        "ess",
        "rhat",
    ]
    assert load_fit(tmp_path / "f.nc").summary().to_dict("index") == result["parameters"]


def test_model_options_change_the_model(run):
    options = ["--model=shared", "--own-variance", "--baseline=exponential", "--json"]
    names = json.loads(run("fit", "--event-value=2", *options)[1])["parameters"]
    assert "association[log_variance]" in names
    assert "weibull_shape" not in names


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("fit", [], "--event-value"),
        ("fit", ["--event-value=2", "--covariates=age"], "no column 'age'"),
        ("fit", ["--event-value=2", "--priors=flat"], "Unknown prior set"),
        ("fit", ["--event-value=2", "--time-divisor=0"], "above 0"),
        ("fit", ["--event-value=2", "--hazard-formula=open(x)"], "not allowed"),
        ("fit", ["--save=no/such/folder/fit.nc"], "folder that exists"),
        ("report", ["--gamma3=0", "-o", "unwritten"], "compare with zero"),
        ("report", ["--replicates=0", "-o", "unwritten"], "at least 1"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(command, options, cause, run):
    status, out, err = run(command, *options)
    assert (status, out) == (2, "")
    assert cause in err


def test_nothing_is_overwritten(run, export):
    before = export.read_bytes()
    assert run("fit", "--event-value=2", "--save", export)[0] == 2
    assert run("report", "--event-value=2", "-o", export.parent)[0] == 2
    assert export.read_bytes() == before


def test_an_unconverged_fit_is_marked_and_exits_with_3(run, monkeypatch, tmp_path):
    real_fit = wb.fit

    def stuck(*arguments, **options):
        fit = real_fit(*arguments, **options)
        return replace(fit, sample=fit.sample._replace(faults=("stuck",)))

    monkeypatch.setattr(wb, "fit", stuck)
    monkeypatch.setattr("workbench.analysis.every_method.fit", stuck)
    status, out, _ = run("fit", "--event-value=2")
    assert status == 3
    assert "NOT CONVERGED" in out
    status, out, _ = run("report", "--event-value=2", "-o", tmp_path, "--json", "--replicates=2")
    assert status == 3
    assert json.loads(out)[-1]["per_doubling"] is None
    assert "NOT CONVERGED" in (tmp_path / "report.html").read_text()


def test_the_report_holds_everything_and_its_script_repeats_it(run, export, tmp_path):
    options = ["--event-value=2", "--covariates=x", "--time-divisor=365", "--seed=3"]
    status, out, _ = run("report", *options, "--replicates=1", "--workers=1", "-o", tmp_path)
    assert status == 0
    assert {"methods", "parameters", "flow", "left_out", "outliers", "simulation"} <= {
        path.stem for path in tmp_path.glob("tables/*.csv")
    }
    assert len(list(tmp_path.glob("figures/*"))) == 9
    joint = pd.read_csv(tmp_path / "tables/methods.csv").iloc[-1]
    page = (tmp_path / "report.html").read_text()
    assert f"hazard by {joint['per_doubling']:.2f}" in page
    assert "adjusted for x" in page
    assert "Would this design have found it?" in page

    command = [sys.executable, tmp_path / "reproduce.py", export]
    repeated = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    methods, simulation, _ = out.split("\n\n")
    assert methods in repeated
    assert simulation in repeated


def test_help_lists_every_option_without_loading_the_numerical_libraries():
    code = "import sys, workbench.cli as cli\ntry: cli.main([sys.argv[1], '-h'])\n"
    code += "finally: print('loaded:', {'pandas', 'numba'} & set(sys.modules))"
    for command in ("fit", "report"):
        out = subprocess.run(
            [sys.executable, "-c", code, command], capture_output=True, text=True
        ).stdout
        assert "loaded: set()" in out
        assert all(f"--{name.replace('_', '-')}" in out for name in OPTION_NAMES)
