"""The report as one HTML file that needs nothing else."""

from pathlib import Path
from typing import Any

import jinja2
from bokeh.embed import components
from bokeh.models import SaveTool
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
    groups = [(METHOD_FIGURES | CHECK_FIGURES, analysis), (DESIGN_FIGURES, analysis.design)]
    return {
        name: (figure, result)
        for figures, result in groups
        if result is not None
        for name, figure in figures.items()
    }


def report_html(analysis: Analysis) -> str:
    return _render("report.html", figures_of(analysis), analysis, tables=tables, wording=wording)


def figure_html(analysis: Analysis, name: str) -> str:
    """One figure on a page of its own."""
    return _render("figure.html", {name: figures_of(analysis)[name]}, analysis, name=name)


def _render(
    template: str, figures: dict[str, tuple[Figure, Any]], analysis: Analysis, **values: Any
) -> str:
    plots = {}
    for name, (figure, result) in figures.items():
        chart = figure.build()
        figure.draw(chart, result)
        plots[name] = plot = chart.figure
        plot.update(output_backend="svg", height=330, toolbar_location="right")
        plot.toolbar.update(logo=None, tools=[SaveTool(filename=name, description="Save as SVG")])
    script, divs = components(plots)
    return _templates.get_template(template).render(
        analysis=analysis,
        figures={name: figure for name, (figure, _) in figures.items()},
        divs=divs,
        scripts=Resources("inline", components=["bokeh"]).render_js() + script,
        **values,
    )
