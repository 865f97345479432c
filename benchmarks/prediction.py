"""The talk's models on PBC: sampling efficiency, time to a first fit, and time to predict.

python benchmarks/prediction.py [--cold] [--heart-valve heart_valve.csv]

Each fit runs in a new process. With --cold, it has an empty cache of compiled code.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import workbench as wb

# JMbayes2 0.6-5 at its default settings, recorded on one core of the machine in docs/benchmarks.md.
PEER_ESS_PER_SECOND = {"linear": 5, "spline": 0.3}
PEER_SECONDS = {"curve": 0.26, "accuracy": 7}


def question(name, heart_valve):
    if name == "linear":
        return wb.pbc(), wb.named_model("current-value", hazard_formula="x", baseline="spline")
    if name == "spline":
        cohort, group = wb.pbc(("x", "age", "sex")), "x"
    else:
        columns = {"id": "num", "marker": "log.grad", "followup": "fuyrs", "event": "status"}
        cohort, group = (
            wb.read_cohort(heart_valve, **columns, covariates=["hs", "age", "sex"]),
            "hs",
        )
    return cohort, wb.named_model(
        "current-value",
        marker_formula=f"ns(time, 3) * {group}",
        random_formula="ns(time, 3)",
        hazard_formula=f"{group} + age + sex",
        baseline="spline",
    )


def fit_here(name, heart_valve, path):
    fit = wb.fit(*question(name, heart_valve))
    print(json.dumps(time.process_time()))
    wb.save_fit(fit, path)


def sampling(folder, cold, heart_valve):
    print(
        "| Model | Converged | Smallest ESS | ESS per CPU s | × JMbayes2 "
        "| With imports and compiling | × JMbayes2 | Seconds in a new process |"
    )
    print("|---" * 8 + "|")
    for name in [*PEER_ESS_PER_SECOND, *(["heart valve"] if heart_valve else [])]:
        cache = (
            {"PYTENSOR_FLAGS": f"base_compiledir={folder / name.replace(' ', '')}"} if cold else {}
        )
        command = [
            sys.executable,
            __file__,
            "--fit",
            name,
            str(heart_valve),
            str(folder / f"{name}.nc"),
        ]
        started = time.perf_counter()
        cpu = json.loads(subprocess.check_output(command, env=os.environ | cache))
        seconds = time.perf_counter() - started
        fit = wb.load_fit(folder / f"{name}.nc")
        ess, peer = fit.summary()["ess"].min(), PEER_ESS_PER_SECOND.get(name)
        rates = [
            f"{ess / s:.0f} | {f'{ess / s / peer:.1f}' if peer else ''}"
            for s in (fit.cpu_seconds, cpu)
        ]
        print(
            f"| {name} | {fit.converged} | {ess:.0f} | {' | '.join(rates)} | {seconds:.1f} |",
            flush=True,
        )


def predicting(fit):
    cohort = fit.cohort
    patient = wb.one_patient(cohort, 2)
    cases = {
        "curve": (
            "One patient's curve and band, 30 horizons",
            21,
            lambda: wb.predict(fit, patient, 5, np.linspace(5, 14, 30)),
        ),
        "accuracy": (
            "AUC and Brier score, year 5 to 8, with predicting",
            5,
            lambda: wb.accuracy(wb.predict(fit, cohort, 5, 8), cohort),
        ),
    }
    print("\n| Linear model, spline baseline | CPU ms | JMbayes2's time ÷ this |\n|---|---|---|")
    for key, (name, repeats, work) in cases.items():
        work()
        seconds = np.median(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))
        print(f"| {name} | {1000 * seconds:.0f} | {PEER_SECONDS[key] / seconds:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--heart-valve", type=Path, help="joineR's heart.valve as a CSV file")
    parser.add_argument("--fit", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.fit:
        fit_here(*arguments.fit)
    else:
        with tempfile.TemporaryDirectory() as folder:
            sampling(Path(folder), arguments.cold, arguments.heart_valve)
            predicting(wb.load_fit(Path(folder) / "linear.nc"))
