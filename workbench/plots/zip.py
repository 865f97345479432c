"""A zip plot: every replicate's interval, with those that miss the truth at the top."""

from typing import Self

import pandas as pd
from bokeh.models import ColumnDataSource, Range1d, Span

from workbench.plots.chart import Chart
from workbench.plots.style import INK, METHOD_COLOURS, MUTED, blank_figure


class ZipPlot(Chart):
    """If 95% intervals are right, the solid ones begin at the dotted line and split evenly."""

    def __init__(self, method: str) -> None:
        columns = ("centile", "lower", "upper", "alpha")
        self._intervals = ColumnDataSource({column: [] for column in columns})
        self._truth = Span(dimension="height", line_color=INK, line_width=2, line_dash="dashed")
        self.figure = plot = blank_figure(
            "γ3", "Centile of error", x_range=Range1d(0, 1), y_range=Range1d(0, 102)
        )
        plot.segment(
            "lower", "centile", "upper", "centile",
            source=self._intervals, color=METHOD_COLOURS[method], alpha="alpha", line_width=2,
        )  # fmt: skip
        plot.add_layout(Span(location=95, line_color=MUTED, line_dash="dotted", line_width=1.5))
        plot.add_layout(self._truth)
        plot.ygrid.visible = False

    def update(self, rows: pd.DataFrame, truth: float, span: tuple[float, float]) -> Self:
        """Draw one method's rows of a `zip_table`, on an axis over `span`."""
        self._intervals.data = {
            **{name: rows[name].to_numpy(float) for name in ("centile", "lower", "upper")},
            "alpha": [0.3 if covers else 1.0 for covers in rows["covers"]],
        }
        self._truth.location = truth
        self.figure.x_range.update(start=span[0], end=span[1])
        return self
