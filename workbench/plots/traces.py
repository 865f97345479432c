"""A sampler's chains, draw by draw."""

import holoviews as hv
import holoviews.plotting.bokeh

from workbench.arrays import Floats
from workbench.plots.style import CATEGORY_COLOURS, apply_style


def trace_plot(draws: Floats) -> hv.Overlay:
    """One line a chain, from a parameter's (chain, draw) array."""
    chains = [
        hv.Curve(values, "Draw", "value").opts(
            color=colour, alpha=0.6, line_width=1, default_tools=[]
        )
        for values, colour in zip(draws, CATEGORY_COLOURS, strict=False)
    ]
    return hv.Overlay(chains).opts(
        hooks=[lambda plot, element: apply_style(plot.state)],
        responsive=True,
        show_grid=True,
        xticks=3,
        ylabel="",
        shared_axes=False,
    )
