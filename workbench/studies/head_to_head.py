"""One simulated cohort, analysed by the oracle, the two-step fit and the joint model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from workbench.analysis.hazard_ratios import hazard_ratios
from workbench.analysis.kaplan_meier import kaplan_meier
from workbench.analysis.second_step import TwoStepFit
from workbench.analysis.two_step import oracle, two_step
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit
from workbench.fitting.run import fit
from workbench.model.names import GAMMA_3
from workbench.simulation.simulate import Simulation
from workbench.studies.performance import interval_verdict
from workbench.studies.recovery import METHODS

THIRDS = ("steadiest third", "middle third", "least steady third")

_COLUMNS = ["estimate", "lower", "upper", "per_doubling", "per_population_sd", "left_out", "slope"]


@dataclass(frozen=True, eq=False)
class HeadToHead:
    """Each method's fit or, in `refusals`, why it has none. Build one with `head_to_head`.

    Attributes:
        two_step_cohort: The readings that the two-step fit is given.
    """

    simulation: Simulation
    two_step_cohort: Cohort
    fits: dict[str, Fit | TwoStepFit] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)

    def with_joint(self, priors: str = "default", progress: Progress = no_progress) -> Self:
        """Add Model VII, which always has only the readings from before the event."""
        cohort, model = self.simulation.cohort, self.simulation.scenario.model()
        return self._with("joint", lambda: fit(cohort, model, priors=priors, progress=progress))

    @property
    def variances_differ(self) -> bool:
        return self.simulation.scenario.log_variance_variance > 0

    def table(self) -> pd.DataFrame:
        """γ3 (`estimate`, `lower`, `upper`) for the truth and each of `METHODS`.

        Beside it stand its hazard ratios, the share of subjects `left_out`, the marker's mean
        `slope`, and a `verdict`: "covers", "too low" or "too high" for an interval, or else
        "not identified", "not converged", "no fit" or "pending". Numbers that should not be
        relied on are NaN.
        """
        rows = {"truth": self._truth()} | {method: self._row(method) for method in METHODS}
        return pd.DataFrame.from_dict(rows, "index").reindex(columns=[*_COLUMNS, "verdict"])

    def log_variances(self) -> pd.DataFrame:
        """Each subject's log variance: the `truth`, and the `two-step` and `joint` estimates."""
        table = self.simulation.effects[["log_variance"]].set_axis(["truth"], axis=1)
        table["two-step"] = table["joint"] = np.nan
        if isinstance(first := self.fits.get("two-step"), TwoStepFit):
            table["two-step"] = first.effects["log_variance"]
        if isinstance(joint := self.fits.get("joint"), Fit) and joint.converged:
            table["joint"] = joint.subject_effects(draws=100)["log_variance"]
        return table

    def survival(self) -> pd.DataFrame:
        """Kaplan-Meier curves for `THIRDS` of true variance, or just one if variances are equal."""
        cohort = self.simulation.cohort
        if not self.variances_differ:
            return kaplan_meier(cohort).assign(group="everybody")
        return kaplan_meier(cohort, pd.qcut(self.simulation.effects["log_variance"], 3, THIRDS))

    def _with(self, method: str, attempt: Callable[[], Fit | TwoStepFit]) -> Self:
        try:
            return replace(self, fits=self.fits | {method: attempt()})
        except InputError as error:
            return replace(self, refusals=self.refusals | {method: str(error)})

    def _truth(self) -> dict[str, float | str]:
        scenario = self.simulation.scenario
        gamma = scenario.log_variance_association
        return {
            "estimate": gamma,
            "per_doubling": 4**gamma,
            "per_population_sd": np.exp(gamma * np.sqrt(scenario.log_variance_variance)),
            "slope": scenario.marker_slope,
            "verdict": "",
        }

    def _row(self, method: str) -> dict[str, float | str]:
        result = self.fits.get(method)
        if result is None:
            return {"verdict": "no fit" if method in self.refusals else "pending"}
        if not result.converged:
            return {"verdict": "not converged"}
        summary = result.summary()
        row: dict[str, float | str]
        if isinstance(result, Fit):
            row = {"left_out": 0.0, "slope": summary.at["marker[time]", "mean"]}
        else:
            # The oracle's slopes are deviations from the population's.
            centre = self.simulation.scenario.marker_slope if method == "oracle" else 0.0
            slope = centre + result.effects["slope"].mean()
            row = {"left_out": result.share_left_out, "slope": slope}
        # With equal variances a fit now and then sees differences by chance. We know better.
        if GAMMA_3 in result.unidentified or not self.variances_differ:
            return row | {"verdict": "not identified"}
        estimate, lower, upper = summary.loc[GAMMA_3, ["mean", "lower", "upper"]]
        verdict = interval_verdict(lower, upper, self.simulation.truth[GAMMA_3])
        interval = {"estimate": estimate, "lower": lower, "upper": upper, "verdict": verdict}
        return row | interval | hazard_ratios(result)["ratio"].to_dict()


def head_to_head(
    simulation: Simulation, *, visits_continue: bool = False, min_visits: int = 3
) -> HeadToHead:
    """The oracle and two-step fits. `.with_joint()` adds the slower joint model.

    Args:
        visits_continue: Give the two-step fit the readings from after follow-up too.
        min_visits: The two-step fit leaves out subjects with fewer.
    """
    model = simulation.scenario.model()
    cohort = simulation.uninterrupted if visits_continue else simulation.cohort
    return (
        HeadToHead(simulation, cohort)
        ._with("oracle", lambda: oracle(simulation.cohort, simulation.effects, model))
        ._with("two-step", lambda: two_step(cohort, model, min_visits=min_visits))
    )
