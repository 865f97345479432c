"""A page for each lesson, and the home page."""

from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2
import panel as pn
from bokeh.models import CustomJS

from workbench.lessons.catalogue import LESSONS, load_module
from workbench.lessons.site.glossary import glossary
from workbench.plots.style import METHOD_COLOURS, typeset

NAME = "Joint model workbench"

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
)
_templates.filters["typeset"] = typeset
_ICON = "data:image/svg+xml," + quote(_templates.get_template("logo.svg").render())
_templates.globals.update(name=NAME, icon=_ICON, lessons=list(LESSONS.values()))


def lesson_page(name: str) -> pn.Template:
    """A new session of the named lesson, under the site's navigation."""
    for event, hidden in (("connection_lost", "false"), ("client_reconnected", "true")):
        banner = CustomJS(code=f"document.getElementById('disconnected').hidden = {hidden}")
        pn.state.curdoc.js_on_event(event, banner)
    lesson = LESSONS[name].load()()
    load_module("workbench.lessons.worksheet.page").add_course(lesson)
    page = pn.Template(_frame(name), items={"lesson": lesson}, location=True)
    page.add_variable("app_favicon", _ICON)  # Panel's own is not found under a URL prefix.
    return page


@cache
def home_html() -> str:
    """The home page needs no script, so it shows at once."""
    return _templates.get_template("home.html").render(glossary=glossary(), colours=METHOD_COLOURS)


def home_page() -> pn.Template:
    """The home page as an app, for `panel serve`."""
    return pn.Template(home_html())


@cache
def _frame(name: str) -> str:
    """The page around a lesson: itself a template, into which Panel puts its scripts."""
    return _templates.get_template("lesson.html").render(current=LESSONS[name])
