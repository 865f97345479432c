"""The paper's analysis of the Ocular Hypertension Treatment Study, on a simulated copy of it.

The trial's data are not public. `simulate("ohts")` draws a cohort from the published Model VII.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from workbench.analysis.comparison import Comparison
from workbench.analysis.two_step import line_effects, two_step
from workbench.analysis.variability import fit_marker
from workbench.data.cohort import Cohort
from workbench.fitting.engine import Progress, no_progress, part_of
from workbench.fitting.run import fit
from workbench.model.names import GAMMA_3
from workbench.model.priors import PaperPriors
from workbench.model.spec import require_choice
from workbench.simulation.simulate import Simulation, simulate
from workbench.studies.performance import estimate_rows, trusted
from workbench.studies.published import published
from workbench.studies.replicates import Study
from workbench.studies.selection import compare_paper_models

METHODS = ("joint", "joint-v", "marker-only", "two-step")
PRIOR_VARIANCES = (1000, 100, 10, 1)


def trial_cohort(simulation: Simulation, min_visits: int = 1) -> Cohort:
    """The participants with at least this many visits. The paper asks for one, three or five."""
    cohort = simulation.cohort
    return cohort.keep_subjects(cohort.visit_counts >= min_visits, f"At least {min_visits} visits")


def visit_table(cohort: Cohort) -> pd.DataFrame:
    """Table 1: participants by number of visits and outcome, beside the published counts."""
    paper = published("table1").set_index("visits")
    table = paper.add_prefix("published_")
    for column, who in (("without_event", ~cohort.event), ("with_event", cohort.event)):
        visits = np.minimum(cohort.visit_counts[who], len(paper))
        table[column] = np.bincount(visits, minlength=len(paper) + 1)[1:]
    table.loc["Total"] = table.sum()
    return table.reset_index()


def line_table(cohort: Cohort) -> pd.DataFrame:
    """For Figure 1: the `line_effects`, follow-up and event of everybody with three visits."""
    return line_effects(cohort).dropna().join(cohort.subjects[["followup", "event"]])


def line_trends(lines: pd.DataFrame) -> pd.DataFrame:
    """Figure 1's curves: a cubic in follow-up for each effect, with and without the event."""
    curves = []
    for event, rows in lines.groupby("event"):
        first, last = rows["followup"].quantile([0.01, 0.99])
        grid = np.linspace(first, last, 40)
        degree = min(3, rows["followup"].nunique() - 1)
        curve = {
            effect: np.polynomial.Polynomial.fit(rows["followup"], rows[effect], degree)(grid)
            for effect in ("intercept", "slope", "log_variance")
        }
        curves.append(pd.DataFrame(curve).assign(followup=grid, event=event))
    return pd.concat(curves, ignore_index=True)


def trial_comparison(
    simulation: Simulation, workers: int | None = None, progress: Progress = no_progress
) -> Comparison:
    """Table 2: Models I to VII, with the paper's priors, for everybody with a visit."""
    seen = replace(simulation, cohort=trial_cohort(simulation))
    return compare_paper_models(seen, "paper", workers=workers, progress=progress)


def table3_column(
    simulation: Simulation, method: str, min_visits: int = 1, progress: Progress = no_progress
) -> pd.DataFrame:
    """One of `METHODS` on the `trial_cohort`, with the paper's priors, as `estimate_rows`.

    `joint` is Model VII and `joint-v` Model V. The paper's figures for this subset, where it has
    them, are in `published_mean`, `published_lower` and `published_upper`.
    """
    require_choice("method", method, METHODS)
    cohort, seed = trial_cohort(simulation, min_visits), simulation.seed
    model = simulation.scenario.model("V" if method == "joint-v" else "VII")
    sampler = fit_marker if method == "marker-only" else fit
    paper = published("table3").query("method == @method")
    rows = estimate_rows(
        method,
        lambda: (
            two_step(cohort, model)
            if method == "two-step"
            else sampler(cohort, model, priors="paper", seed=seed, progress=progress)
        ),
        {name: simulation.truth[name] for name in paper["parameter"]},
    )
    paper = paper.query("min_visits == @min_visits").set_index("parameter")
    limits = paper[["mean", "lower", "upper"]].add_prefix("published_")
    return trusted(rows).assign(min_visits=min_visits).join(limits, on="parameter")


def analyses(min_visits: int) -> list[tuple[str, int]]:
    """Each method with the fewest visits that it needs, and with `min_visits` if that is more."""
    return [
        (method, visits)
        for method, fewest in (("joint", 1), ("two-step", 3))
        for visits in sorted({fewest, max(fewest, min_visits)})
    ]


def copies_study(gamma3: float, min_visits: int) -> Study:
    """Each replicate is a new copy of the trial, with the γ3 of each of the `analyses`."""
    name = f"copies of the trial at γ3 = {gamma3}, with {min_visits} visits"
    return Study(name, partial(_one_copy, gamma3, min_visits))


def _one_copy(gamma3: float, min_visits: int, seed: int) -> pd.DataFrame:
    simulation = simulate("ohts", seed, log_variance_association=gamma3)
    rows = pd.concat(table3_column(simulation, *key) for key in analyses(min_visits))
    return rows[rows["parameter"] == GAMMA_3]


def sensitivity(simulation: Simulation, progress: Progress = no_progress) -> pd.DataFrame:
    """Model VII's `estimate_rows` for the hazard under each `variant` that the paper tries.

    Every prior (normal, on the precisions, and on ρ) has variance 1,000, 100, 10 or 1. Then come
    the paper's final priors, with a Weibull baseline and with ρ fixed at 1.
    """
    cohort, model = trial_cohort(simulation), simulation.scenario.model()
    variants = {
        f"Prior variances {variance:,}": (
            model,
            PaperPriors(f"variance {variance}", variance, variance, variance),
        )
        for variance in PRIOR_VARIANCES
    }
    variants["The paper's priors"] = (model, PaperPriors())
    variants["The same, ρ fixed at 1"] = (replace(model, baseline="exponential"), PaperPriors())
    tables = []
    for done, (variant, (specification, priors)) in enumerate(variants.items()):
        report = part_of(progress, done, len(variants))
        names = ["association[intercept]", "association[slope]", GAMMA_3]
        names += ["weibull_shape"] * (specification.baseline == "weibull")
        compute = partial(
            fit, cohort, specification, priors=priors, seed=simulation.seed, progress=report
        )
        rows = estimate_rows("joint", compute, {name: simulation.truth[name] for name in names})
        tables.append(trusted(rows).assign(variant=variant))
    return pd.concat(tables, ignore_index=True)
