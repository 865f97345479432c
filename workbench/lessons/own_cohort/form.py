"""A widget for each of the `ReadOptions`. Nothing that is typed here is ever evaluated."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import panel.ui as ui

from workbench.data import options as reading
from workbench.data.options import ReadOptions
from workbench.errors import InputError
from workbench.lessons.framework.parts import side_by_side

type Answers = dict[str, Any]
"""Each widget's value, by option."""


_text_input = partial(ui.TextInput, size="small")
# MultiChoice has no small size of its own.
_multi_choice = partial(
    ui.MultiChoice,
    sx={"& .MuiSelect-select": {"py": "8px"}, "& .MuiChip-root": {"height": "1.6rem"}},
    stylesheets=[".MuiInputLabel-root:not(.MuiInputLabel-shrink) { top: -8px; }"],
)


def _same(value: Any) -> Any:
    return value


def _joined(items: Iterable[object] | None) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(items or ())
    return line.getvalue()


class Kind(NamedTuple):
    """A widget, with the conversions from its value to the option's and back."""

    widget: Callable[..., Any]
    parse: Callable[[Any], Any] = _same
    show: Callable[[Any], Any] = _same


def _typed_pairs(parse: Callable[[str], Any]) -> Kind:
    def show(pairs: Mapping[str, object]) -> str:
        return _joined(f"{name}={value}" for name, value in pairs.items())

    return Kind(_text_input, parse, show)


_ONE = Kind(partial(ui.Select, size="small"), show=lambda value: value or "")
_MANY = Kind(_multi_choice, tuple, list)
_SWITCH = Kind(partial(ui.Switch, size="small"))
_NUMBER = Kind(
    _text_input, reading.parse_number, lambda value: "" if value is None else f"{value:.10g}"
)

FIELDS = {
    "id": ("Subject", _ONE),
    "time": ("Visit time", _ONE),
    "marker": ("Marker", _ONE),
    "followup": ("Follow-up", _ONE),
    "event": ("Status", _ONE),
    "event_value": ("Event is", _MANY),
    "covariates": ("Covariates", _MANY),
    "log_marker": ("Logarithm of the marker", _SWITCH),
    "time_divisor": ("Divide times by (such as 365.25)", _NUMBER),
    "followup_divisor": ("Divide follow-up instead by", _NUMBER),
    "marker_range": (
        "Plausible readings (low, high)",
        Kind(_text_input, reading.parse_numbers, _joined),
    ),
    "categorical": ("Covariates that are levels", _MANY),
    "where": ("Only rows with (test=hdl)", _typed_pairs(reading.parse_pairs)),
    "wide": ("Wide layout (sbp1=0, sbp2=0.5)", _typed_pairs(reading.parse_wide)),
    "baseline_date": ("Baseline date", _ONE),
    "date_order": ("Order in dates", _ONE),
    "decimal": ("Decimal mark", _ONE),
    "missing": ("Other values that mean missing", Kind(_text_input, reading.parse_list, _joined)),
    "exclude": ("Leave out subjects", _MANY),
    "trim": ("Leave out visits after follow-up", _SWITCH),
    "drop_copies": ("Count identical readings once", _SWITCH),
    "keep_extremes": ("Keep extreme readings", _SWITCH),
    "first_covariates": ("Covariates from the first visit", _SWITCH),
    "at_risk_from_zero": ("All were at risk from time zero", _SWITCH),
}
_PAIRED = (("id", "time"), ("marker", "followup"), ("event", "event_value"))
_PROMINENT = (*(name for pair in _PAIRED for name in pair), "covariates", "log_marker")


def whereabouts(option: str) -> str:
    """An option's label, and where on the page to find it."""
    return f"“{FIELDS[option][0]}”{' under More settings' * (option not in _PROMINENT)}"


def answers_from(options: ReadOptions) -> Answers:
    return {name: kind.show(getattr(options, name)) for name, (_, kind) in FIELDS.items()}


def options_from(answers: Answers) -> ReadOptions:
    """An empty field leaves its option at the default; an empty role stays to be chosen."""
    given = {role: answers[role] for role in reading.ROLES}
    for name, (label, kind) in FIELDS.items():
        try:
            given |= {name: kind.parse(answers[name])} if answers[name] else {}
        except InputError as error:
            raise InputError(f"{label}: {error}") from error
    given["categorical"] = [
        name for name in answers["categorical"] if name in answers["covariates"]
    ]
    return ReadOptions(**given)


class Form:
    """Calls `on_change` with all the answers whenever the learner changes one."""

    def __init__(self, on_change: Callable[[Answers], None]) -> None:
        self._on_change, self._filling = on_change, False
        self._widgets = {
            name: kind.widget(label=label, margin=0, sizing_mode="stretch_width")
            for name, (label, kind) in FIELDS.items()
        }
        for widget in self._widgets.values():
            widget.param.watch(self._changed, "value")

    def prominent(self) -> list[Any]:
        rows = [side_by_side(*map(self._widgets.get, pair)) for pair in _PAIRED]
        return [*rows, self._widgets["covariates"], self._widgets["log_marker"]]

    def others(self) -> list[Any]:
        return [widget for name, widget in self._widgets.items() if name not in _PROMINENT]

    def fill(self, answers: Answers, columns: list[str], statuses: list[str]) -> None:
        """Show these answers, among the choices that the tables allow."""
        choices = {
            **{role: ["", *columns] for role in reading.ROLES},
            "event_value": statuses,
            "covariates": columns,
            "categorical": answers["covariates"],
            "baseline_date": ["", reading.FIRST_VISIT, *columns],
            "date_order": ["", *reading.DATE_ORDERS],
            "decimal": ["", *reading.DECIMAL_MARKS],
            "exclude": reading.EXCLUSIONS,
        }
        self._filling = True
        try:
            for name, widget in self._widgets.items():
                value = answers[name]
                if name in choices:
                    chosen = value if isinstance(value, list) else [value]
                    widget.param.update(
                        options=list(dict.fromkeys([*choices[name], *chosen])), value=value
                    )
                else:
                    widget.value = value
        finally:
            self._filling = False

    def _changed(self, event: object) -> None:
        if not self._filling:
            self._on_change({name: widget.value for name, widget in self._widgets.items()})
