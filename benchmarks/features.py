"""Wall time of every feature through every interface, on small and large cohorts.

python benchmarks/features.py [--interfaces python command browser] [--cohorts NAME ...]

Python is timed warm, and each command as a whole new process. The cohorts are simulated, on seeds
and designs that nothing was tuned to.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import slider

import workbench as wb
from workbench.fitting import integrated

SEED = 300_000
# Subjects, scheduled visits, covariates, share with an event.
COHORTS = {
    "tiny": (50, 3, 1, 0.6),
    "wide": (1_000, 50, 15, 0.4),
    "rare": (5_000, 10, 3, 0.02),
    "huge": (50_000, 6, 2, 0.3),
}
# These fit many models, and take minutes on the huge cohort.
MANY_FITS = ("compare", "report")


def make_cohort(subjects, visits, covariates, event_rate):
    schedule = tuple(np.linspace(0, 2 * visits**0.3, visits))
    design = {"subjects": subjects, "visit_times": schedule, "event_rate": event_rate}
    cohort = wb.simulate("lesson", SEED, **design, censoring=(3, 8)).cohort
    rng = np.random.default_rng(SEED)
    extra = {f"z{k}": rng.normal(size=subjects) > 0.7 for k in range(1, covariates)}
    return replace(
        cohort, subjects=cohort.subjects.assign(**extra).astype(dict.fromkeys(extra, float))
    )


def in_python(cohort, table, folder):
    """Each step by name, in an order in which `made` holds what the later ones need."""
    made = {}

    def report():
        methods = wb.every_method(cohort)
        wb.write_report(wb.Analysis(methods, wb.check_model(methods.fit)), folder / "python")

    return {
        "simulate": lambda: wb.simulate("lesson", SEED, subjects=len(cohort)),
        "read": lambda: wb.read_cohort(table, covariates=cohort.covariates, keep_extremes=True),
        "fit": lambda: made.setdefault("fit", wb.fit(cohort)),
        "save and load": lambda: [
            wb.save_fit(made["fit"], folder / "a"),
            wb.load_fit(folder / "a"),
        ],
        "two-step": lambda: wb.two_step(cohort, regression="cox"),
        "predict": lambda: made.setdefault("risks", wb.predict(made["fit"], cohort, 2, [3, 4])),
        "accuracy": lambda: wb.accuracy(made["risks"], cohort),
        "compare": lambda: wb.compare(cohort),
        "report": report,
    }


def as_commands(cohort, table, folder):
    data = [table, "--covariates", ",".join(cohort.covariates), "--keep-extremes"]
    commands = {
        "simulate": ["--set", f"subjects={len(cohort)}", "-o", folder / "simulated.csv"],
        "fit": [*data, "--save", folder / "fit.nc"],
        "two-step": [*data, "--regression", "cox"],
        "predict": [folder / "fit.nc", table, "--landmark", "2", "--horizons", "3,4"],
        "compare": data,
        "report": [*data, "-o", folder / "command"],
    }
    return {name: lambda words=(name, *words): command(*words) for name, words in commands.items()}


def command(*words, **options):
    line = [sys.executable, "-m", "workbench", *words]
    finished = subprocess.run(line, capture_output=True, text=True, **options)
    if finished.returncode not in (0, 3):
        raise RuntimeError(finished.stderr)
    return finished


def seconds(work):
    """As a table's cell, with a mark if the result is an unconverged fit."""
    started = time.perf_counter()
    result = work()
    sound = getattr(result, "converged", True) and getattr(result, "returncode", 0) == 0
    return f"{time.perf_counter() - started:.2f}{'' if sound else ' (not converged)'}"


def time_on_cohorts(title, steps_for, names, everything):
    rows = {}
    for name in names:
        cohort = make_cohort(*COHORTS[name])
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "cohort.csv")
            cohort.to_frame().to_csv(table, index=False)
            for step, work in steps_for(cohort, table, Path(folder)).items():
                skipped = name == "huge" and step in MANY_FITS and not everything
                rows.setdefault(step, []).append("not run" if skipped else seconds(work))
    print(f"\n|{title}, seconds|{'|'.join(names)}|\n{'|---' * (len(names) + 1)}|")
    for step, cells in rows.items():
        print(f"|{step}|{'|'.join(cells)}|", flush=True)


def time_fixed_commands():
    with tempfile.TemporaryDirectory() as name:
        folder, fit_pbc = Path(name), ("fit", Path(name, "pbc.csv"), "--covariates", "x")
        wb.pbc().to_frame().to_csv(folder / "pbc.csv", index=False)
        uncompiled = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}
        cases = {
            "`--help`": lambda: command("--help"),
            "`fit` on PBC, first run after installing": lambda: command(*fit_pbc, env=uncompiled),
            "`fit` on PBC": lambda: command(*fit_pbc),
            "`study table4 --replicates 10`": lambda: command(
                "study", "table4", "--replicates", "10"
            ),
            "`notebooks`": lambda: command("notebooks", folder / "course"),
        }
        print("\n|Command|Seconds|\n|---|---|")
        for label, work in cases.items():
            print(f"|{label}|{seconds(work)}|", flush=True)


if __name__ == "__main__":
    interfaces = ("python", "command", "browser")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interfaces", nargs="+", default=interfaces, choices=interfaces)
    parser.add_argument("--cohorts", nargs="+", default=list(COHORTS), choices=COHORTS)
    parser.add_argument("--everything", action="store_true", help="compare and report on huge too")
    arguments = parser.parse_args()
    integrated.warm_up()
    if "python" in arguments.interfaces:
        with tempfile.TemporaryDirectory() as warm:  # Imports and compiling are not counted.
            first = make_cohort(*COHORTS["tiny"])
            for step in in_python(first, first.to_frame(), Path(warm)).values():
                step()
        time_on_cohorts("Python", in_python, arguments.cohorts, arguments.everything)
    if "command" in arguments.interfaces:
        time_on_cohorts("Command", as_commands, arguments.cohorts, arguments.everything)
        time_fixed_commands()
    if "browser" in arguments.interfaces:
        print()
        slider.measure()
