"""Does each method recover the parameters that generated the data?"""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from workbench.analysis.second_step import TwoStepFit
from workbench.analysis.two_step import oracle, two_step
from workbench.analysis.variability import fit_marker
from workbench.fitting.result import Fit
from workbench.fitting.run import fit
from workbench.model.names import GAMMA_3
from workbench.model.priors import Priors
from workbench.model.spec import require_choice
from workbench.simulation.scenario import Scenario, named_scenario
from workbench.simulation.simulate import Simulation, simulate
from workbench.studies.performance import estimate_rows
from workbench.studies.replicates import Study

METHODS = ("oracle", "two-step", "joint")

WORLDS = {
    "correct": Scenario(),
    "heavy-tails": Scenario(error_df=3),
    "curved": Scenario(curvature=0.5),
}
"""The first lesson's scenario, and two in which the joint model is wrong."""


def method_fits(
    simulation: Simulation, priors: Priors | str = "default"
) -> dict[str, Callable[[], Fit | TwoStepFit]]:
    """For each method, a function that fits it to the simulated cohort."""
    cohort, model, seed = simulation.cohort, simulation.scenario.model(), simulation.seed
    return {
        "oracle": lambda: oracle(cohort, simulation.effects),
        "two-step": lambda: two_step(cohort, model),
        "joint": lambda: fit(cohort, model, priors=priors, seed=seed),
        "marker-only": lambda: fit_marker(cohort, model, priors=priors, seed=seed),
    }


def recovery_study(
    scenario: Scenario | str = "lesson",
    methods: Sequence[str] = METHODS,
    priors: Priors | str = "default",
) -> Study:
    """Simulate the scenario and estimate γ3 by each of `METHODS`. Summarise with `performance`."""
    if isinstance(scenario, str):
        scenario = WORLDS.get(scenario) or named_scenario(scenario)
    for method in methods:
        require_choice("method", method, METHODS)
    usual = vars(Scenario())
    changes = {name: value for name, value in vars(scenario).items() if value != usual[name]}
    name = f"recovery of γ3 by {', '.join(methods)}; priors {priors}; scenario {changes}"
    return Study(name, partial(_recover, scenario, tuple(methods), priors))


def _recover(
    scenario: Scenario, methods: tuple[str, ...], priors: Priors | str, seed: int
) -> pd.DataFrame:
    simulation = simulate(scenario, seed)
    fits, truth = method_fits(simulation, priors), {GAMMA_3: simulation.truth[GAMMA_3]}
    return pd.concat(
        [estimate_rows(name, fits[name], truth) for name in methods], ignore_index=True
    )
