"""The pieces of a lesson's screen. Text given to any of them stays text."""

import warnings
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import panel as pn
import panel.ui as ui
from bokeh.util.warnings import BokehUserWarning

from workbench.plots.chart import Chart
from workbench.plots.style import METHOD_COLOURS, typeset

# BokehJS takes a widget that came after the page, as a tab's do, for one of its own making, and
# sends it back whole with its first click. Python rightly keeps the one that it has.
warnings.filterwarnings("ignore", "reference already known", BokehUserWarning)

STYLESHEET = Path(__file__).with_name("parts.css").read_text(encoding="utf-8")
CARD = {
    "background": "white",
    "border": "1px solid #dde2ea",
    "border-radius": "0.6rem",
    "padding": "0.65rem 0.85rem",
}
COMPACT: dict[str, Any] = {"size": "small", "margin": 0, "sizing_mode": "stretch_width"}
"""For a widget in the sidebar."""


def as_html(text: object) -> str:
    return typeset(escape(str(text)))


def html(markup: str = "", **options: Any) -> pn.pane.HTML:
    """A pane for our own markup. Pass whatever a user wrote through `as_html` first."""
    defaults = {"margin": 0, "sizing_mode": "stretch_width", "disable_math": True}
    return pn.pane.HTML(markup, stylesheets=[STYLESHEET], **defaults | options)


class Text(pn.viewable.Viewer):
    """Plain text, a paragraph a line, that takes no room while it is empty. Assign to `text`."""

    def __init__(
        self, text: str = "", kind: Literal["plain", "note", "sentence", "warning"] = "plain"
    ) -> None:
        super().__init__()
        self._kind, self._pane = kind, html()
        self.text = text

    @property
    def text(self) -> str:
        return self._text

    @text.setter
    def text(self, text: str) -> None:
        self._text = text
        lines = "".join(f"<p>{as_html(line)}</p>" for line in text.splitlines())
        self._pane.param.update(
            object=f'<div class="{self._kind}">{lines}</div>', visible=bool(text)
        )

    def __panel__(self) -> pn.pane.HTML:
        return self._pane


class Table(pn.viewable.Viewer):
    """A small table whose first column names the rows."""

    def __init__(self) -> None:
        super().__init__()
        self._pane = html()

    def update(self, table: pd.DataFrame, methods: Iterable[str] = ()) -> "Table":
        """Show the columns, not the index. `methods` gives each row its method's colour."""
        dots = [f'<i style="background:{METHOD_COLOURS[name]}"></i>' for name in methods]
        kinds = ["", *(_alignment(column) for _, column in table.iloc[:, 1:].items())]
        head = "".join(
            f'<th scope="col"{kind}>{as_html(name)}</th>'
            for name, kind in zip(table.columns, kinds, strict=False)
        )
        body = "".join(
            f'<tr><th scope="row">{dots[position] if dots else ""}{_cell(name)}</th>'
            + "".join(f"<td{kinds[k]}>{_cell(value)}</td>" for k, value in enumerate(values, 1))
            + "</tr>"
            for position, (name, *values) in enumerate(table.itertuples(index=False))
        )
        self._pane.object = (
            f'<div class="table"><table><thead><tr>{head}</tr></thead>'
            f"<tbody>{body}</tbody></table></div>"
        )
        return self

    def __panel__(self) -> pn.pane.HTML:
        return self._pane


def _alignment(column: pd.Series) -> str:
    """Numbers line up on the right, and a column of nothing but words on the left."""
    cells = [cell for cell in map(_cell, column) if cell]
    return ' class="words"' if cells and all(cell[0].isalpha() for cell in cells) else ""


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return number(value) if isinstance(value, float) else as_html(value)


def number(value: float, decimals: int = 2) -> str:
    """With a true minus sign, and never as −0.00."""
    return f"{value:z,.{decimals}f}".replace("-", "−")


def stack(*items: Any, gap: float = 0.75, css: str = "", **options: Any) -> pn.Column:
    """Items one under another, `gap` rem apart. `css` styles the whole."""
    # A Column ends with a scroll button, which is unseen but would be given a gap.
    sheet = f":host {{ gap: {gap}rem; {css} }} .scroll-button {{ display: none; }}"
    return pn.Column(*items, stylesheets=[sheet], **{"sizing_mode": "stretch_width"} | options)


def side_by_side(*widgets: Any) -> pn.Row:
    return pn.Row(*widgets, sizing_mode="stretch_width", styles={"gap": "0.5rem"})


def button(label: str, action: Callable[[], object], **options: Any) -> ui.Button:
    """A small outlined button, as wide as its place."""
    options = COMPACT | {"variant": "outlined"} | options
    return ui.Button(label=label, on_click=lambda event: action(), **options)


def card(
    title: str, *content: Any, note: str = "", height: float = 15, share: float = 1
) -> pn.Column:
    """A titled white box.

    Args:
        content: Charts, HoloViews panes, tables or any other Panel objects.
        note: A line under the title that says how to read the content.
        height: Of each figure, in rem (15 pixels on a laptop, 21 on a projector).
        share: Its width in a `row`, relative to the other cards.
    """
    heading = html(f'<h3>{as_html(title)}</h3><div class="note">{as_html(note)}</div>')
    sized = (_sized(item, height) for item in content)
    return stack(heading, *sized, gap=0.3, styles=CARD | {"--share": str(share)})


def _sized(item: Any, height: float) -> Any:
    if isinstance(item, Chart):
        item.figure.sizing_mode = "stretch_both"
        item = pn.pane.Bokeh(item.figure)
    if not isinstance(item, pn.pane.Bokeh | pn.pane.HoloViews):
        return item
    item.param.update(sizing_mode="stretch_both", margin=0)
    # Panel takes only pixels for a height, which would not grow on a projector.
    size = f"height: {height}rem !important; flex: none !important;"
    return stack(item, css=size, height=round(15 * height))


def row(*cards: pn.Column) -> pn.Row:
    """Cards side by side, or one under another where the screen is narrow."""
    for item in cards:
        share = item.styles.get("--share", "1")
        flex = f"flex: {share} 1 calc({share} * 14rem) !important; min-width: 0 !important;"
        level = "align-self: stretch !important; height: auto !important;"
        item.stylesheets = [*item.stylesheets, f":host {{ {flex} {level} }}"]
    return pn.Row(
        *cards, sizing_mode="stretch_width", styles={"gap": "0.75rem", "flex-wrap": "wrap"}
    )


def tabs(pages: dict[str, list[Any]]) -> ui.Tabs:
    """Tabs, each a list of cards and rows. Only the open one, `.active`, is drawn."""
    compact = {"minHeight": "1.9rem", "py": 0, "fontSize": "0.95rem"}
    return ui.Tabs(
        *((title, stack(*items)) for title, items in pages.items()),
        dynamic=True,
        margin=0,
        sizing_mode="stretch_width",
        sx={
            "& .MuiTabs-root": {"minHeight": 0, "mb": "0.6rem"},
            "& .MuiTab-root": compact,
            "& .MuiTabs-scrollButtons": {"display": "none"},
        },
    )
