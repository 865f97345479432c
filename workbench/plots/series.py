"""A few named series of lines, points, bands and error bars on one pair of axes."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self

import pandas as pd
from bokeh.models import (
    ColumnDataSource,
    FixedTicker,
    Legend,
    LegendItem,
    LogAxis,
    NumeralTickFormatter,
)

from workbench.plots.chart import Chart
from workbench.plots.style import FAINT, INK, blank_figure, text_style, typeset

type Mark = Literal["band", "bars", "line", "dashed", "cloud", "points", "ring"]

_LOG_TICKS = [step * 10.0**power for power in range(-3, 4) for step in (1, 3)]


class Series(NamedTuple):
    """How to draw one series. `band` and `bars` run from `lower` to `upper`."""

    colour: str
    marks: tuple[Mark, ...] = ("line",)
    label: str = ""
    """For the legend, which leaves out a series without one."""
    marker: str = "circle"


class SeriesChart(Chart):
    """The `series`, drawn in order.

    Args:
        legend: Where the legend stands: `above`, `right`, or inside, such as `bottom_left`.
        baseline: The height of a reference line, if any.
        options: For the Bokeh figure.
    """

    def __init__(
        self,
        x_label: str,
        y_label: str,
        series: Mapping[Any, Series],
        legend: str = "right",
        baseline: float | None = None,
        **options: Any,
    ) -> None:
        self.figure = plot = blank_figure(x_label, y_label, **options)
        for axis in plot.select(LogAxis):
            axis.ticker = FixedTicker(ticks=_LOG_TICKS)
            axis.formatter = NumeralTickFormatter(format="0.[000]")
        if baseline is not None:
            plot.hspan(y=[baseline], line_color=FAINT, line_width=2)
        self._sources, items = {}, []
        for key, style in series.items():
            self._sources[key] = source = ColumnDataSource(_columns(pd.DataFrame()))
            drawn = [self._draw(mark, style, source) for mark in style.marks]
            if style.label:
                items.append(LegendItem(label=typeset(style.label), renderers=drawn[-1:]))
        if items:
            self._add_legend(items, legend)

    def update(self, tables: Mapping[Any, pd.DataFrame], x: str, y: str) -> Self:
        """Draw the columns `x` and `y` of each series' table. A series without one is emptied."""
        for key, source in self._sources.items():
            source.data = _columns(tables.get(key, pd.DataFrame()), x, y)
        return self

    def _add_legend(self, items: list[LegendItem], place: Any) -> None:
        inside = place not in ("above", "right")
        legend = Legend(
            items=items,
            location=place if inside else "top_left",
            ncols=2 if place == "above" else 1,
            border_line_color=None,
            background_fill_alpha=0.75,
            margin=2,
            padding=3,
            spacing=5,
            **text_style("label_", INK),
        )
        self.figure.add_layout(legend, "center" if inside else place)

    def _draw(self, mark: Mark, style: Series, source: ColumnDataSource) -> Any:
        plot, common = self.figure, {"source": source, "color": style.colour}
        match mark:
            case "band":
                return plot.varea("x", "lower", "upper", alpha=0.13, **common)
            case "bars":
                return plot.segment("x", "lower", "x", "upper", line_width=2, **common)
            case "line" | "dashed":
                dash = "solid" if mark == "line" else mark
                return plot.line("x", "y", line_width=2.5, line_dash=dash, **common)
            case "cloud":
                common |= {"size": 5, "fill_alpha": 0.35, "line_color": None}
            case "points":
                common |= {"size": 8}
            case "ring":
                common |= {"size": 20, "fill_color": None, "line_width": 2}
        return plot.scatter("x", "y", marker=style.marker, **common)


def split(table: pd.DataFrame, column: str) -> dict[Any, pd.DataFrame]:
    """One table for each value of `column`, as `SeriesChart.update` takes them."""
    return dict(iter(table.groupby(column, sort=False)))


def _columns(table: pd.DataFrame, x: str = "x", y: str = "y") -> dict[str, Any]:
    values = table.reindex(columns=[x, y, "lower", "upper"]).to_numpy(float)
    return dict(zip(("x", "y", "lower", "upper"), values.T.copy(), strict=True))
