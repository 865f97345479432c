"""Two patients' predictions, as they stand at a visit."""

from typing import Self

import pandas as pd
from bokeh.models import Span

from workbench.data.cohort import Cohort
from workbench.plots.chart import Chart
from workbench.plots.series import Series, SeriesChart
from workbench.plots.style import CATEGORY_COLOURS, FAINT, MUTED

COLOURS = CATEGORY_COLOURS[:2]
PROBABILITY = (0, 1.03)


class MarkerForecast(Chart):
    """A patient's readings around a landmark, and the true marker's predicted path."""

    def __init__(self, colour: str) -> None:
        series = {
            "later": Series(FAINT, ("points",)),
            "path": Series(colour, ("band", "line")),
            "known": Series(colour, ("points",)),
        }
        self._chart = SeriesChart("Years", "", series)
        self._now = Span(dimension="height", line_color=MUTED, line_dash="dotted", line_width=2)
        self.figure = self._chart.figure
        self.figure.add_layout(self._now)

    def update(self, patient: Cohort, landmark: float, path: pd.DataFrame) -> Self:
        """`path` is from `predict_marker`."""
        known = patient.time <= landmark
        tables = {"known": patient.visits[known], "later": patient.visits[~known], "path": path}
        self._chart.update(tables, "time", "marker")
        self._now.location = landmark
        self.figure.yaxis.axis_label = patient.marker_name.capitalize()
        return self


def share_scale(charts: list[MarkerForecast]) -> None:
    """Give the charts one marker axis, so that their scatter can be compared by eye."""
    for chart in charts[1:]:
        chart.figure.y_range = charts[0].figure.y_range


class SurvivalForecast(Chart):
    """Each patient's latest survival curve with its band, and the curve before it."""

    def __init__(self) -> None:
        series = {
            (side, age): Series(colour, ("dashed",) if age else ("band", "line"))
            for side, colour in enumerate(COLOURS)
            for age in (1, 0)
        }
        self._chart = SeriesChart("Years", "Probability", series, y_range=PROBABILITY)
        self.figure = self._chart.figure
        self.figure.x_range.start = 0

    def update(self, curves: list[list[pd.DataFrame]]) -> Self:
        """For each patient, the tables from `predict` at their visits so far."""
        tables = {
            (side, age): curve
            for side, own in enumerate(curves)
            for age, curve in enumerate(reversed(own))
        }
        self._chart.update(tables, "horizon", "survival")
        return self


class OutlookByVisit(Chart):
    """Each patient's chance of getting through the next few years, against the visit's time."""

    def __init__(self) -> None:
        series = {side: Series(c, ("bars", "line", "points")) for side, c in enumerate(COLOURS)}
        self._chart = SeriesChart("Year of the visit", "Probability", series, y_range=PROBABILITY)
        self.figure = self._chart.figure

    def update(self, outlooks: list[pd.DataFrame]) -> Self:
        """For each patient, one row from `predict` for each visit."""
        self._chart.update(dict(enumerate(outlooks)), "landmark", "survival")
        return self
