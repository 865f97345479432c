"""The server behind `workbench serve`."""

import threading
from collections.abc import Callable, Sequence
from functools import cache

import panel as pn
from bokeh.settings import settings
from panel.io.server import Server, get_server
from tornado.web import RequestHandler

from workbench.lessons.catalogue import LESSONS, load_module
from workbench.lessons.site.pages import home_html, lesson_page

_stopping = threading.Event()


class _Home(RequestHandler):
    def get(self) -> None:
        self.write(home_html())


def make_server(address: str, port: int, origins: Sequence[str], prefix: str = "") -> Server:
    """A server that listens, and answers once it is started.

    Args:
        origins: The hosts, as typed into a browser, whose pages may connect. `*` allows any.
        prefix: The path under which everything is served.
    """
    settings.perform_document_validation = False  # Advice for developers, at a cost to each page.
    return get_server(
        {name: _app(name) for name in LESSONS},
        address=address,
        port=port,
        prefix=prefix,
        websocket_origin=list(origins),
        extra_patterns=[(r"/(?:home)?", _Home)],
        websocket_nodelay=True,
        check_unused_sessions_milliseconds=3_000,
    )


def _app(name: str) -> Callable[[], None]:
    def fill_document() -> None:  # Panel calls a function, but would display a partial.
        page = lesson_page(name)
        with pn.state.curdoc.models.freeze():  # Or Bokeh lists all models again at each step.
            page.server_doc()

    return fill_document


@cache
def warm_up_in_background() -> None:
    """Once, while the first page is being read."""

    def until_exit() -> None:
        try:
            warm_up()
        except RuntimeError as error:
            # `panel serve` exits without `stop_computing`, and thread pools then refuse new work.
            if "shutdown" not in str(error):
                raise

    threading.Thread(target=until_exit, name="warm-up", daemon=True).start()


def stop_computing() -> None:
    """Cancel all work, for which the process would otherwise wait before it exits."""
    _stopping.set()
    load_module("workbench.lessons.framework.scheduler").cancel_all()


def warm_up(everything: bool = False) -> None:
    """Compile the engine and compute the opening screens; with `everything`, the slowest too."""
    LESSONS["first_look"].load()  # Before compiling, so that its page can appear meanwhile.
    load_module("workbench.lessons.worksheet.page")
    load_module("workbench.fitting.integrated").warm_up()
    for entry in LESSONS.values():
        lesson = entry.load()
        if not _stopping.is_set():
            lesson.prepare(whole=everything or not entry.compiles)
    load_module("workbench.plots.traces")  # Or the first to open that tab would hold up everybody.
