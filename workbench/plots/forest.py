"""Estimates with their intervals, one row a method, against a reference line."""

from typing import Any, Self

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, CustomJSTickFormatter, FixedTicker, Label, Range1d, Span

from workbench.plots.chart import Chart
from workbench.plots.style import (
    FAINT,
    INK,
    METHOD_COLOURS,
    blank_figure,
    text_style,
    typeset,
)


class Forest(Chart):
    """A forest plot.

    Args:
        x_label: What is estimated.
        null: Where "no effect" lies.
        span: The axis always covers this range, so that it stays still while estimates move.
        options: For the Bokeh figure, such as `x_axis_type="log"`.
    """

    def __init__(
        self,
        x_label: str,
        null: float = 0.0,
        span: tuple[float, float] | None = None,
        **options: Any,
    ) -> None:
        self._span = span or (null, null)
        columns = ("row", "label", "colour", "estimate", "lower", "upper")
        self._rows = ColumnDataSource({column: [] for column in columns})
        self._extent = ColumnDataSource({"x": list(self._span)})
        self._truth = Span(dimension="height", line_color=INK, line_width=2, line_dash="dashed")
        self._truth_label = Label(
            x=null, y=-0.85, x_offset=6, text_baseline="top", **text_style(colour=INK)
        )
        self.figure = plot = blank_figure(x_label, y_range=Range1d(1, -0.9), **options)
        no_effect = Span(location=null, dimension="height", line_color=FAINT, line_width=2)
        no_effect.level = self._truth.level = "underlay"
        plot.add_layout(no_effect)
        plot.add_layout(self._truth)
        plot.add_layout(self._truth_label)
        plot.scatter("x", 0, source=self._extent, alpha=0)
        marks = {"source": self._rows, "color": "colour"}
        plot.segment("lower", "row", "upper", "row", line_width=5, line_cap="round", **marks)
        plot.scatter("estimate", "row", size=16, line_color="white", line_width=2, **marks)
        plot.ygrid.visible = False
        plot.yaxis[0].update(
            ticker=FixedTicker(),
            formatter=CustomJSTickFormatter(
                args={"rows": self._rows}, code="return rows.data.label[tick] ?? ''"
            ),
            axis_line_color=None,
            major_tick_line_color=None,
            **text_style("major_label_", INK),
        )

    def update(self, table: pd.DataFrame, truth: float | None = None) -> Self:
        """Draw rows of `label`, `method` (a key of `METHOD_COLOURS`), `estimate`, `lower`, `upper`.

        A row whose numbers are missing keeps its label and has no mark.
        """
        rows = list(range(len(table)))
        self._rows.data = {
            "row": rows,
            "label": [typeset(label) for label in table["label"]],
            "colour": [METHOD_COLOURS[method] for method in table["method"]],
            **{name: table[name].to_numpy(float) for name in ("estimate", "lower", "upper")},
        }
        self._extent.data = {"x": np.array([*self._span, truth], dtype=float)}
        self.figure.yaxis.ticker.ticks = rows
        self.figure.y_range.start = len(table) - 0.5
        self._truth.location = truth
        if truth is None:
            self._truth_label.text = ""
        else:
            self._truth_label.update(x=truth, text=f"truth {truth:.3g}".replace("-", "−"))
        return self
