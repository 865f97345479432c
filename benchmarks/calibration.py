"""Simulation-based calibration of both engines, with a rank plot for every parameter."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from bokeh.io import save
from bokeh.layouts import column, gridplot
from bokeh.models import Div
from bokeh.resources import INLINE
from joblib import Parallel, delayed
from scipy import stats

import workbench as wb
from workbench.plots.style import FAINT, METHOD_COLOURS, blank_figure
from workbench.studies.ranks import truth_ranks, uniformity

MODELS = {"integrated": ("II", "VII", "correlated", "shared"), "nuts": ("VII", "current-value")}
BINS = 10


def rank_plot(name, shares):
    """A histogram, over the band in which 99% of its bars should end."""
    counts, edges = np.histogram(shares, BINS, (0, 1))
    low, high = stats.binom.interval(0.99, len(shares), 1 / BINS)
    plot = blank_figure(name, width=210, height=130, sizing_mode="fixed")
    plot.quad(left=0, right=1, bottom=low, top=high, color=FAINT, alpha=0.6)
    plot.vbar(edges[:-1] + 0.5 / BINS, 0.7 / BINS, top=counts, color=METHOD_COLOURS["joint"])
    return plot


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--integrated", type=int, default=400, help="replicates of each model")
    parser.add_argument("--nuts", type=int, default=60, help="replicates of each model")
    parser.add_argument("--plots", type=Path, default=Path("ranks.html"))
    arguments = parser.parse_args()

    print("|Engine|Model|Fitted|Converged|Parameters|Smallest p|The same, Bonferroni-adjusted|")
    print("|---|---|---|---|---|---|---|")
    sections = []
    for engine, names in MODELS.items():
        seeds = range(1000, 1000 + getattr(arguments, engine))
        for name in names if seeds else ():
            model = wb.named_model(name, covariates=["x"])
            rows = Parallel(-1)(delayed(truth_ranks)(model, engine, seed) for seed in seeds)
            table = pd.DataFrame([row for row in rows if row is not None])
            p = uniformity(table)
            print(
                f"|{engine}|{name}|{len(table)}|{table['converged'].sum()}|{len(p)}"
                f"|{p.min():.3f}|{min(p.min() * len(p), 1):.2f}|",
                flush=True,
            )
            plots = [rank_plot(key, table[key].astype(float)) for key in p.index]
            grid = gridplot(plots, ncols=6, toolbar_location=None)
            sections += [Div(text=f"<h3>{name}, {engine} engine</h3>"), grid]
    save(column(sections), arguments.plots, INLINE, "Ranks of the truth")
