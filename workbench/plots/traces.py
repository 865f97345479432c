"""A sampler's chains, draw by draw."""

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np

from workbench.arrays import Floats
from workbench.model.names import label
from workbench.plots.style import CATEGORY_COLOURS, HOLOVIEWS_STYLE, typeset


def trace_plot(name: str, draws: Floats) -> hv.Path:
    """One line a chain, from a parameter's (chain, draw) array."""
    chains = [
        {"draw": np.arange(len(values)), "value": values, "colour": colour}
        for values, colour in zip(draws, CATEGORY_COLOURS, strict=False)
    ]
    return hv.Path(chains, ["draw", "value"], "colour").opts(
        color="colour",
        alpha=0.6,
        line_width=1,
        xlabel="Draw",
        ylabel=typeset(label(name).symbol),
        show_legend=False,
        **HOLOVIEWS_STYLE,
    )
