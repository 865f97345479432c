"""The page's address holds its settings, so that a link reproduces the screen."""

import json
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlencode

import panel as pn
import panel.ui as ui
import param

from workbench.lessons.framework.parts import COMPACT, Text

# Browsers offer the clipboard only to HTTPS and localhost, which a classroom's server may not be.
_COPY = """
if (navigator.clipboard) {
    navigator.clipboard.writeText(location.href)
    source.data.label = "Copied"
    setTimeout(() => { source.data.label = "Copy link" }, 1500)
} else {
    prompt("This link opens the same screen:", location.href)
}
"""


def read_query(owner: param.Parameterized, names: Iterable[str], query: str) -> list[str]:
    """Set the named parameters from a query string. Returns a message for each unusable value."""
    given = dict(parse_qsl(query.removeprefix("?")))
    faults = []
    for name in (name for name in names if name in given):
        parameter = owner.param[name]
        try:
            if isinstance(parameter, param.Selector):
                value = {_encode(option): option for option in parameter.objects}[given[name]]
            else:
                value = json.loads(given[name].lower())
            if isinstance(value, bool) and isinstance(parameter, param.Number):
                raise ValueError(name)
            setattr(owner, name, value)
        except (KeyError, ValueError):
            faults.append(f"The link's value for “{name}” cannot be used, so the default is shown.")
    return faults


def write_query(owner: param.Parameterized, names: Iterable[str]) -> str:
    return "?" + urlencode({name: _encode(getattr(owner, name)) for name in names})


def _encode(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def follow_address(owner: param.Parameterized, names: list[str]) -> Text:
    """Take the settings from the address and keep it up to date. Returns what was wrong with it."""
    location = pn.state.location
    faults = Text("\n".join(read_query(owner, names, location.search)), kind="warning")

    def write(*events: object) -> None:
        faults.text = ""
        location.navigate(query=write_query(owner, names), replace=True)

    owner.param.watch(write, names)
    return faults


def copy_button() -> ui.Button:
    button = ui.Button(label="Copy link", variant="outlined", **COMPACT)
    button.js_on_click(code=_COPY)  # Panel would keep a button that is among its `args` for ever.
    return button
