"""The settings and the screen of lesson 1."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import param

from workbench.fitting.engine import Progress
from workbench.fitting.result import Fit
from workbench.lessons.first_look import wording
from workbench.lessons.first_look.diagnostics import diagnostics
from workbench.lessons.framework import Guess, Lesson, Settings, Table, Text, card, row, stack, tabs
from workbench.plots.forest import Forest
from workbench.plots.variability_data import SurvivalByGroup, Trajectories, TruthAgainstEstimates
from workbench.simulation.scenario import Scenario
from workbench.simulation.simulate import simulate
from workbench.studies.head_to_head import HeadToHead, head_to_head

SCHEDULES = {
    2: (0, 1),
    3: (0, 1, 3),
    5: (0, 0.5, 1, 3, 5),
    7: Scenario.visit_times,
    15: tuple(half_years / 2 for half_years in range(15)),
    29: tuple(quarters / 4 for quarters in range(29)),
}
# The settings that are fields of a Scenario under the same name.
_SCENARIO_FIELDS = (
    "log_variance_association",
    "log_variance_variance",
    "dropout",
    "subjects",
    "event_rate",
    "intercept_association",
    "slope_association",
    "weibull_shape",
)
_PRIORS = {"Weakly informative": "default", "The paper's": "paper", "Its Table 4's": "paper-aft"}


def _setting(
    field: str, label: str, bounds: tuple[float, float], step: float, doc: str = ""
) -> Any:
    default = getattr(Scenario, field)
    kind = param.Integer if isinstance(default, int) else param.Number
    return kind(default, bounds=bounds, step=step, label=label, doc=doc)


class Outcome(NamedTuple):
    """A comparison with its tables, which are worked out before the screen is touched."""

    comparison: HeadToHead
    table: pd.DataFrame
    log_variances: pd.DataFrame
    survival: pd.DataFrame


class FirstLook(Lesson):
    log_variance_association = _setting(
        "log_variance_association",
        "Effect of variability, γ3",
        (-1, 1.5),
        0.05,
        "Above 0, unsteady patients are at higher risk.",
    )
    log_variance_variance = _setting(
        "log_variance_variance",
        "Spread of variability, σ_V²",
        (0, 1.5),
        0.05,
        "At 0, all patients are equally steady.",
    )
    dropout = _setting(
        "dropout", "Dropout strength, κ", (0, 0.3), 0.01, "How soon patients stop attending."
    )
    visits_continue = param.Boolean(
        False, label="Visits continue after the event", doc="For the two-step fit only."
    )
    subjects = _setting("subjects", "Patients", (50, 2000), 50)
    event_rate = _setting("event_rate", "Share with an event", (0.01, 0.9), 0.01)
    visits = param.Selector(default=7, objects=list(SCHEDULES), label="Scheduled visits")
    min_visits = param.Integer(3, bounds=(3, 7), label="Visits that the two-step fit needs")
    intercept_association = _setting(
        "intercept_association", "Effect of level, γ1", (-0.5, 0.5), 0.05
    )
    slope_association = _setting("slope_association", "Effect of slope, γ2", (-2, 2), 0.1)
    weibull_shape = _setting("weibull_shape", "Weibull shape, ρ", (0.5, 3), 0.1)
    priors = param.Selector(objects=_PRIORS, label="Joint model's priors")

    prominent = ("log_variance_association", "log_variance_variance", "dropout", "visits_continue")
    drawer = (
        "subjects",
        "event_rate",
        "visits",
        "min_visits",
        "intercept_association",
        "slope_association",
        "weibull_shape",
        "priors",
    )
    guess = Guess(
        "Put each patient's own SD into a survival model. A real risk from variability will "
        "usually look…",
        ("larger than it is", "about right", "smaller than it is"),
        "smaller than it is",
        "A few readings give a noisy SD, and an early event leaves fewer still.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Iterator[Outcome]:
        fields = {name: getattr(settings, name) for name in _SCENARIO_FIELDS}
        scenario = Scenario(visit_times=SCHEDULES[settings.visits], **fields)
        comparison = head_to_head(
            simulate(scenario, settings.seed),
            visits_continue=settings.visits_continue,
            min_visits=settings.min_visits,
        )
        survival = comparison.survival()
        yield Outcome(comparison, comparison.table(), comparison.log_variances(), survival)
        comparison = comparison.with_joint(settings.priors, progress)
        yield Outcome(comparison, comparison.table(), comparison.log_variances(), survival)

    def view(self) -> list[Any]:
        self._forest = Forest("γ3: log hazard ratio per unit of log variance", span=(-0.5, 1))
        self._table = Table()
        self._trajectories = Trajectories()
        self._survival = SurvivalByGroup()
        self._estimates = TruthAgainstEstimates()
        self._diagnostics = stack()
        methods = row(
            card("Estimates of γ3, with 95% intervals", self._forest, height=12, share=1.7),
            card("The same in numbers", self._table, share=2.3),
        )
        data = row(
            card("Eight patients", self._trajectories, note=wording.TRAJECTORIES, height=15.5),
            card(
                "Survival by true variability", self._survival, note=wording.SURVIVAL, height=15.5
            ),
            card(
                "Each patient's variability", self._estimates, note=wording.ESTIMATES, height=15.5
            ),
        )
        self._tabs = tabs({"Result": [methods, data], "Diagnostics": [self._diagnostics]})
        self._tabs.param.watch(lambda event: self.job.redraw(), "active")
        return [self._tabs]

    def show(self, outcome: Outcome) -> None:
        comparison, table = outcome.comparison, outcome.table
        self._forest.update(wording.forest_rows(table), truth=table.at["truth", "estimate"])
        self._table.update(wording.number_rows(table), methods=table.index)
        self._survival.update(outcome.survival)
        self._estimates.update(outcome.log_variances)
        # Of the same few people at every setting, so that the picture changes smoothly.
        ranked = list(outcome.log_variances["truth"].head(16).sort_values().index)
        groups = (ranked[:4], ranked[-4:]) if comparison.variances_differ else (ranked[:8], [])
        self._trajectories.update(comparison.two_step_cohort, *groups)
        if self._tabs.active:
            joint = comparison.fits.get("joint")
            nothing = [Text("There is no joint fit to check.", kind="note")]
            self._diagnostics[:] = diagnostics(joint) if isinstance(joint, Fit) else nothing
        else:
            self._diagnostics.clear()

    def sentence(self, outcome: Outcome) -> str:
        return wording.sentence(outcome.table, outcome.comparison.variances_differ)

    def warnings(self, outcome: Outcome) -> list[str]:
        return wording.warnings(outcome.comparison)
