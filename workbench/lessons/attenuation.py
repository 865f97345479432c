"""Lesson 2: the mechanisms that ruin the two-step fit, one at a time, and their repairs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import param

from workbench.fitting.engine import Progress
from workbench.lessons.framework import Guess, Lesson, Settings, Table, card, number, row, tabs
from workbench.plots.ladder import ROWS, Ladder
from workbench.plots.series import Series, SeriesChart, split
from workbench.plots.style import INK, METHOD_COLOURS, MUTED, ORDERED_COLOURS
from workbench.simulation.scenario import named_scenario
from workbench.simulation.simulate import simulate
from workbench.studies.attenuation import (
    CURVE_VISITS,
    attenuation_curve,
    effect_curves,
    growing_ladder,
    with_visits,
)

_EVENT_RATE = 0.56  # That of the paper's scenario B.
_SKETCH = "Left: three patients' visits (● used, ○ not) and events (×). Shaded: 95% intervals."


class Outcome(NamedTuple):
    settings: Settings
    ladder: pd.DataFrame
    curve: pd.DataFrame
    effects: pd.DataFrame


class Attenuation(Lesson):
    log_variance_association = param.Number(
        1.0, bounds=(-1, 1.5), step=0.05, label="Effect of variability, γ3"
    )
    log_variance_variance = param.Number(
        0.5,
        bounds=(0.1, 1.5),
        step=0.05,
        label="Spread of variability, σ_V²",
        doc="The signal that noise competes with.",
    )
    visits = param.Integer(7, bounds=(3, 20), label="Scheduled visits", doc="Over seven years.")
    subjects = param.Selector(default=5000, objects=[300, 2000, 5000, 20000], label="Patients")
    landmark = param.Number(1.0, bounds=(0.5, 5), step=0.5, label="Landmark, in years")

    prominent = ("log_variance_association", "log_variance_variance", "visits")
    drawer = ("subjects", "landmark")
    slow = True
    guess = Guess(
        "If visits went on after the event, so that everybody had all seven, would the two-step "
        "fit find a real effect in full?",
        ("yes, in a large enough cohort", "no, it would stay too weak"),
        "no, it would stay too weak",
        "More patients do not make one patient's variance less noisy. Only more visits do.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Iterator[Outcome]:
        scenario = named_scenario(
            "paper-b",
            subjects=settings.subjects,
            event_rate=_EVENT_RATE,
            log_variance_association=settings.log_variance_association,
            log_variance_variance=settings.log_variance_variance,
        )
        counts = sorted({*CURVE_VISITS, settings.visits})
        curve = attenuation_curve(scenario, counts, settings.seed, lambda share: progress(0.0))
        simulation = simulate(with_visits(scenario, settings.visits), settings.seed)
        effects = effect_curves(simulation)
        for ladder in growing_ladder(simulation, settings.landmark, progress):
            yield Outcome(settings, ladder, curve, effects)

    def view(self) -> list[Any]:
        two_step = METHOD_COLOURS["two-step"]
        self._ladder, self._numbers = Ladder(), Table()
        self._curve = SeriesChart(
            "Visits per patient",
            "γ3",
            {
                "truth": Series(INK, ("dashed",), "Truth"),
                "theory": Series(MUTED, ("line",), "Truth × reliability"),
                "estimate": Series(two_step, ("bars", "points"), "Two-step estimate"),
                "chosen": Series(two_step, ("ring",)),
            },
            legend="bottom_right",
            baseline=0,
        )
        self._effects = SeriesChart(
            "Log variance, true or estimated",
            "Log hazard ratio",
            {
                "truth": Series(METHOD_COLOURS["oracle"], ("band", "line"), "True variance"),
                "noise": Series(ORDERED_COLOURS[1], ("band", "dashed"), "All visits"),
                "shortened": Series(two_step, ("band", "line"), "Visits before the event"),
            },
            legend="above",
            baseline=0,
        )
        noise = row(
            card(
                "Fewer visits, weaker effect",
                self._curve,
                height=24,
                note="Noise alone: the event ends no visits here.",
            ),
            card(
                "The effect as a free curve",
                self._effects,
                height=24,
                note="No straight line is assumed. With 95% bands.",
            ),
        )
        pages = {
            "The bias ladder": [
                card(
                    "From the truth to the two-step fit, and back",
                    self._ladder,
                    note=_SKETCH,
                    height=33,
                )
            ],
            "Noise and reliability": [noise],
            "In numbers": [card("The ladder's rungs", self._numbers)],
        }
        return [tabs(pages)]

    def show(self, outcome: Outcome) -> None:
        settings, ladder, curve, effects = outcome
        self._ladder.update(ladder, settings.log_variance_association)
        lines = {name: curve.assign(mean=curve[name]) for name in ("truth", "theory")}
        chosen = curve[curve["visits"] == settings.visits]
        self._curve.update(lines | {"estimate": curve, "chosen": chosen}, "visits", "mean")
        self._effects.update(split(effects, "rung"), "log_variance", "log_hazard_ratio")
        headings = {"mean": "γ3", "lower": "95% from", "upper": "to", "step": "Step"}
        numbers = ladder[list(headings)].rename(columns=headings)
        numbers.insert(0, "Rung", [ROWS[rung].title for rung in ladder.index])
        self._numbers.update(numbers, methods=ladder["method"])

    def sentence(self, outcome: Outcome) -> str:
        ladder = outcome.ladder.reindex(list(ROWS))
        mean = ladder["mean"].map(number)
        step = ladder["step"].map(lambda change: "+" * (change >= 0.005) + number(change))
        truth = f"The true γ3 is {number(outcome.settings.log_variance_association)}"
        joint = f" The joint model gives {mean['joint']}." * pd.notna(ladder.at["joint", "mean"])
        if ladder.loc[:"shortened", "mean"].isna().any():
            failed = any(outcome.ladder["failure"])
            return f"{truth}.{' These data give no estimate on some rungs.' * failed}{joint}"
        return (
            f"{truth}, and the true variances give {mean['truth']}. Noise moves that by "
            f"{step['noise']}, the minimum of three visits by {step['filter']} and histories that "
            f"the event cuts short by {step['shortened']}, which leaves the two-step fit at "
            f"{mean['shortened']}.{joint}"
        )

    def warnings(self, outcome: Outcome) -> list[str]:
        failures: dict[str, list[str]] = {}
        for rung, failure in outcome.ladder["failure"].items():
            failures.setdefault(failure, []).append(ROWS[rung].title.removeprefix("+ "))
        return [f"{', '.join(rungs)}: {why}" for why, rungs in failures.items() if why]
