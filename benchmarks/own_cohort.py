"""Time and memory of reading and fitting a large cohort, and how they grow with its size.

    python benchmarks/own_cohort.py [--largest N] [--report]
    python benchmarks/own_cohort.py -- FILE [the data options of `workbench fit`]

By default the cohort is simulated at the size of NAFLD's HDL data: 15,205 subjects, about 160,000
readings and 8% events. A larger cohort is a larger simulation, or copies of the file's subjects.
Each row is a new process, so that its peak memory is its own. Compiling is not counted.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import workbench as wb
from workbench.cli.data_options import add_data_options, cohort_from

NAFLD_SUBJECTS = 15_205
NAFLD_LIKE = {
    "visit_times": tuple(step * 0.75 - 3 for step in range(24)),
    "censoring": (0.1, 10.0),
    "event_rate": 0.08,
    "slope_variance": 0.05,
}


def write_cohort(path, factor, data_options):
    if data_options:
        parser = argparse.ArgumentParser()
        add_data_options(parser)
        table = cohort_from(parser.parse_args(data_options)).to_frame()
        table = pd.concat(table.assign(id=table["id"] + f"-{copy}") for copy in range(factor))
    else:
        simulation = wb.simulate("lesson", 1, subjects=factor * NAFLD_SUBJECTS, **NAFLD_LIKE)
        table = simulation.cohort.to_frame()
    table.to_csv(path, index=False)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def measure(path, with_report):
    threadpool_limits(1)
    covariates = list(pd.read_csv(path, nrows=0).columns[3:-2])
    wb.fit(wb.pbc())
    cohort, reading = timed(lambda: wb.read_cohort(path, covariates=covariates, keep_extremes=True))
    fit, fitting = timed(lambda: wb.fit(cohort))
    row = {
        "Subjects": len(cohort),
        "Readings": len(cohort.visits),
        "Read, CPU s": reading,
        "Fit, CPU s": fitting,
        "Converged": fit.converged,
        "Peak MB": peak_megabytes(),
    }
    if with_report:
        _, row["Whole report, CPU s"] = timed(lambda: write_report(cohort))
        row["Peak MB with it"] = peak_megabytes()
    return row


def write_report(cohort):
    comparison = wb.every_method(cohort)
    with tempfile.TemporaryDirectory() as folder:
        wb.write_report(wb.Analysis(comparison, wb.check_model(comparison.fit)), folder)


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit // 10**6


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def print_markdown(rows):
    def cell(value):
        if isinstance(value, bool):
            return "yes" if value else "NO"
        return format(value, {float: ",.1f", int: ","}.get(type(value), ""))

    names = list(rows[0])
    for cells in (names, ["---"] * len(names), *(map(cell, row.values()) for row in rows)):
        print("|" + "|".join(cells) + "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--largest", type=int, default=10, help="times the size; default: 10")
    parser.add_argument("--report", action="store_true", help="also time every method and export")
    parser.add_argument("data", nargs="*", help="after --, a file and its data options")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cohort.csv"
        wb.pbc().to_frame().to_csv(path, index=False)
        rows.append({"Cohort": "PBC"} | in_new_process(measure, path, arguments.report))
        for factor in sorted({1, arguments.largest}):
            in_new_process(write_cohort, path, factor, arguments.data)
            name = f"{'The file' if arguments.data else 'Like NAFLD'} × {factor}"
            rows.append({"Cohort": name} | in_new_process(measure, path, arguments.report))
    print_markdown(rows)
    if arguments.largest > 1:
        time_growth, memory_growth = (rows[2][k] / rows[1][k] for k in ("Fit, CPU s", "Peak MB"))
        print(
            f"\nAt {arguments.largest} times the size, the fit takes {time_growth:.1f} times as "
            f"long and {memory_growth:.1f} times the memory."
        )


if __name__ == "__main__":
    main()
