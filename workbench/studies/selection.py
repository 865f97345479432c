"""How often each criterion finds the model that generated the data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from workbench.analysis.comparison import Comparison, compare
from workbench.analysis.criteria import CRITERIA, DRAWS
from workbench.analysis.two_step import line_effects
from workbench.data.lines import subject_lines
from workbench.errors import InputError
from workbench.fitting.engine import Progress, no_progress
from workbench.model.spec import MODELS, PAPER_MODELS, require_choice
from workbench.simulation.scenario import Scenario
from workbench.simulation.simulate import Simulation, simulate
from workbench.studies.performance import NOT_CONVERGED, share_mcse
from workbench.studies.replicates import Study
from workbench.threads import in_threads

QUICK_DRAWS = 500


def scenario_under(model: str, scenario: Scenario | None = None) -> Scenario:
    """The scenario with everything that one of Models I to VII leaves out set to zero."""
    require_choice("model", model, PAPER_MODELS)
    specification = MODELS[model]
    absent = [
        f"{effect}_association"
        for effect in MODELS["VII"].associations
        if effect not in specification.associations
    ]
    absent += ["slope_variance"] * (specification.random_formula == "1")
    absent += ["log_variance_variance"] * (not specification.own_variance)
    zeros: dict[str, Any] = dict.fromkeys(absent, 0.0)
    return replace(scenario or Scenario(), **zeros)


def contrasting_subjects(simulation: Simulation) -> list[str]:
    """Ids of three well-observed subjects: steady and low, steady and high, and unsteady."""
    cohort = simulation.cohort
    level = subject_lines(cohort).mean_marker
    lines = line_effects(cohort).assign(visits=cohort.visit_counts, level=level)
    lines = lines.nlargest(max(len(cohort) // 4, 4), "visits")
    steady = lines.nsmallest(len(lines) // 2, "log_variance")["level"]
    return [steady.idxmin(), steady.idxmax(), lines["log_variance"].idxmax()]


def compare_paper_models(
    simulation: Simulation,
    priors: str = "default",
    draws: int = DRAWS,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Models I to VII on a simulated cohort, with its covariate where the scenario has it."""
    return compare(
        simulation.cohort,
        [simulation.scenario.model(name) for name in PAPER_MODELS],
        priors=priors,
        seed=simulation.seed,
        draws=draws,
        workers=workers,
        progress=progress,
    )


def growing_comparison(
    simulation: Simulation, progress: Progress = no_progress
) -> Iterator[Comparison]:
    """`compare_paper_models` so far, after each model."""
    done: dict[str, Comparison] = {}

    def report(share: float) -> None:
        progress(len(done) / len(PAPER_MODELS))

    def alone(name: str) -> Comparison:
        model = simulation.scenario.model(name)
        return compare(simulation.cohort, [model], seed=simulation.seed, progress=report)

    order = (PAPER_MODELS[0], *PAPER_MODELS[:0:-1])  # The quickest, and then the slowest first.
    for latest, comparison in zip(order, in_threads(alone, order), strict=True):
        done[latest] = comparison
        names = [name for name in PAPER_MODELS if name in done]
        yield Comparison(
            {n: done[n].fits[n] for n in names}, {n: done[n].criteria[n] for n in names}
        )


def selection_study(model: str = "VII", scenario: Scenario | None = None) -> Study:
    """Each replicate simulates from `model`, and records which model each criterion prefers."""
    scenario = scenario_under(model, scenario)
    return Study(f"selection under Model {model}; {scenario}", partial(_select, model, scenario))


def selection_summary(rows: pd.DataFrame) -> pd.DataFrame:
    """By criterion: the share of replicates in which each model was the best.

    `found` is the true model's share, and `best_or_tied` also counts its ties with the best. Both
    have a Monte Carlo error. A replicate in which some model did not converge counts as `failed`.
    """
    criteria = rows["criterion"].unique()
    good = rows[rows["failure"] == ""].assign(
        found=lambda rows: rows["chosen"] == rows["truth"],
        best_or_tied=lambda rows: rows["verdict"].isin(["best", "tie"]),
    )
    summary = pd.crosstab(good["criterion"], good["chosen"], normalize="index")
    summary = summary.reindex(index=criteria, columns=list(PAPER_MODELS), fill_value=0.0)
    count = good["replicate"].nunique()
    for name in ("found", "best_or_tied"):
        summary[name] = good.groupby("criterion")[name].mean()
        summary[f"{name}_mcse"] = share_mcse(summary[name], count)
    summary["replicates"] = rows["replicate"].nunique()
    summary["failed"] = summary["replicates"] - count
    return summary.rename_axis(index="criterion", columns=None).reset_index()


def _select(model: str, scenario: Scenario, seed: int) -> pd.DataFrame:
    rows = pd.DataFrame({"criterion": list(CRITERIA), "truth": model, "chosen": "", "verdict": ""})
    try:
        comparison = compare_paper_models(simulate(scenario, seed), draws=QUICK_DRAWS, workers=1)
    except InputError as error:
        return rows.assign(failure=str(error))
    if not comparison.converged:
        return rows.assign(failure=NOT_CONVERGED)
    rankings = [comparison.ranking(criterion) for criterion in CRITERIA]
    return rows.assign(
        chosen=[ranking["difference"].idxmin() for ranking in rankings],
        verdict=[ranking.loc[model, "verdict"] for ranking in rankings],
        failure="",
    )
