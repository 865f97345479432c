import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import workbench as wb
from workbench.studies.recovery import recovery_study
from workbench.studies.replicates import Study

STUDY = recovery_study(wb.Scenario(subjects=100))

# No __main__ guard, and the experiment is defined in the script itself.
SCRIPT = """
import os, sys, time
import pandas as pd
from workbench.studies.replicates import Study

run = sys.argv[2]

def experiment(seed):
    time.sleep(0.05)
    return pd.DataFrame({"seed": [seed], "process": os.getpid(), "run": run})

def die_halfway(share):
    if share >= 0.5 and run == "die":
        os._exit(9)

rows = Study("script", experiment).run(
    8, checkpoint=sys.argv[1], workers=2, progress=die_halfway
)
print(rows.assign(parent=os.getpid()).to_json())
"""


def counting_study(calls, name="counting"):
    def experiment(seed):
        calls.append(seed)
        value = np.random.default_rng(seed).random()
        return pd.DataFrame({"value": [value, np.nan], "failure": ["", "γ3 is not identified"]})

    return Study(name, experiment)


@pytest.fixture(scope="module")
def in_this_thread():
    return STUDY.run(4, seed=5, workers=1)


def test_results_do_not_depend_on_the_number_of_workers(in_this_thread):
    pd.testing.assert_frame_equal(STUDY.run(4, seed=5, workers=2), in_this_thread, check_exact=True)
    assert in_this_thread["mean"].nunique() == 12


def test_a_dask_cluster_gives_the_local_results(in_this_thread):
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        rows = STUDY.run(4, seed=5, cluster=cluster.scheduler_address)
    pd.testing.assert_frame_equal(rows, in_this_thread, check_exact=True)


def test_an_address_without_a_scheduler_is_refused():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{silent.getsockname()[1]}", "no such scheme://"):
            with pytest.raises(wb.InputError, match="No Dask scheduler answers"):
                STUDY.run(2, cluster=address)


def test_a_killed_script_without_a_guard_resumes_on_other_processes(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    command = [sys.executable, script, tmp_path / "study.jsonl"]
    # Workers that outlived the script would keep its output open, until the timeout.
    assert subprocess.run([*command, "die"], capture_output=True, timeout=120).returncode == 9
    resumed = subprocess.run([*command, "live"], capture_output=True, check=True)
    rows = pd.DataFrame(json.loads(resumed.stdout))
    assert rows["replicate"].tolist() == list(range(8))
    assert rows["run"].value_counts().to_dict() == {"die": 4, "live": 4}
    assert (rows["process"] != rows["parent"]).all()


def test_only_missing_and_half_written_replicates_run_again(tmp_path):
    calls, path = [], tmp_path / "study.jsonl"
    study = counting_study(calls)
    study.run(3, workers=1, checkpoint=path)
    os.truncate(path, path.stat().st_size - 9)
    calls.clear()
    resumed = study.run(5, workers=1, checkpoint=path)
    assert len(calls) == 3
    assert len(study.run(2, workers=1, checkpoint=path)) == 4
    pd.testing.assert_frame_equal(study.run(5, workers=1, checkpoint=path), resumed)
    assert len(calls) == 3
    pd.testing.assert_frame_equal(resumed, study.run(5, workers=1), check_exact=True)


def test_a_version_1_checkpoint_resumes(tmp_path):
    calls = []
    path = shutil.copy(Path(__file__).with_name("checkpoint-v1.jsonl"), tmp_path)
    rows = counting_study(calls).run(3, workers=1, checkpoint=path)
    assert len(calls) == 1
    pd.testing.assert_frame_equal(rows, counting_study([]).run(3, workers=1))


def test_another_file_is_neither_used_nor_changed(tmp_path):
    own, data = tmp_path / "study.jsonl", tmp_path / "data.csv"
    counting_study([]).run(1, workers=1, checkpoint=own)
    data.write_text("id,time\n1,0\n")
    before = own.read_bytes(), data.read_bytes()
    for name, seed, path, message in [
        ("other", 0, own, "belongs to"),
        ("counting", 1, own, "belongs to"),
        ("counting", 0, data, "not a study checkpoint"),
    ]:
        with pytest.raises(wb.InputError, match=message):
            counting_study([], name).run(2, seed, workers=1, checkpoint=path)
    assert (own.read_bytes(), data.read_bytes()) == before


def test_an_experiment_may_change_a_large_array_in_a_worker_as_it_may_here():
    scratch = np.zeros(300_000)

    def experiment(seed):
        scratch[:] = 1
        return pd.DataFrame({"total": [scratch.sum()]})

    assert Study("large", experiment).run(2, workers=2)["total"].tolist() == [300_000] * 2


def test_a_worker_that_dies_is_explained():
    with pytest.raises(ChildProcessError, match="A worker process died"):
        Study("fatal", lambda seed: os._exit(9)).run(2, workers=2)


@pytest.mark.parametrize("columns", [{0: [1]}, {"day": [pd.Timestamp(0)]}])
def test_a_table_that_would_not_come_back_from_a_checkpoint_is_refused(columns, tmp_path):
    with pytest.raises(wb.InputError, match="only numbers and text"):
        Study("odd", lambda seed: pd.DataFrame(columns)).run(1, checkpoint=tmp_path / "study")


def test_raising_from_progress_cancels_the_rest():
    def cancel(share):
        raise KeyboardInterrupt

    calls = []
    with pytest.raises(KeyboardInterrupt):
        counting_study(calls).run(50, workers=1, progress=cancel)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("replicates", "options"), [(0, {}), (10**9, {}), (2, {"seed": -1}), (2, {"workers": 0})]
)
def test_impossible_requests_are_refused(replicates, options):
    with pytest.raises(wb.InputError, match="must"):
        STUDY.run(replicates, **options)
