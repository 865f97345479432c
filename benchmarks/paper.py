"""How long the paper's tables take: the seven-model comparison, Table 4 and the two-step fits.

python benchmarks/paper.py [--engines]
"""

import argparse
import os
import timeit

import numpy as np

import workbench as wb
from workbench.analysis.comparison import compare
from workbench.analysis.two_step import two_step
from workbench.studies.selection import compare_paper_models
from workbench.studies.table4 import table4_study


def speed():
    small, trial = wb.simulate("paper-b", 0), wb.simulate("ohts", 0)
    large = wb.simulate("paper-b", 0, subjects=200_000).cohort
    compare_paper_models(small, draws=100)  # Compiling and imports are not counted.
    two_step(small.cohort, regression="cox")
    cases = [
        ("Seven models, four criteria, N = 300", lambda: compare_paper_models(small), 3, None),
        (
            "Seven models, four criteria, N = 1,618",
            lambda: compare_paper_models(trial, "paper"),
            1,
            28,
        ),
        ("Table 4, 100 replicates of each scenario", lambda: table4_study().run(100), 1, 100),
        ("Two-step Weibull, N = 300", lambda: two_step(small.cohort), 21, None),
        ("Two-step Cox, N = 300", lambda: two_step(small.cohort, regression="cox"), 5, None),
        ("Two-step Weibull, N = 200,000", lambda: two_step(large), 3, None),
        ("Two-step Cox, N = 200,000", lambda: two_step(large, regression="cox"), 1, None),
    ]
    print(f"| Work, on {os.cpu_count()} cores | Seconds | Hours in the paper |\n|---|---|---|")
    for name, work, repeats, hours in cases:
        seconds = np.median(timeit.repeat(work, number=1, repeat=repeats))
        print(f"| {name} | {seconds:.3g} | {hours or ''} |", flush=True)


def agreement():
    first, second = (
        compare(wb.pbc(), priors="paper", engine=engine).ranking()
        for engine in ("integrated", "nuts")
    )
    gaps = (first["value"] - second["value"]) / np.hypot(first["mcse"], second["mcse"])
    print("| Conditional DIC on PBC | integrated | nuts | Gap ÷ its MC error |\n|---|---|---|---|")
    for model, gap in gaps.items():
        cells = ("{value:.1f} ± {mcse:.1f}".format(**own.loc[model]) for own in (first, second))
        print(f"| {model} | {' | '.join(cells)} | {gap:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", action="store_true", help="compare the engines' DIC instead")
    agreement() if parser.parse_args().engines else speed()
