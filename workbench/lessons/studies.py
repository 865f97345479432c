"""Lesson 6: judge the methods over many cohorts, also where the joint model is wrong."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import param

from workbench.fitting.engine import Progress
from workbench.lessons.framework import Guess, Lesson, Settings, Table, Text, card, number, row
from workbench.lessons.framework.verdicts import phrase
from workbench.plots.forest import Forest
from workbench.plots.zip import ZipPlot
from workbench.studies.performance import interval_verdict, performance, trusted, zip_table
from workbench.studies.recovery import METHODS, WORLDS, recovery_study
from workbench.studies.replicates import Study

REPLICATES = 200

_ZIP = "Pale intervals cover the truth. Solid ones miss it: 5% should, above the dotted line."


class Tally(NamedTuple):
    summary: pd.DataFrame
    intervals: pd.DataFrame
    failures: pd.Series


class Studies(Lesson):
    world = param.Selector(
        objects={
            "The model is right": "correct",
            "Heavy-tailed errors": "heavy-tails",
            "A curved trend": "curved",
        },
        label="The world",
        doc="Heavy tails and curves break the joint model's assumptions.",
    )
    log_variance_association = param.Number(
        0.5, bounds=(-1, 1.5), step=0.05, label="Effect of variability, γ3"
    )
    subjects = param.Integer(300, bounds=(50, 1000), step=50, label="Patients in each cohort")

    prominent = ("world", "log_variance_association", "subjects")
    guess = Guess(
        "A method is biased. With more patients in each cohort, its 95% intervals cover the truth…",
        ("more often", "as often", "less often"),
        "less often",
        "The intervals shrink, but around the wrong value.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> pd.DataFrame:
        return trusted(_study(settings).replicate(0, settings.seed))

    @staticmethod
    def repeat(settings: Settings, progress: Progress) -> Iterator[Tally]:
        for rows in _study(settings).accumulate(REPLICATES, settings.seed, progress):
            failures = rows[rows["failure"] != ""].groupby("method", sort=False)["failure"].first()
            yield Tally(performance(rows), zip_table(rows), failures)

    def view(self) -> list[Any]:
        self._forest = Forest("γ3, with its 95% interval", span=(-0.5, 1))
        self._table, self._failures = Table(), Text(kind="note")
        self._zips = {method: ZipPlot(method) for method in METHODS}
        self.repeats = self.long_job(
            f"Repeat {REPLICATES} times",
            self.repeat,
            self._show_tally,
            card("Over all cohorts so far, ± Monte Carlo error", self._table, self._failures),
            row(
                *(card(method.capitalize(), plot, height=14) for method, plot in self._zips.items())
            ),
            Text(_ZIP, kind="note"),
        )
        return [self.repeats, card("The first cohort alone", self._forest, height=13)]

    def show(self, rows: pd.DataFrame) -> None:
        labelled = rows.assign(label=rows["method"].str.capitalize(), estimate=rows["mean"])
        self._forest.update(labelled, truth=rows["truth"].iloc[0])

    def sentence(self, rows: pd.DataFrame) -> str:
        truth = rows["truth"].iloc[0]
        two_step, joint = (
            phrase(interval_verdict(found.lower, found.upper, truth), found.mean)
            for found in rows[rows["method"] != "oracle"].itertuples()
        )
        return (
            f"The true γ3 is {number(truth)}. In the first cohort the two-step fit {two_step}. "
            f"The joint fit {joint}. One cohort cannot tell luck from merit."
        )

    def warnings(self, rows: pd.DataFrame) -> list[str]:
        return [
            f"{row.method.capitalize()}, first cohort: {row.failure}"
            for row in rows.itertuples()
            if row.failure
        ]

    def _show_tally(self, tally: Tally) -> None:
        summary, intervals = tally.summary, tally.intervals
        truth = summary["truth"].iloc[0]
        table = {
            "Method": summary["method"].str.capitalize(),
            "Cohorts": summary["replicates"],
            "Failed": summary["failed"],
            "Bias": _with_error(summary, "bias", "{:z.3f}"),
            "Empirical SE": _with_error(summary, "empirical_se", "{:.3f}"),
            "Reported SE": summary["model_se"].map("{:.3f}".format, na_action="ignore"),
            "Coverage": _with_error(summary, "coverage", "{:.1%}"),
            "Power" if truth else "False positives": _with_error(summary, "power", "{:.1%}"),
        }
        self._table.update(pd.DataFrame(table), methods=summary["method"])
        self._failures.text = "\n".join(
            f"{method.capitalize()}, first failure: {why}" for method, why in tally.failures.items()
        )
        # One axis for all methods, which a rare wild interval does not stretch.
        span = (
            min(truth - 0.5, intervals["lower"].quantile(0.01)),
            max(truth + 0.5, intervals["upper"].quantile(0.99)),
        )
        for method, plot in self._zips.items():
            plot.update(intervals[intervals["method"] == method], truth, span)


def _study(settings: Settings) -> Study:
    changes = {name: getattr(settings, name) for name in ("subjects", "log_variance_association")}
    return recovery_study(replace(WORLDS[settings.world], **changes))


def _with_error(summary: pd.DataFrame, measure: str, form: str) -> list[str]:
    return [
        "" if pd.isna(error) else f"{form} ± {form}".format(value, error).replace("-", "−")
        for value, error in summary[[measure, f"{measure}_mcse"]].to_numpy()
    ]
