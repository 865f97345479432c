"""Pictures of a real cohort, and of how well a model describes it."""

from typing import Any, Self

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, CustomJSTickFormatter, PlainText

from workbench.data.cohort import Cohort
from workbench.plots.chart import Chart
from workbench.plots.style import FAINT, INK, METHOD_COLOURS, blank_figure

MODEL = METHOD_COLOURS["joint"]
SHOWN_SUBJECTS = 60


def _user_label(text: str) -> PlainText:
    """Bokeh would typeset a plain string that has $$ in it."""
    return PlainText(text=text[:60])


def _time_label(cohort: Cohort) -> str:
    options = cohort.options
    unit = "Days" if options.baseline_date else cohort.time_name
    return unit if options.time_divisor == 1 else f"{unit} ÷ {options.time_divisor:g}"


class Readings(Chart):
    """The readings of evenly spaced subjects, and always of those with the lowest and highest."""

    def __init__(self) -> None:
        self._subjects = ColumnDataSource({"times": [], "readings": [], "colour": []})
        self.figure = blank_figure("Time")
        self.figure.multi_line(
            "times", "readings", source=self._subjects, color="colour", alpha=0.7, line_width=1.3
        )

    def update(self, cohort: Cohort) -> Self:
        """Subjects who had the event are dark."""
        subject = cohort.visit_subject
        shown = np.linspace(0, len(cohort) - 1, SHOWN_SUBJECTS).astype(int)
        if len(subject):
            shown = np.append(shown, subject[[cohort.marker.argmin(), cohort.marker.argmax()]])
        shown = np.unique(shown)
        rows = [slice(*np.searchsorted(subject, [place, place + 1])) for place in shown]
        self._subjects.data = {
            "times": [cohort.time[own].tolist() for own in rows],
            "readings": [cohort.marker[own].tolist() for own in rows],
            "colour": np.where(cohort.event[shown], INK, FAINT).tolist(),
        }
        self.figure.yaxis.axis_label = _user_label(cohort.marker_name)
        self.figure.xaxis.axis_label = _user_label(_time_label(cohort))
        return self


class ObservedAndExpected(Chart):
    """What was observed, in black, over the model's expectation and its band, in blue."""

    def __init__(self, x: str, x_label: str, y_label: str, *, steps: bool = False, **options: Any):
        self._columns = [x, "observed", "expected", "lower", "upper"]
        self._rows = source = ColumnDataSource({column: [] for column in self._columns})
        self.figure = plot = blank_figure(x_label, y_label, **options)
        plot.varea(x, "lower", "upper", source=source, color=MODEL, alpha=0.18)
        plot.line(x, "expected", source=source, color=MODEL, line_width=2)
        if steps:
            plot.step(x, "observed", source=source, color=INK, line_width=2, mode="after")
        else:
            plot.scatter(x, "observed", source=source, color=INK, size=5)

    def update(self, table: pd.DataFrame) -> Self:
        self._rows.data = {column: table[column].to_numpy(float) for column in self._columns}
        return self


class PredictedTrajectories(Chart):
    """A few subjects side by side on one marker axis: readings, path and the band for a reading."""

    def __init__(self, **options: Any) -> None:
        self._paths = ColumnDataSource({name: [] for name in ("id", "x", "y", "edge_x", "edge_y")})
        self._readings = ColumnDataSource({"x": [], "y": []})
        self.figure = plot = blank_figure("Subject, from first to last visit", **options)
        plot.patches("edge_x", "edge_y", source=self._paths, color=MODEL, alpha=0.18, line_width=0)
        plot.multi_line("x", "y", source=self._paths, color=MODEL, line_width=2)
        plot.scatter("x", "y", source=self._readings, color=INK, size=5)
        plot.xgrid.visible = False
        plot.xaxis.formatter = CustomJSTickFormatter(
            args={"paths": self._paths}, code="return (paths.data.id[tick] ?? '').slice(0, 10)"
        )

    def update(self, paths: pd.DataFrame, readings: pd.DataFrame, marker_name: str) -> Self:
        """`paths` has `id`, `time`, `expected`, `lower` and `upper`; `readings` has `marker`."""
        spans = paths.groupby("id", sort=False)["time"].agg(["min", "max"])

        def x(rows: pd.DataFrame) -> np.ndarray:
            place = spans.index.get_indexer(rows["id"])
            first, last = spans.to_numpy()[place].T
            share = (rows["time"].to_numpy() - first) / np.where(last > first, last - first, 1)
            return place + 0.84 * (share - 0.5)

        subjects = [rows for _, rows in paths.groupby("id", sort=False)]
        self._paths.data = {
            "id": list(spans.index),
            "x": [x(rows).tolist() for rows in subjects],
            "y": [rows["expected"].tolist() for rows in subjects],
            "edge_x": [[*x(rows), *x(rows)[::-1]] for rows in subjects],
            "edge_y": [[*rows["lower"], *rows["upper"][::-1]] for rows in subjects],
        }
        self._readings.data = {"x": x(readings), "y": readings["marker"].to_numpy()}
        self.figure.xaxis.ticker = list(range(len(spans)))
        self.figure.yaxis.axis_label = _user_label(marker_name)
        return self
