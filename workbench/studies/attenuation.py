"""Why the two-step γ3 is wrong: each mechanism apart, and what each repair does about it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.effect_curve import effect_curve
from workbench.analysis.second_step import TwoStepFit
from workbench.analysis.two_step import line_effects, oracle, regression_calibration, two_step
from workbench.analysis.variability import fit_marker, reliability
from workbench.errors import InputError
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit
from workbench.fitting.run import fit
from workbench.model.names import GAMMA_3
from workbench.simulation.scenario import Scenario
from workbench.simulation.simulate import Simulation, simulate
from workbench.studies.performance import estimate_rows, trusted

MIN_VISITS = 3
CURVE_VISITS = (3, 4, 5, 6, 7, 9, 12, 16, 20)


class Rung(NamedTuple):
    """One analysis on the ladder, which differs in one thing from the rung that it `follows`."""

    method: str
    follows: str | None


RUNGS = {
    "truth": Rung("oracle", None),
    "noise": Rung("two-step", "truth"),
    "filter": Rung("two-step", "noise"),
    "shortened": Rung("two-step", "filter"),
    "landmark": Rung("landmark", "shortened"),
    "calibration": Rung("calibration", "shortened"),
    "joint": Rung("joint", "shortened"),
}


def bias_ladder(
    simulation: Simulation, landmark: float = 1.0, progress: Progress = no_progress
) -> pd.DataFrame:
    """γ3 from the true variances down to the paper's two-step fit, and up again by each repair.

    The rows, by `rung`, are `estimate_rows` with the `step` from the rung before:

    - `truth`: the true effects.
    - `noise`: effects estimated from every scheduled visit, as if the event ended none.
    - `filter`: the same, for only the subjects with three visits during follow-up.
    - `shortened`: from only the visits during follow-up. This is the usual two-step fit.
    - `landmark`, `calibration`, `joint`: the repairs, each on the data of a real study.

    The rungs stand apart only in a large cohort: thousands of subjects, not hundreds.
    """
    *_, ladder = growing_ladder(simulation, landmark, progress)
    return ladder


def growing_ladder(
    simulation: Simulation, landmark: float = 1.0, progress: Progress = no_progress
) -> Iterator[pd.DataFrame]:
    """The `bias_ladder` so far, after each rung."""
    cohort, complete, seed = simulation.cohort, simulation.uninterrupted, simulation.seed
    model = simulation.scenario.model()
    seen_enough = complete.keep_subjects(cohort.visit_counts >= MIN_VISITS, "Three visits")

    def calibrate() -> TwoStepFit:
        marker_fit = fit_marker(cohort, model, seed=seed, progress=lambda s: progress(0.3 * s))
        return regression_calibration(cohort, model, marker_fit=marker_fit)

    fits: dict[str, Callable[[], Fit | TwoStepFit]] = {
        "truth": lambda: oracle(cohort, simulation.effects),
        "noise": lambda: two_step(complete, model),
        "filter": lambda: two_step(seen_enough, model),
        "shortened": lambda: two_step(cohort, model),
        "landmark": lambda: two_step(cohort, model, landmark=landmark),
        "calibration": calibrate,
        "joint": lambda: fit(cohort, model, seed=seed, progress=lambda s: progress(0.4 + 0.6 * s)),
    }
    rows: dict[str, pd.Series] = {}
    for name, (method, follows) in RUNGS.items():
        rows[name] = _gamma_3(method, fits[name], simulation)
        rows[name]["step"] = rows[name]["mean"] - rows[follows]["mean"] if follows else np.nan
        yield pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="rung"))


def attenuation_curve(
    scenario: Scenario,
    visits: Sequence[int] = CURVE_VISITS,
    seed: int = 0,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """The two-step γ3 under noise alone, as `estimate_rows` for each number of `visits`.

    Everybody has that many readings, whenever their event comes. `theory` is the
    true γ3 times the `reliability`.
    """
    tables = []
    for count in visits:
        simulation = simulate(with_visits(scenario, count), seed)
        compute = partial(two_step, simulation.uninterrupted, scenario.model())
        tables.append(_gamma_3("two-step", compute, simulation))
        progress(len(tables) / len(visits))
    curve = pd.DataFrame(tables).reset_index(drop=True).assign(visits=list(visits))
    curve["reliability"] = reliability(visits, scenario.log_variance_variance)
    return curve.assign(theory=curve["truth"] * curve["reliability"])


def effect_curves(simulation: Simulation) -> pd.DataFrame:
    """The paper's Figure 2: the `effect_curve` of the rungs `truth`, `noise` and `shortened`.

    A rung whose curve cannot be estimated has no rows.
    """
    effects = {
        "truth": simulation.effects,
        "noise": line_effects(simulation.uninterrupted),
        "shortened": line_effects(simulation.cohort),
    }
    reference, curves = simulation.scenario.log_variance_mean, []
    for rung, predictors in effects.items():
        with suppress(InputError):
            curves.append(effect_curve(simulation.cohort, predictors, reference).assign(rung=rung))
    if not curves:
        raise InputError("This cohort has too few events to draw the effect of variability.")
    return pd.concat(curves, ignore_index=True)


def with_visits(scenario: Scenario, visits: int) -> Scenario:
    """The scenario with this many visits, over the same span and in the same rhythm."""
    own = scenario.visit_times
    times = np.interp(np.linspace(0, 1, visits), np.linspace(0, 1, len(own)), own)
    return replace(scenario, visit_times=tuple(times.tolist()))


def _gamma_3(
    method: str, compute: Callable[[], Fit | TwoStepFit], simulation: Simulation
) -> pd.Series:
    return (
        trusted(estimate_rows(method, compute, {GAMMA_3: simulation.truth[GAMMA_3]})).iloc[0].copy()
    )
