"""One look for every figure: colours that mean the same method everywhere, and legible type."""

import re
from typing import Any

from bokeh.models import GlobalInlineStyleSheet
from bokeh.plotting import figure

INK = "#1c2430"
MUTED = "#566170"
FAINT = "#b4bcc8"
GRID = "#e9ecf1"

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
METHOD_COLOURS = {
    "truth": INK,
    "oracle": "#009E73",
    "two-step": "#D55E00",
    "joint": "#0072B2",
    "landmark": "#E69F00",
    "calibration": "#CC79A7",
    "marker-only": "#56B4E9",
    "time-dependent-cox": "#8C510A",
}
# Low, middle and high, told apart by lightness alone.
ORDERED_COLOURS = ("#b9a5dc", "#8159b8", "#3f1670")
# Whatever is not a method (patients, models, chains), from Paul Tol's muted palette.
CATEGORY_COLOURS = ("#332288", "#44AA99", "#AA4499", "#999933", "#882255", "#88CCEE", "#CC6677")

FONT = "Roboto, Segoe UI, Helvetica, Arial, sans-serif"
# Text is sized in rem, so that it grows with the page on a projector. Bokeh measures rem wrongly,
# and would clip labels. A registered property reaches it as pixels.
_IN_PIXELS = """
@property --figure-text { syntax: "<length>"; inherits: true; initial-value: 13px; }
"""
_SIZES = {"--figure-text": "0.9rem"} | {
    f"--bk-{part}text-font-size": "var(--figure-text)"
    for part in ("", "axis-label-", "major-label-", "label-")
}

_SUBSCRIPTS = str.maketrans("0123VSImA", "₀₁₂₃ᵥₛᵢₘₐ", "_")
_SYMBOL = re.compile(r"[αβγ][0-3](?!\d)|[σμ]_[VSI]|γ_[mA]")


def typeset(text: str) -> str:
    """Turn the symbols as they are typed, γ3 and σ_V², into γ₃ and σᵥ²."""
    return _SYMBOL.sub(lambda symbol: symbol[0].translate(_SUBSCRIPTS), text)


def blank_figure(x_label: str = "", y_label: str = "", **options: Any) -> figure:
    """A Bokeh figure in the house style. It fills the width that it is given."""
    defaults = {"height": 280, "sizing_mode": "stretch_width", "tools": ""}
    plot = figure(
        x_axis_label=typeset(x_label), y_axis_label=typeset(y_label), **defaults | options
    )
    apply_style(plot)
    return plot


def apply_style(plot: figure) -> None:
    plot.update(toolbar_location=None, outline_line_color=None, min_border=6, styles=_SIZES)
    # On an axis, since Panel replaces a figure's own stylesheets.
    plot.xaxis.stylesheets = [GlobalInlineStyleSheet(css=_IN_PIXELS)]
    plot.grid.grid_line_color = GRID
    for axis in plot.axis:
        axis.update(
            axis_line_color=FAINT,
            major_tick_line_color=FAINT,
            major_tick_in=0,
            minor_tick_line_color=None,
            axis_label_text_font_style="normal",
            **text_style("axis_label_"),
            **text_style("major_label_"),
        )


def text_style(prefix: str = "", colour: str = MUTED, size: str = "0.85rem") -> dict[str, Any]:
    """Bokeh's text properties, for a label or with the prefix of a part such as `axis_label_`."""
    return {
        f"{prefix}text_font": FONT,
        f"{prefix}text_font_size": size,
        f"{prefix}text_color": colour,
    }
