"""The plots that an exercise may ask a student to read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.kaplan_meier import kaplan_meier
from workbench.analysis.variability import reliability, variability
from workbench.plots.series import Mark, Series, SeriesChart
from workbench.plots.style import CATEGORY_COLOURS, INK, METHOD_COLOURS
from workbench.simulation.simulate import Simulation

_MARKERS = ("circle", "square", "triangle")


class Figure(NamedTuple):
    """Each series with its table of `x` and `y`. Sessions can share this, unlike a chart."""

    x_label: str
    y_label: str
    layers: list[tuple[Series, dict[str, Any]]]
    options: dict[str, Any] | None = None

    def chart(self) -> SeriesChart:
        styles, tables = zip(*self.layers, strict=True)
        options = self.options or {}
        chart = SeriesChart(self.x_label, self.y_label, dict(enumerate(styles)), **options)
        return chart.update(dict(enumerate(map(pd.DataFrame, tables))), "x", "y")


def plot_lines(x_label: str, y_label: str, joined: bool = True, **lines: list[float]) -> Figure:
    """Up to three named lists of values, at x = 0, 1, ..."""
    marks: tuple[Mark, ...] = ("line", "points") if joined else ("points",)
    layers = [
        (
            Series(CATEGORY_COLOURS[at], marks, name if len(lines) > 1 else "", _MARKERS[at]),
            {"x": range(len(values)), "y": values},
        )
        for at, (name, values) in enumerate(lines.items())
    ]
    return Figure(x_label, y_label, layers)


def plot_reliability(log_variance_variance: float) -> Figure:
    visits = np.arange(3, 21)
    curve = {"x": visits, "y": reliability(visits, log_variance_variance)}
    style = Series(METHOD_COLOURS["two-step"], ("line", "points"))
    return Figure("Visits", "Reliability", [(style, curve)], {"y_range": (0, 1)})


def plot_estimates(simulation: Simulation, estimator: str) -> Figure:
    """Each subject's estimated SD against their true one."""
    truth = np.exp(simulation.effects["log_variance"] / 2)
    cloud = {"x": truth, "y": variability(simulation.cohort, estimator)}
    ends = [truth.min(), truth.max()]
    layers = [
        (Series(CATEGORY_COLOURS[0], ("cloud",), "A patient"), cloud),
        (Series(INK, ("dashed",), "Estimate = truth"), {"x": ends, "y": ends}),
    ]
    return Figure("True SD", "Estimated SD", layers, {"x_axis_type": "log", "y_axis_type": "log"})


def plot_groups(simulation: Simulation, *labels: str) -> Figure:
    """Kaplan-Meier curves for x = 0 and x = 1."""
    curves = kaplan_meier(simulation.cohort, simulation.cohort.subjects["x"]).groupby("group")
    layers = [
        (
            Series(colour, ("line",), label),
            {
                "x": np.repeat(curve["time"].array, 2)[1:],
                "y": np.repeat(curve["survival"].array, 2)[:-1],
            },
        )
        for (_, curve), label, colour in zip(curves, labels, CATEGORY_COLOURS, strict=False)
    ]
    return Figure("Years", "Share free of the event", layers)


def plot_weibull(median: float, shape: float) -> Figure:
    time = np.linspace(0, 10, 101)
    curve = {"x": time, "y": 0.5 ** ((time / median) ** shape)}
    layers = [(Series(METHOD_COLOURS["joint"]), curve)]
    return Figure("Years", "Chance of being event-free", layers, {"y_range": (0, 1)})


def plot_intervals(estimates: list[float], half_width: float, truth: float) -> Figure:
    y = np.array(estimates)
    bars = {"x": np.arange(len(y)) + 1, "y": y, "lower": y - half_width, "upper": y + half_width}
    layers = [
        (Series(INK, ("dashed",), "Truth"), {"x": [0, len(y) + 1], "y": [truth, truth]}),
        (Series(CATEGORY_COLOURS[0], ("bars", "points"), "95% interval"), bars),
    ]
    return Figure("Cohort", "Estimate of γ3", layers)


FIGURES: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(plot_lines, plot_reliability, plot_estimates),
        *(plot_groups, plot_weibull, plot_intervals),
    )
}
