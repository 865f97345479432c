"""Wall time of every feature through every interface, on small and large cohorts.

python benchmarks/features.py [--interfaces python command browser] [--cohorts NAME ...]

Python is timed warm, and each command as a whole new process. The cohorts are simulated, on seeds
and designs that nothing was tuned to. All of it takes about 30 minutes, half of them for `huge`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import slider

import workbench as wb
from workbench.exercises.course import load_course
from workbench.exercises.progress import Record
from workbench.studies.estimators import variability_study
from workbench.studies.table4 import table4_study

SEED = 300_000
# Subjects, scheduled visits, covariates, share with an event.
COHORTS = {
    "tiny": (50, 3, 1, 0.6),
    "wide": (1_000, 50, 15, 0.4),
    "rare": (5_000, 10, 3, 0.02),
    "huge": (50_000, 6, 2, 0.3),
}
REPLICATES = STUDENTS = 10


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

    def keep(name, work):
        return lambda: made.setdefault(name, work())

    def save_and_load():
        wb.save_fit(made["fit"], folder / "a")
        return wb.load_fit(folder / "a")

    def combine():
        fits = {name: made["comparison"].fits[name] for name in ("V", "VII")}
        return wb.predict_combined(fits, cohort, 2, [3, 4])

    return {
        "simulate": lambda: wb.simulate("lesson", SEED, subjects=len(cohort)),
        "read": lambda: wb.read_cohort(table, covariates=cohort.covariates, keep_extremes=True),
        "fit": keep("fit", lambda: wb.fit(cohort)),
        "save and load": save_and_load,
        "subject effects": lambda: made["fit"].subject_effects(),
        "two-step": lambda: wb.two_step(cohort, regression="cox"),
        "time-dependent Cox": lambda: wb.time_dependent_cox(cohort),
        "compare": keep("comparison", lambda: wb.compare(cohort)),
        "predict": keep("risks", lambda: wb.predict(made["fit"], cohort, 2, [3, 4])),
        "accuracy": lambda: wb.accuracy(made["risks"], cohort),
        "combine two models": combine,
        "cross-validate": lambda: wb.cross_validate(made["fit"]),
        "every method": keep("methods", lambda: wb.every_method(cohort)),
        "check the model": keep("checks", lambda: wb.check_model(made["fit"])),
        "write the report": lambda: wb.write_report(
            wb.Analysis(made["methods"], made["checks"]), folder / "python"
        ),
        "simulate my cohort": lambda: wb.simulate_my_cohort(made["methods"], replicates=2),
    }


def as_commands(cohort, table, folder):
    data = [table, "--covariates", ",".join(cohort.covariates), "--keep-extremes"]
    commands = {
        "simulate": ["--set", f"subjects={len(cohort)}", "-o", folder / "simulated.csv"],
        "fit": [*data, "--save", folder / "fit.nc"],
        "two-step": [*data, "--regression", "cox"],
        "compare": data,
        "predict": [folder / "fit.nc", table, "--landmark", "2", "--horizons", "3,4"],
        "report": [*data, "-o", folder / "command"],
    }
    return {name: partial(command, name, *words) for name, words in commands.items()}


def without_a_cohort(folder):
    """What takes no cohort of the user's, or PBC: (in Python, a command's words) by name."""
    fit_pbc = ("fit", folder / "pbc.csv", "--covariates", "x")
    wb.pbc().to_frame().to_csv(fit_pbc[1], index=False)
    for number in range(STUDENTS):
        record = Record(f"Student {number}")
        for exercise in load_course().exercises:
            record = record.with_answer(exercise, "1")
        (folder / record.filename).write_text(record.to_json())
    studies = {
        "table4": table4_study(),
        "variability": variability_study(),
        "correct": wb.recovery_study(),
        "selection": wb.selection_study(),
    }
    simulation = wb.simulate("lesson", SEED)
    return {
        "help": (None, ["--help"]),
        "fit PBC": (lambda: wb.fit(wb.pbc()), fit_pbc),
        "fit PBC, `current-value`": (
            lambda: wb.fit(wb.pbc(), "current-value"),
            [*fit_pbc, "--model", "current-value"],
        ),
        "attenuation curve": (lambda: wb.attenuation_curve(simulation.scenario), None),
        "bias ladder": (lambda: wb.bias_ladder(simulation), None),
        **{
            f"study {name}, {REPLICATES} replicates": (
                partial(study.run, REPLICATES, SEED),
                ["study", name, "--replicates", str(REPLICATES)],
            )
            for name, study in studies.items()
        },
        f"grade {STUDENTS} students, every exercise": (lambda: wb.grade(folder), ["grade", folder]),
        "copy the notebooks": (None, ["notebooks", folder / "course"]),
    }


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


def time_on_cohorts(title, steps_for, names):
    rows = {}
    for name in names:
        cohort = make_cohort(*COHORTS[name])
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "cohort.csv")
            cohort.to_frame().to_csv(table, index=False)
            for step, work in steps_for(cohort, table, Path(folder)).items():
                rows.setdefault(step, []).append(seconds(work))
    print(f"\n|{title}, seconds|{'|'.join(names)}|\n{'|---' * (len(names) + 1)}|")
    for step, cells in rows.items():
        print(f"|{step}|{'|'.join(cells)}|", flush=True)


def time_the_rest(interfaces):
    print("\n|Seconds|Python|Command|\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = without_a_cohort(folder)
        for label, (work, words) in cases.items():
            warm = seconds(work) if work and "python" in interfaces else ""
            cold = seconds(partial(command, *words)) if words and "command" in interfaces else ""
            print(f"|{label}|{warm}|{cold}|", flush=True)
        if "command" in interfaces:
            uncompiled = os.environ | {
                "NUMBA_CACHE_DIR": str(folder / "numba"),
                "PYTENSOR_FLAGS": f"base_compiledir={folder / 'pytensor'}",
            }
            for label in ("fit PBC", "fit PBC, `current-value`"):
                first = seconds(partial(command, *cases[label][1], env=uncompiled))
                print(f"|{label}, first run after installing||{first}|", flush=True)


def warm_up():
    """Import and compile what Python's timings leave out."""
    cohort = make_cohort(*COHORTS["tiny"])
    with tempfile.TemporaryDirectory() as folder:
        for step in in_python(cohort, cohort.to_frame(), Path(folder)).values():
            step()
    wb.fit(wb.pbc(), "current-value")


if __name__ == "__main__":
    interfaces = ("python", "command", "browser")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interfaces", nargs="+", default=interfaces, choices=interfaces)
    parser.add_argument("--cohorts", nargs="+", default=list(COHORTS), choices=COHORTS)
    arguments = parser.parse_args()
    warm_up()
    if "python" in arguments.interfaces:
        time_on_cohorts("Python", in_python, arguments.cohorts)
    if "command" in arguments.interfaces:
        time_on_cohorts("Command", as_commands, arguments.cohorts)
    if {"python", "command"} & set(arguments.interfaces):
        time_the_rest(arguments.interfaces)
    if "browser" in arguments.interfaces:
        print()
        slider.measure()
        with slider.uploading() as in_browser:
            time_on_cohorts("Lesson 10", in_browser, arguments.cohorts)
