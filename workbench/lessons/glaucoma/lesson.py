"""The settings and the screen of lesson 5."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import param

from workbench.analysis.comparison import Comparison
from workbench.fitting.engine import Progress, part_of
from workbench.lessons.framework import Guess, Lesson, Settings
from workbench.lessons.framework.parts import Table, Text, card, number, row, tabs
from workbench.lessons.framework.verdicts import phrase
from workbench.lessons.glaucoma import tables
from workbench.model.names import GAMMA_3
from workbench.plots.forest import Forest
from workbench.plots.series import Series, SeriesChart, split
from workbench.plots.style import CATEGORY_COLOURS, FAINT, MUTED
from workbench.simulation.simulate import Simulation, simulate
from workbench.studies import glaucoma as trial
from workbench.studies.performance import interval_verdict, performance
from workbench.studies.published import published

COPIES = 30

_EFFECTS = {
    "intercept": "Pressure at year 1",
    "slope": "Slope",
    "log_variance": "Log residual variance",
}
_SERIES = {
    False: Series(FAINT, ("cloud",)),
    True: Series(CATEGORY_COLOURS[2], ("cloud",), marker="triangle"),
    (False, "trend"): Series(MUTED, ("line",)),
    (True, "trend"): Series(CATEGORY_COLOURS[4], ("dashed",)),
}
_SIMULATED = "Simulated participants, not the trial's data."
_FIGURE_1 = "Figure 1: each simulated participant's own line. Triangles and dashes: glaucoma."
_TABLE_2 = "The paper's Table 2: Models I to VII for everybody with a visit."
_PRIORS = "Model VII for everybody, with prior variances from 1,000 to 1, and with ρ fixed."


class Outcome(NamedTuple):
    settings: Settings
    kept: str
    visits: pd.DataFrame
    lines: pd.DataFrame
    trends: pd.DataFrame
    columns: dict[tuple[str, int], pd.DataFrame]
    """Of Table 3, by method and minimum of visits, as far as they are fitted."""

    def gamma_3(self) -> pd.DataFrame:
        """A row for each of the `analyses`, without numbers until it is fitted."""
        rows = pd.concat(self.columns.values()).query("parameter == @GAMMA_3")
        keys = ["method", "min_visits"]
        wanted = pd.DataFrame(trial.analyses(self.settings.min_visits), columns=keys)
        return wanted.merge(rows, how="left", on=keys)


class Glaucoma(Lesson):
    min_visits = param.Integer(
        5,
        bounds=(1, 9),
        label="Minimum of visits",
        doc="The paper tries 1, 3 and 5. The two-step fit needs 3.",
    )
    log_variance_association = param.Number(
        0.54,
        bounds=(0, 1),
        step=0.02,
        label="True γ3 in the copy",
        doc="The paper's estimate is 0.54.",
    )

    prominent = ("min_visits", "log_variance_association")
    slow = True
    guess = Guess(
        "Ask for five visits instead of three, which drops a few participants in a hundred. "
        "Which γ3 usually moves more?",
        ("the joint model's", "the two-step fit's"),
        "the two-step fit's",
        "Those dropped include early events, whose few readings made them look steady.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Iterator[Outcome]:
        simulation, chosen = _simulation(settings), settings.min_visits
        everybody, subset = trial.trial_cohort(simulation), trial.trial_cohort(simulation, chosen)
        kept = (
            f"{len(subset):,} of {len(everybody):,} participants and "
            f"{subset.events} of {everybody.events} events"
        )
        lines = trial.line_table(everybody)
        attendance = trial.visit_table(everybody), lines, trial.line_trends(lines)
        wanted, columns = [*reversed(trial.analyses(chosen)), ("marker-only", chosen)], {}
        for done, key in enumerate(wanted):
            report = part_of(progress, done, len(wanted))
            columns[key] = trial.table3_column(simulation, *key, report)
            yield Outcome(settings, kept, *attendance, dict(columns))

    @staticmethod
    def repeat(settings: Settings, progress: Progress) -> Iterator[pd.DataFrame]:
        study = trial.copies_study(settings.log_variance_association, settings.min_visits)
        for rows in study.accumulate(COPIES, settings.seed, progress):
            yield performance(rows, ["method", "min_visits"])

    @staticmethod
    def compare(settings: Settings, progress: Progress) -> Comparison:
        return trial.trial_comparison(_simulation(settings), workers=1, progress=progress)

    @staticmethod
    def model_v(settings: Settings, progress: Progress) -> pd.DataFrame:
        return trial.table3_column(_simulation(settings), "joint-v", 1, progress)

    @staticmethod
    def vary_priors(settings: Settings, progress: Progress) -> pd.DataFrame:
        return trial.sensitivity(_simulation(settings), progress=progress)

    def view(self) -> list[Any]:
        pages = {
            "Minimum visits": self._minimum_visits(),
            "Who attended": self._who_attended(),
            "Seven models": self._seven_models(),
            "All estimates": self._all_estimates(),
            "Other priors": self._other_priors(),
        }
        return [tabs(pages)]

    def show(self, outcome: Outcome) -> None:
        settings, columns = outcome.settings, outcome.columns
        self._ours.update(tables.forest_rows(outcome.gamma_3()), settings.log_variance_association)
        self._visits.update(tables.visits(outcome.visits))
        trends = {(event, "trend"): rows for event, rows in split(outcome.trends, "event").items()}
        for effect, chart in self._figure.items():
            chart.update(split(outcome.lines, "event") | trends, "followup", effect)
        table = pd.DataFrame()
        if ("marker-only", settings.min_visits) in columns:
            joint, *separate = (
                columns.get((method, settings.min_visits))
                for method in ("joint", "marker-only", "two-step")
            )
            table = tables.estimates({"Joint": joint, "Separate": pd.concat(separate)})
        self._estimates.update(table)

    def sentence(self, outcome: Outcome) -> str:
        chosen, truth = outcome.settings.min_visits, outcome.settings.log_variance_association
        rows = split(outcome.gamma_3(), "method")
        two_step, joint = (_finding(rows[name].iloc[-1], truth) for name in ("two-step", "joint"))
        at_three = rows["two-step"]["mean"].iloc[0]
        aside = ", which needs 3," * (chosen < 3)
        if chosen > 3 and pd.notna(at_three):
            aside = f", {number(at_three)} with 3 visits, now"
        return (
            f"A minimum of {chosen} visit{'s' * (chosen > 1)} keeps {outcome.kept}. The true γ3 "
            f"is {number(truth)}. The two-step fit{aside} {two_step}. The joint fit {joint}. "
            "One copy can be far off by chance."
        )

    def warnings(self, outcome: Outcome) -> list[str]:
        return [
            f"{method.capitalize()}: {failure}"
            for (method, _), column in outcome.columns.items()
            for failure in column["failure"]
            if failure
        ]

    def _minimum_visits(self) -> list[Any]:
        self._ours, table = _forest(), Table()
        paper = tables.forest_rows(published("table3").query("parameter == @GAMMA_3"))
        theirs = _forest().update(paper)
        self.copies = self.long_job(
            f"Chance or bias? Draw {COPIES} more copies",
            self.repeat,
            lambda summary: table.update(tables.over_copies(summary), summary["method"]),
            card("Over the new copies", table, note="Chance averages out, and bias does not."),
        )
        forests = row(
            card("The simulated copy", self._ours, note=_SIMULATED, height=16),
            card("The real trial", theirs, note="As published in the paper's Table 3.", height=16),
        )
        return [forests, self.copies]

    def _who_attended(self) -> list[Any]:
        self._visits = Table()
        self._figure = {name: SeriesChart("Years of follow-up", "", _SERIES) for name in _EFFECTS}
        return [
            card("Table 1: participants by number of visits", self._visits),
            Text(_FIGURE_1, kind="note"),
            row(*(card(_EFFECTS[name], chart, height=13) for name, chart in self._figure.items())),
        ]

    def _seven_models(self) -> list[Any]:
        table, doubts = Table(), Text(kind="note")

        def show(comparison: Comparison) -> None:
            table.update(tables.criteria(comparison))
            doubts.text = "\n".join(comparison.warnings)

        note = f"{_SIMULATED} Smaller is better, as in lesson 4. ± is Monte Carlo error."
        result = card("Table 2: conditional DIC", table, doubts, note=note)
        self.seven_models = self.long_job("Fit all seven models", self.compare, show, result)
        return [Text(_TABLE_2, kind="note"), self.seven_models]

    def _all_estimates(self) -> list[Any]:
        self._estimates, table = Table(), Table()
        note = f"{_SIMULATED} The paper has figures for a minimum of 1, 3 and 5 visits."
        return [
            card("Table 3: Model VII and the separate analyses", self._estimates, note=note),
            self.long_job(
                "Fit Model V too",
                self.model_v,
                lambda column: table.update(tables.estimates({"Model V": column})),
                card("Table 3: Model V, everybody", table, note=_SIMULATED),
            ),
        ]

    def _other_priors(self) -> list[Any]:
        forest, table = _forest(), Table()

        def show(rows: pd.DataFrame) -> None:
            own = rows[rows["parameter"] == GAMMA_3]
            forest.update(
                own.assign(label=own["variant"], estimate=own["mean"]), own["truth"].iloc[0]
            )
            table.update(tables.other_priors(rows))

        result = row(
            card("γ3 under other priors", forest, note=_SIMULATED, height=18),
            card("The hazard's parameters", table),
        )
        job = self.long_job("Try the paper's other priors", self.vary_priors, show, result)
        return [Text(_PRIORS, kind="note"), job]


def _simulation(settings: Settings) -> Simulation:
    return simulate(
        "ohts", settings.seed, log_variance_association=settings.log_variance_association
    )


def _forest() -> Forest:
    return Forest("γ3, with its 95% interval", span=(-0.45, 1.3))


def _finding(estimate: pd.Series, truth: float) -> str:
    verdict = interval_verdict(estimate["lower"], estimate["upper"], truth)
    return phrase("pending" if pd.isna(estimate["failure"]) else verdict, estimate["mean"])
