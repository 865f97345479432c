"""The report and its figures as HTML files, each of which needs nothing else."""

from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from bokeh.embed import components
from bokeh.models import Plot, SaveTool
from bokeh.resources import Resources

from workbench.plots.style import typeset
from workbench.report import tables, wording
from workbench.report.analysis import Analysis
from workbench.report.figures import CHECK_FIGURES, DESIGN_FIGURES, METHOD_FIGURES, Figure

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters["typeset"] = typeset


class _Drawn(NamedTuple):
    title: str
    note: str
    script: str
    div: str


def html_pages(analysis: Analysis) -> dict[str, str]:
    """The report, and each figure on a page of its own, by relative path."""
    drawn = {
        name: _drawn(name, figure, analysis)
        for name, figure in (METHOD_FIGURES | CHECK_FIGURES).items()
    }
    if (design := analysis.design) is not None:
        drawn |= {name: _drawn(name, figure, design) for name, figure in DESIGN_FIGURES.items()}
    # Only the inline part: the rest would link to Panel's extensions, which no figure uses.
    libraries = Resources("inline", components=["bokeh"]).js_raw

    def render(template: str, **values: Any) -> str:
        page = _templates.get_template(template)
        return page.render(analysis=analysis, libraries=libraries, **values)

    pages = {"report.html": render("report.html", figures=drawn, tables=tables, wording=wording)}
    for name, figure in drawn.items():
        pages[f"figures/{name}.html"] = render("figure.html", figures={name: figure}, name=name)
    return pages


def _drawn[Result](name: str, figure: Figure[Result], result: Result) -> _Drawn:
    chart = figure.build()
    figure.draw(chart, result)
    return _Drawn(figure.title, figure.note, *components(_as_svg(chart.figure, name)))


def _as_svg(plot: Plot, name: str) -> Plot:
    """Draw in SVG, with a button that saves it."""
    plot.update(output_backend="svg", height=330, toolbar_location="right")
    plot.toolbar.update(logo=None, tools=[SaveTool(filename=name, description="Save as SVG")])
    for part in plot.references():  # Bokeh's SVG backend fails on the house style's rem.
        for key in part.properties():
            if key.endswith("text_font_size") and (size := str(getattr(part, key))).endswith("rem"):
                part.update(**{key: f"{round(15 * float(size.removesuffix('rem')))}px"})
    return plot
