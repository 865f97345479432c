"""A sampler's chains, draw by draw."""

import holoviews as hv
import holoviews.plotting.bokeh

from workbench.arrays import Floats
from workbench.model.names import label
from workbench.plots.style import CATEGORY_COLOURS, HOLOVIEWS_STYLE, typeset


def trace_plot(name: str, draws: Floats) -> hv.Overlay:
    """One line a chain, from a parameter's (chain, draw) array."""
    chains = [
        hv.Curve(values, "draw", "value").opts(
            default_tools=[], color=colour, alpha=0.6, line_width=1
        )
        for values, colour in zip(draws, CATEGORY_COLOURS, strict=False)
    ]
    return hv.Overlay(chains).opts(
        xlabel="Draw",
        ylabel=typeset(label(name).symbol),
        show_legend=False,
        **HOLOVIEWS_STYLE,
    )
