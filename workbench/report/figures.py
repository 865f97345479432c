"""The figures, each with its title and how to read it, the same on the page and in the report."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
from bokeh.models import BasicTickFormatter, LogTicker

from workbench.plots.chart import Chart
from workbench.plots.forest import Forest
from workbench.plots.own_cohort import ObservedAndExpected, PredictedTrajectories
from workbench.report.analysis import Analysis
from workbench.studies.my_cohort import DesignResults


class Figure[Result](NamedTuple):
    """`build` makes an empty chart, and `draw(chart, result)` fills it."""

    title: str
    note: str
    build: Callable[[], Chart]
    draw: Callable[[Any, Result], object]


def _plain_log_axis(chart: Chart, base: int = 2) -> Chart:
    chart.figure.xaxis.ticker = LogTicker(base=base, mantissas=[1], num_minor_ticks=0)
    chart.figure.xaxis.formatter = BasicTickFormatter(precision=3)
    return chart


def _forest_rows(table: pd.DataFrame, measure: str, unit: float = 1.0) -> pd.DataFrame:
    ends = {"estimate": "", "lower": "_lower", "upper": "_upper"}
    rows = pd.DataFrame({name: unit * table[measure + end] for name, end in ends.items()})
    labels = table["method"].str.replace("Variability independent", "Independent")
    labels = labels.where(rows["estimate"].notna(), labels + ": no answer")
    return rows.assign(label=labels, method=table["family"])


def _hazard_ratios(scale: str, title: str, note: str) -> Figure[Analysis]:
    def draw(chart: Forest, analysis: Analysis) -> None:
        chart.update(_forest_rows(analysis.comparison.table(), scale))

    def build() -> Chart:
        return _plain_log_axis(Forest("Hazard ratio", 1.0, (0.5, 2.0), x_axis_type="log"))

    return Figure(title, note, build, draw)


def _shares(measure: str, aim: float, title: str, note: str) -> Figure[DesignResults]:
    def draw(chart: Forest, results: DesignResults) -> None:
        chart.update(_forest_rows(results.table(), measure, 100))

    return Figure(title, note, lambda: Forest("% of simulated cohorts", aim, (0, 100)), draw)


METHOD_FIGURES = {
    "per_doubling": _hazard_ratios(
        "per_doubling",
        "Hazard ratio per doubling of variability",
        "With 95% intervals. To the right of 1, unsteady subjects are at higher risk.",
    ),
    "per_sd": _hazard_ratios(
        "per_sd",
        "Hazard ratio per SD of log variability",
        "Standardised by each measure's own spread between subjects, noise included.",
    ),
}
CHECK_FIGURES: dict[str, Figure[Analysis]] = {
    "trajectories": Figure(
        "Trajectories, from steady to unsteady",
        "About 19 readings in 20 should lie in their subject's band.",
        PredictedTrajectories,
        lambda chart, analysis: chart.update(
            analysis.checks.trajectories, analysis.checks.readings, analysis.cohort.marker_name
        ),
    ),
    "spread": Figure(
        "Spread of the subjects' SDs",
        "Black is observed. Blue is what the model produces, with a 95% band.",
        lambda: _plain_log_axis(
            ObservedAndExpected("sd", "Residual SD", "Share of subjects", x_axis_type="log"), base=4
        ),
        lambda chart, analysis: chart.update(analysis.checks.spread),
    ),
    "survival": Figure(
        "Survival",
        "Kaplan-Meier in black, against the fitted curve and its 95% band.",
        lambda: ObservedAndExpected("time", "Time", "Share without the event", steps=True),
        lambda chart, analysis: chart.update(analysis.checks.survival),
    ),
    "normality": Figure(
        "Residuals against the normal",
        "Ends that leave the band mean heavy tails, which can pass for variability.",
        lambda: ObservedAndExpected("quantile", "Normal quantile", "Residual, in own SDs"),
        lambda chart, analysis: chart.update(analysis.checks.normality),
    ),
    "trend": Figure(
        "Residuals over time",
        "A bend means a curved trend, which can pass for variability.",
        lambda: ObservedAndExpected("time", "Time", "Mean residual, in own SDs"),
        lambda chart, analysis: chart.update(analysis.checks.trend),
    ),
}
DESIGN_FIGURES = {
    "false_positives": _shares(
        "false_positives",
        5,
        "False positives, when γ3 = 0",
        "The line is at the promised 5%. Bars are 95% Monte Carlo intervals.",
    ),
    "power": _shares(
        "power",
        80,
        "Power, at the chosen γ3",
        "Intervals wholly on the true side of zero. The line is at 80%.",
    ),
}
