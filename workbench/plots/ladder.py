"""The bias ladder: which readings each analysis uses, and how far that moves γ3."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from bokeh.core.properties import value
from bokeh.models import ColumnDataSource, FixedTicker, Range1d
from bokeh.transform import dodge

from workbench.plots.chart import Chart
from workbench.plots.style import (
    FAINT,
    GRID,
    INK,
    METHOD_COLOURS,
    MUTED,
    blank_figure,
    text_style,
    typeset,
)


class _Row(NamedTuple):
    height: float
    method: str
    title: str
    meaning: str
    used: tuple[int, int, int]
    """How many of each sketched patient's seven visits it uses."""


ROWS = {
    "truth": _Row(0, "oracle", "True variances", "What no real study has", (0, 0, 0)),
    "noise": _Row(1, "two-step", "+ Noise", "Estimated from every scheduled visit", (7, 7, 7)),
    "filter": _Row(
        2, "two-step", "+ Minimum of three visits", "Early leavers are left out", (7, 7, 0)
    ),
    "shortened": _Row(
        3, "two-step", "+ The event ends the visits", "This is the usual two-step fit", (7, 5, 0)
    ),
    "landmark": _Row(4.6, "landmark", "Landmark", "Mends the shortening, not the noise", (4, 4, 0)),
    "calibration": _Row(
        5.6,
        "calibration",
        "Regression calibration",
        "Allows for noise, not for unexplained risk",
        (7, 5, 2),
    ),
    "joint": _Row(6.6, "joint", "Joint model", "Mends all three, if the model is right", (7, 5, 2)),
}
_HEADINGS = {-0.68: "HOW THE EFFECT IS LOST", 3.92: "THREE REPAIRS"}
_TOP, _BOTTOM = -0.95, 7.1

# Across the page, from 0 to 1: the sketches, then the words, then the axis of γ3.
_VISITS = np.linspace(0.012, 0.112, 7)
_EVENTS = (np.nan, _VISITS[4:6].mean(), _VISITS[1:3].mean())
_PATIENTS = np.array([-0.2, 0.0, 0.2])
_WORDS, _AXIS = 0.135, 0.43
_LARGE = "0.95rem"


