"""A lesson in a notebook's cell."""

import os
from typing import Any

import panel as pn
import panel.ui as ui

from workbench.lessons.catalogue import LESSONS
from workbench.lessons.framework import Lesson
from workbench.model.spec import require_choice

# In a notebook, Panel 1.12 passes this method one argument more than the text box of
# panel-material-ui 0.18 takes, so that every key pressed would print a traceback. No public means
# avoids that.
_change_event = ui.TextInput._change_event
ui.TextInput._change_event = lambda self, doc, events=None: _change_event(self, doc)


def lesson(name: str, **settings: Any) -> Lesson:
    """The live lesson, as the app shows it: `lesson("first_look", dropout=0.15)`."""
    require_choice("lesson", name, LESSONS)
    load_panel()
    return LESSONS[name].load()(**settings)


def load_panel() -> None:
    if os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "/") == "/":
        pn.extension()
    else:
        # On JupyterHub and Binder, Panel would look for its scripts at the host's root and fail.
        pn.extension(inline=True, notebook_resources="cdn")
