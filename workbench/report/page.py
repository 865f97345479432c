"""The report as one HTML file that needs nothing else."""

from pathlib import Path
from typing import Any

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


def figures_of(analysis: Analysis) -> dict[str, tuple[Figure, Any]]:
    """Each figure that this analysis has, by name, with what it draws."""
    figures: dict[str, tuple[Figure, Any]] = {
        name: (figure, analysis) for name, figure in (METHOD_FIGURES | CHECK_FIGURES).items()
    }
    if analysis.design is not None:
        figures |= {name: (figure, analysis.design) for name, figure in DESIGN_FIGURES.items()}
    return figures


def report_html(analysis: Analysis) -> str:
    return _render("report.html", figures_of(analysis), analysis, tables=tables, wording=wording)


def figure_html(analysis: Analysis, name: str) -> str:
    """One figure on a page of its own."""
    return _render("figure.html", {name: figures_of(analysis)[name]}, analysis, name=name)


def _render(
    template: str, figures: dict[str, tuple[Figure, Any]], analysis: Analysis, **values: Any
) -> str:
    plots: dict[str, Any] = {}
    for name, (figure, result) in figures.items():
        chart = figure.build()
        figure.draw(chart, result)
        plots[name] = _as_svg(chart.figure, name)
    script, divs = components(plots)
    return _templates.get_template(template).render(
        analysis=analysis,
        figures={name: figure for name, (figure, _) in figures.items()},
        divs=divs,
        # Only the inline part: the rest would link to Panel's extensions, which no figure uses.
        libraries=Resources("inline", components=["bokeh"]).js_raw,
        script=script,
        **values,
    )


def _as_svg(plot: Plot, name: str) -> Plot:
    """Draw in SVG, with a button that saves it."""
    plot.update(output_backend="svg", height=330, toolbar_location="right")
    plot.toolbar.update(logo=None, tools=[SaveTool(filename=name, description="Save as SVG")])
    for part in plot.references():  # Bokeh's SVG backend fails on the house style's rem.
        for key, size in part.properties_with_values(include_defaults=False).items():
            if key.endswith("text_font_size") and str(size).endswith("rem"):
                part.update(**{key: f"{round(15 * float(size.removesuffix('rem')))}px"})
    return plot
