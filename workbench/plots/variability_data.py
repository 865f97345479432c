"""Pictures of a simulated cohort in which each subject's true variability is known."""

from typing import Self

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, Range1d, Slope

from workbench.data.cohort import Cohort
from workbench.plots.chart import Chart
from workbench.plots.style import INK, METHOD_COLOURS, ORDERED_COLOURS, blank_figure


class Trajectories(Chart):
    """The readings of a few steady and a few unsteady subjects, with a cross at each event."""

    def __init__(self) -> None:
        columns = ("times", "readings", "colour", "event_time", "event_level", "wait", "level")
        self._subjects = ColumnDataSource({column: [] for column in columns})
        self.figure = plot = blank_figure("Years", "Marker")
        marks = {"source": self._subjects, "color": "colour"}
        plot.multi_line("times", "readings", line_width=2, line_join="round", **marks)
        plot.multi_line("wait", "level", line_dash="dotted", **marks)
        plot.scatter("event_time", "event_level", marker="x", size=10, line_width=2.5, **marks)

    def update(self, cohort: Cohort, steady: list[str], unsteady: list[str]) -> Self:
        """Draw the subjects with these ids."""
        positions = cohort.subjects.index.get_indexer(steady + unsteady)
        visits = [cohort.visit_subject == position for position in positions]
        times = [cohort.time[own] for own in visits]
        readings = [cohort.marker[own] for own in visits]
        ends = np.where(cohort.event, cohort.followup, np.nan)[positions]
        levels = [np.interp(*subject) for subject in zip(ends, times, readings, strict=True)]
        self._subjects.data = {
            "times": [own.tolist() for own in times],
            "readings": [own.tolist() for own in readings],
            "colour": [ORDERED_COLOURS[0]] * len(steady) + [ORDERED_COLOURS[2]] * len(unsteady),
            "event_time": ends,
            "event_level": np.array(levels),
            "wait": [[min(own[-1], end), end] for own, end in zip(times, ends, strict=True)],
            "level": [[level, level] for level in levels],
        }
        return self


class SurvivalByGroup(Chart):
    """Kaplan-Meier curves for up to three ordered groups, from light to dark."""

    def __init__(self) -> None:
        self._curves = ColumnDataSource({"time": [], "survival": [], "colour": []})
        self.figure = blank_figure("Years", "Share without the event", y_range=Range1d(0, 1.02))
        self.figure.multi_line(
            "time", "survival", source=self._curves, color="colour", line_width=2.5
        )

    def update(self, curves: pd.DataFrame) -> Self:
        """Draw rows of `group`, `time` and `survival`, as `kaplan_meier` gives them."""
        groups = [curve for _, curve in curves.groupby("group", sort=False)]
        self._curves.data = {
            "time": [np.repeat(curve["time"].to_numpy(), 2)[1:] for curve in groups],
            "survival": [np.repeat(curve["survival"].to_numpy(), 2)[:-1] for curve in groups],
            "colour": list(ORDERED_COLOURS[: len(groups)]),
        }
        return self


class TruthAgainstEstimates(Chart):
    """Each subject's estimated log variance against the true one."""

    def __init__(self) -> None:
        self._subjects = ColumnDataSource({"truth": [], "two-step": [], "joint": []})
        self.figure = plot = blank_figure("True log variance", "Estimate")
        plot.x_range.default_span = 4
        for method, marker in (("two-step", "triangle"), ("joint", "circle")):
            plot.scatter(
                "truth",
                method,
                source=self._subjects,
                marker=marker,
                size=6,
                fill_color=METHOD_COLOURS[method],
                fill_alpha=0.55,
                line_color=None,
            )
        plot.add_layout(
            Slope(gradient=1, y_intercept=0, line_color=INK, line_dash="dashed", line_width=1.5)
        )

    def update(self, table: pd.DataFrame) -> Self:
        """Draw the columns `truth`, `two-step` and `joint`."""
        self._subjects.data = {name: table[name].to_numpy(float) for name in table}
        return self
