"""Lesson 5: the paper's analysis of the glaucoma trial, on a simulated copy."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import param

from workbench.analysis.comparison import Comparison
from workbench.analysis.two_step import GAMMA_3
from workbench.fitting.engine import Progress, part_of
from workbench.lessons.framework import (
    Guess,
    Lesson,
    Settings,
    Table,
    Text,
    card,
    number,
    row,
    tabs,
)
from workbench.model.names import label
from workbench.plots.forest import Forest
from workbench.plots.series import Series, SeriesChart, split
from workbench.plots.style import CATEGORY_COLOURS, FAINT, MUTED
from workbench.simulation.simulate import Simulation, simulate
from workbench.studies import glaucoma as trial
from workbench.studies.published import published

_FEWEST = {"joint": 1, "two-step": 3}
_EFFECTS = {
    "intercept": "Pressure at year 1",
    "slope": "Slope",
    "log_variance": "Log residual variance",
}
_SYMBOLS = {
    "marker[x]": "β: treatment",
    "marker[time]": "β: time",
    "marker[time:x]": "β: treatment × time",
}
_AXIS = "γ3, with its 95% interval"
_SIMULATED = "Simulated participants, not the trial's data."


class Outcome(NamedTuple):
    min_visits: int
    columns: dict[tuple[str, int], pd.DataFrame]
    """Of Table 3, by method and minimum of visits, as far as they are fitted."""
    kept: str
    visits: pd.DataFrame
    lines: pd.DataFrame
    trends: pd.DataFrame

    def gamma_3(self, method: str, min_visits: int) -> pd.Series:
        column = self.columns.get((method, min_visits))
        return (
            pd.Series(dtype=float) if column is None else column.set_index("parameter").loc[GAMMA_3]
        )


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
            f"{len(subset):,} of {len(everybody):,} simulated participants and "
            f"{subset.events} of {everybody.events} events"
        )
        lines = trial.line_table(everybody)
        outcome = Outcome(
            chosen, {}, kept, trial.visit_table(everybody), lines, trial.line_trends(lines)
        )
        wanted = [
            ("two-step", 3),
            ("two-step", max(chosen, 3)),
            ("joint", chosen),
            ("joint", 1),
            ("marker-only", chosen),
        ]
        for done, key in enumerate(dict.fromkeys(wanted)):
            column = trial.table3_column(simulation, *key, part_of(progress, done, len(wanted)))
            outcome = outcome._replace(columns=outcome.columns | {key: column})
            yield outcome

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
        self._ours, theirs, self._priors = (Forest(_AXIS, span=(-0.45, 1.3)) for _ in range(3))
        paper = published("table3").query("parameter == @GAMMA_3")
        theirs.update(_forest_rows(paper))
        self._visits, self._criteria, self._estimates, self._fifth, self._variants = (
            Table() for _ in range(5)
        )
        self._doubts = Text(kind="note")
        series = {
            False: Series(FAINT, ("cloud",)),
            True: Series(CATEGORY_COLOURS[2], ("cloud",), marker="triangle"),
            (False, "trend"): Series(MUTED, ("line",)),
            (True, "trend"): Series(CATEGORY_COLOURS[4], ("dashed",)),
        }
        self._figure = {
            effect: SeriesChart("Years of follow-up", "", series) for effect in _EFFECTS
        }
        forests = row(
            card("The simulated copy", self._ours, note=_SIMULATED, height=21),
            card("The real trial", theirs, note="As published in the paper's Table 3.", height=21),
        )
        figure = row(
            *(card(_EFFECTS[name], chart, height=13) for name, chart in self._figure.items())
        )
        key = "Figure 1: each simulated participant's own line. Triangles and dashes: glaucoma."
        table2 = card(
            "Table 2: conditional DIC",
            self._criteria,
            self._doubts,
            note=f"{_SIMULATED} ± is Monte Carlo error.",
        )
        table3 = card(
            "Table 3: Model VII and the separate analyses",
            self._estimates,
            note=f"{_SIMULATED} The paper has figures for a minimum of 1, 3 and 5 visits.",
        )
        fifth = card("Table 3: Model V, everybody", self._fifth, note=_SIMULATED)
        priors = row(
            card("γ3 under other priors", self._priors, note=_SIMULATED, height=18),
            card("The hazard's parameters", self._variants),
        )
        self.seven_models = self.long_job(
            "Fit all seven models", self.compare, self._show_criteria, table2
        )
        pages = {
            "Minimum visits": [forests],
            "Who attended": [
                card("Table 1: participants by number of visits", self._visits),
                Text(key, kind="note"),
                figure,
            ],
            "Seven models": [
                Text(
                    "The paper's Table 2: Models I to VII for everybody with a visit.", kind="note"
                ),
                self.seven_models,
            ],
            "All estimates": [
                table3,
                self.long_job("Fit Model V too", self.model_v, self._show_model_v, fifth),
            ],
            "Other priors": [
                Text(
                    "Model VII with prior variances from 1,000 to 1, and with ρ fixed.", kind="note"
                ),
                self.long_job(
                    "Try the paper's other priors", self.vary_priors, self._show_priors, priors
                ),
            ],
        }
        return [tabs(pages)]

    def show(self, outcome: Outcome) -> None:
        keys = [
            (method, n)
            for method, least in _FEWEST.items()
            for n in sorted({least, max(least, outcome.min_visits)})
        ]
        rows = pd.DataFrame(
            [dict(outcome.gamma_3(*key), method=key[0], min_visits=key[1]) for key in keys]
        )
        self._ours.update(_forest_rows(rows), truth=outcome.gamma_3("two-step", 3)["truth"])
        headings = {
            "visits": "Visits",
            "without_event": "No glaucoma: simulated",
            "published_without_event": "No glaucoma: published",
            "with_event": "Glaucoma: simulated",
            "published_with_event": "Glaucoma: published",
        }
        self._visits.update(outcome.visits[list(headings)].rename(columns=headings))
        trends = {(event, "trend"): rows for event, rows in split(outcome.trends, "event").items()}
        for effect, chart in self._figure.items():
            chart.update(split(outcome.lines, "event") | trends, "followup", effect)
        self._estimates.update(_table3(outcome))

    def sentence(self, outcome: Outcome) -> str:
        chosen = outcome.min_visits

        def describe(method: str, least: int) -> str:
            before, now = (
                outcome.gamma_3(method, n).get("mean") for n in (least, max(least, chosen))
            )
            if before is None or now is None:
                return "is being fitted"
            if pd.isna(before) or pd.isna(now):
                return "is not available"
            if chosen <= least:
                return f"is {number(now)}"
            if number(before) == number(now):
                return f"stays at {number(now)}"
            return f"goes from {number(before)} to {number(now)}"

        joint, two_step = (describe(*item) for item in _FEWEST.items())
        return (
            f"A minimum of {chosen} visit{'s' * (chosen > 1)} keeps {outcome.kept}. "
            f"The two-step γ3 {two_step}; the joint γ3 {joint}."
        )

    def warnings(self, outcome: Outcome) -> list[str]:
        return [
            f"{method.capitalize()}: {failure}"
            for (method, _), column in outcome.columns.items()
            for failure in column["failure"]
            if failure
        ]

    def _show_criteria(self, comparison: Comparison) -> None:
        paper = published("table2")
        paper["difference"] = paper["dic"] - paper["dic"].min()
        table = comparison.display_table()[["Model", "D̄", "pD", "DIC", "ΔDIC", "ΔLOO"]]
        for title, name in (
            ("D̄", "mean_deviance"),
            ("pD", "p_d"),
            ("DIC", "dic"),
            ("ΔDIC", "difference"),
        ):
            table[f"Published {title}"] = paper[name].map("{:.1f}".format)
        self._criteria.update(table)
        self._doubts.text = "\n".join(comparison.warnings)

    def _show_model_v(self, column: pd.DataFrame) -> None:
        self._fifth.update(_named(_beside_published(column, "Model V")))

    def _show_priors(self, rows: pd.DataFrame) -> None:
        gamma_3 = rows[rows["parameter"] == GAMMA_3]
        self._priors.update(
            gamma_3.assign(label=gamma_3["variant"], estimate=gamma_3["mean"]),
            gamma_3["truth"].iloc[0],
        )
        cells = rows.assign(
            cell=rows["mean"].map(number).where(rows["failure"] == "", "no estimate")
        )
        table = cells.pivot_table("cell", "variant", "parameter", aggfunc="first", sort=False)
        self._variants.update(
            table.rename(columns=lambda name: label(name).symbol).reset_index(names="Priors")
        )


def _simulation(settings: Settings) -> Simulation:
    return simulate(
        "ohts", settings.seed, log_variance_association=settings.log_variance_association
    )


def _forest_rows(rows: pd.DataFrame) -> pd.DataFrame:
    labels = [f"{row.method.capitalize()}, {row.min_visits}+ visits" for row in rows.itertuples()]
    return rows.assign(label=labels, estimate=rows["mean"])


def _table3(outcome: Outcome) -> pd.DataFrame:
    chosen = outcome.min_visits
    sides = {
        "Joint": [("joint", chosen)],
        "Separate": [("marker-only", chosen), ("two-step", chosen)],
    }
    parts = []
    for title, keys in sides.items():
        if columns := [outcome.columns[key] for key in keys if key in outcome.columns]:
            parts.append(_beside_published(pd.concat(columns), title))
    return _named(pd.concat(parts, axis=1)) if parts else pd.DataFrame()


def _beside_published(column: pd.DataFrame, title: str) -> pd.DataFrame:
    def cells(prefix: str) -> list[str]:
        limits = column[[f"{prefix}{part}" for part in ("mean", "lower", "upper")]].to_numpy()
        return [
            "" if pd.isna(row[0]) else "{} ({}, {})".format(*map(number, row)) for row in limits
        ]

    table = {f"{title}: simulated": cells(""), f"{title}: published": cells("published_")}
    return pd.DataFrame(table, column["parameter"])


def _named(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(lambda name: _SYMBOLS.get(name, label(name).symbol)).reset_index(
        names="Parameter"
    )
