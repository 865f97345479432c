"""How a user's tables are to be read: the columns' roles, and the remedies that were asked for."""

import csv
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from workbench.errors import InputError

ROLES = ("id", "time", "marker", "followup", "event")
EXCLUSIONS = (
    "unmatched",
    "missing-outcome",
    "missing-covariate",
    "zero-followup",
    "equal-readings",
)
DATE_ORDERS = ("day-first", "month-first")
DECIMAL_MARKS = ("point", "comma")
FIRST_VISIT = "first-visit"
_LARGEST = 1e300  # For infinity, which neither JSON nor Python source can spell.


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_cohort`. On the command line, `event_value` is `--event-value`.

    Attributes:
        id, time, marker, followup, event: Column names. An exact match wins over one that ignores
            letter case, spaces and underscores.
        event_value: The values of `event` that mean the event. Not needed for 0/1 or booleans.
        covariates: Baseline covariates, from either table.
        categorical: Those of the covariates whose values are levels, whatever they look like.
        where: Use only the readings in rows with these values, as in `{"test": "hdl"}`.
        wide: For one row a subject: each column of readings, with its time or its column of times.
        baseline_date: The column of dates that are time zero, or `first-visit`. Dates become days.
        date_order: `day-first` or `month-first`, where the dates themselves do not tell.
        decimal: `point` or `comma`, where the numbers themselves do not tell.
        missing: Values that mean "missing", besides an empty cell, NA and a full stop.
        time_divisor: Divides all times: 365.25 turns days into years.
        followup_divisor: Divides follow-up instead, if its unit is not that of the visits.
        marker_range: Leave out readings outside (lowest, highest), in the file's units.
        keep_extremes: Keep readings however far they lie from the rest.
        log_marker: Analyse the natural logarithm of the readings.
        trim: Leave out visits after the end of follow-up.
        drop_copies: Count once a reading that has the same subject, time and value as another.
        exclude: Which subjects to leave out, from `EXCLUSIONS`.
        first_covariates: Where a covariate changes between visits, take its earliest value.
        at_risk_from_zero: Confirms that times which look like ages or delayed entry are not.
    """

    id: str = "id"
    time: str = "time"
    marker: str = "marker"
    followup: str = "followup"
    event: str = "event"
    event_value: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    where: Mapping[str, str] = field(default_factory=dict)
    wide: Mapping[str, float | str] = field(default_factory=dict)
    baseline_date: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    time_divisor: float = 1.0
    followup_divisor: float | None = None
    marker_range: tuple[float, float] | None = None
    keep_extremes: bool = False
    log_marker: bool = False
    trim: bool = False
    drop_copies: bool = False
    exclude: tuple[str, ...] = ()
    first_covariates: bool = False
    at_risk_from_zero: bool = False

    def __post_init__(self) -> None:
        for name in ("event_value", "covariates", "categorical", "missing", "exclude"):
            object.__setattr__(self, name, _texts(getattr(self, name)))
        # Plain values, since they are saved as JSON and written into scripts.
        wide = {name: t if isinstance(t, str) else float(t) for name, t in self.wide.items()}
        object.__setattr__(self, "wide", wide)
        object.__setattr__(self, "where", {name: str(value) for name, value in self.where.items()})
        choices = {"exclude": EXCLUSIONS, "date_order": DATE_ORDERS, "decimal": DECIMAL_MARKS}
        for name, allowed in choices.items():
            if unknown := [value for value in _texts(getattr(self, name)) if value not in allowed]:
                raise InputError(f"{name} cannot be {unknown[0]!r}. Choose: {', '.join(allowed)}.")
        for name in ("time_divisor", "followup_divisor"):
            if (divisor := getattr(self, name)) is not None:
                if not 0 < divisor < math.inf:
                    raise InputError(f"{name} must be above 0, but is {divisor}.")
                object.__setattr__(self, name, float(divisor))
        if (limits := self.marker_range) is not None:
            if len(limits) != 2 or not limits[0] < limits[1]:
                raise InputError(f"marker_range must be a lowest and a highest value: {limits}.")
            ends = (min(max(float(end), -_LARGEST), _LARGEST) for end in limits)
            object.__setattr__(self, "marker_range", tuple(ends))
        if stray := [name for name in self.categorical if name not in self.covariates]:
            raise InputError(f"{stray[0]!r} is called categorical but is not among the covariates.")

    def changes(self) -> dict[str, Any]:
        """What differs from the defaults: plain values, for `ReadOptions(**changes)` or JSON."""
        default = vars(ReadOptions())
        return {name: value for name, value in vars(self).items() if value != default[name]}


OPTION_NAMES = tuple(option.name for option in fields(ReadOptions))


def covariate_name(column: str) -> str:
    """What a cohort calls a covariate: its column's name, unless the workbench needs that name."""
    return f"{column}_covariate" if column in (*ROLES, "Intercept") else column


def _texts(values: object) -> tuple[str, ...]:
    if values is None:
        return ()
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (str(values),)
    return tuple(dict.fromkeys(map(str, values)))


def parse_list(text: str) -> list[str]:
    """`a, b` as typed on a command line or a page. An item with a comma goes in double quotes."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True)) if item]


def parse_pairs(text: str) -> dict[str, str]:
    """`test=hdl, site=2`."""
    pairs = [re.fullmatch(r"(.+?)=(.*)", item) for item in parse_list(text)]
    if not all(pairs):
        raise InputError(f"Expected COLUMN=VALUE, separated by commas, but got {text!r}.")
    return {pair[1].strip(): pair[2].strip() for pair in pairs if pair}


def parse_wide(text: str) -> dict[str, float | str]:
    """`sbp1=0, sbp2=0.5`, or with columns of times, `sbp1=date1, sbp2=date2`."""
    return {
        column: float(time) if re.fullmatch(r"-?\d*\.?\d+", time) else time
        for column, time in parse_pairs(text).items()
    }


def parse_numbers(text: str) -> tuple[float, ...]:
    """`60, 260`."""
    try:
        return tuple(map(float, text.split(",")))
    except ValueError as error:
        raise InputError(f"Expected numbers, with a decimal point, but got {text!r}.") from error


def parse_number(text: str) -> float:
    numbers = parse_numbers(text)
    if len(numbers) > 1:
        raise InputError(f"Expected one number, with a decimal point, but got {text!r}.")
    return numbers[0]