class Ladder(Chart):
    """Each rung is an arrow from the estimate before it to its own, with a 95% interval."""

    def __init__(self) -> None:
        self.figure = plot = blank_figure(
            "γ3", x_range=Range1d(0, 1), y_range=Range1d(_BOTTOM, _TOP), height=480
        )
        plot.extra_x_ranges = {"page": Range1d(0, 1)}
        plot.yaxis.visible = plot.grid.visible = False
        plot.xaxis.update(ticker=FixedTicker(), axis_label=None)
        self._draw_key()
        self._lines, self._steps, self._missing = (ColumnDataSource() for _ in range(3))
        self.update(pd.DataFrame(columns=["mean", "lower", "upper", "step", "failure"]), 1.0)
        self._draw_estimates()

    def update(self, ladder: pd.DataFrame, truth: float) -> Self:
        """Draw as many rungs of a `bias_ladder` as there are so far."""
        rows = ladder.reindex(list(ROWS))
        mean, lower, upper, step = rows[["mean", "lower", "upper", "step"]].to_numpy(float).T
        low, high = self._fit_axis([0, truth, *lower, *upper])
        heights = np.array([row.height for row in ROWS.values()])
        start = mean - step
        # The arrow stops short of the interval, so that neither hides the other.
        tip = np.where(step > 0, lower, upper) - np.sign(step) * 0.022 * (high - low)
        tip = np.where((tip - start) * step > 0, tip, np.nan)
        self._steps.data = {
            "y": heights,
            "colour": [METHOD_COLOURS[row.method] for row in ROWS.values()],
            "mean": mean,
            "lower": lower,
            "upper": upper,
            "start": start,
            "from_y": np.minimum(heights - 1, ROWS["shortened"].height),
            "tip": tip,
            "angle": np.where(step > 0, -np.pi / 2, np.pi / 2),
            "middle": np.where(
                np.abs(tip - start) > 0.07 * (high - low), (start + tip) / 2, np.nan
            ),
            "step": [f"{x:+z.2f}".replace("-", "−") for x in step],
            "label_x": np.where(step > 0, upper, lower),
            "label_side": ["left" if x > 0 else "right" for x in step],
            "label_gap": np.where(step > 0, 11, -11),
            "label": [f"{x:z.2f}".replace("-", "−") for x in mean],
        }
        self._missing.data = {
            "y": heights[np.isnan(mean)],
            "text": [
                "computing…" if pd.isna(failure) else "no estimate"
                for failure in rows["failure"][np.isnan(mean)]
            ],
        }
        apart = abs(truth) > 0.2 * (high - low)
        self._lines.data = {
            "x": [0, truth],
            "colour": [FAINT, INK],
            "dash": ["solid", "dashed"],
            "text": [
                "no effect" if apart else "",
                typeset(f"true γ3 = {truth:g}").replace("-", "−"),
            ],
        }
        return self

    def _fit_axis(self, values: list[float]) -> tuple[float, float]:
        """Give the values the right-hand part of the page, with room for their labels."""
        low, high = np.nanmin(values), np.nanmax(values)
        margin = max(0.14 * (high - low), (0.6 - (high - low)) / 2)
        low, high = low - margin, high + margin
        spacing = 0.25 if high - low > 1 else 0.1
        self.figure.x_range.update(start=high - (high - low) / (1 - _AXIS), end=high)
        self.figure.xaxis.bounds = (low, high)
        ticks = np.arange(np.ceil(low / spacing), high / spacing) * spacing
        self.figure.xaxis.ticker.ticks = ticks.round(2).tolist()
        return low, high

    def _draw_key(self) -> None:
        """Everything that does not depend on the result."""
        plot, page = self.figure, {"x_range_name": "page"}
        heights = np.array([row.height for row in ROWS.values()])
        plot.hbar(y=heights, height=0.9, left=0, right=1, color=GRID, alpha=0.45, **page)

        def write(x: float, y: Any, text: list[str], **style: Any) -> None:
            plot.text([x] * len(text), y, text, text_baseline="middle", **style, **page)

        bold = {"text_font_style": "bold"}
        write(0.004, list(_HEADINGS), list(_HEADINGS.values()), **_font(size="0.75rem"), **bold)
        titles, meanings = (
            [getattr(row, part) for row in ROWS.values()] for part in ("title", "meaning")
        )
        write(_WORDS, heights - 0.18, titles, **_font(colour=INK, size=_LARGE), **bold)
        write(_WORDS, heights + 0.19, meanings, **_font())

        sketch = pd.DataFrame(
            {
                "x": x,
                "y": row.height + offset,
                "fill": METHOD_COLOURS[row.method] if visit < used else "white",
                "edge": METHOD_COLOURS[row.method] if visit < used else FAINT,
            }
            for row in ROWS.values()
            for offset, used in zip(_PATIENTS, row.used, strict=True)
            for visit, x in enumerate(_VISITS)
        )
        plot.scatter("x", "y", size=6, fill_color="fill", line_color="edge", source=sketch, **page)
        crosses = np.tile(_EVENTS, len(heights)), np.add.outer(heights, _PATIENTS).ravel()
        plot.scatter(*crosses, marker="x", size=7, line_width=2, color=INK, **page)

    def _draw_estimates(self) -> None:
        plot, lines, steps = self.figure, {"source": self._lines}, {"source": self._steps}
        coloured = steps | {"color": "colour"}
        centred = {"text_align": "center", "text_baseline": "middle"}
        plot.segment("x", -0.5, "x", _BOTTOM, color="colour", line_dash="dash", width=2, **lines)
        plot.text("x", -0.72, "text", **centred, **_font(colour=INK), **lines)
        plot.segment("start", "from_y", "start", "y", color=MUTED, line_dash="dotted", **steps)
        plot.segment("start", "y", "tip", "y", line_width=5, **coloured)
        plot.scatter("tip", "y", marker="triangle", angle="angle", size=15, **coloured)
        plot.text("middle", dodge("y", 0.27), "step", **centred, **_font(colour=INK), **steps)
        plot.segment("lower", "y", "upper", "y", line_width=18, alpha=0.3, **coloured)
        plot.scatter("mean", "y", size=15, line_color="white", line_width=2, **coloured)
        plot.text(
            "label_x", "y", "label", x_offset="label_gap", text_align="label_side",
            text_baseline="middle", text_font_style="bold", **_font(colour=INK, size=_LARGE),
            **steps,
        )  # fmt: skip
        plot.text(
            (1 + _AXIS) / 2, "y", "text", source=self._missing, x_range_name="page",
            text_font_style="italic", **centred, **_font(),
        )  # fmt: skip


def _font(**options: Any) -> dict[str, Any]:
    """The house text style for a glyph, which would take a bare font for the name of a column."""
    return {name: value(setting) for name, setting in text_style(**options).items()}
