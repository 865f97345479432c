"""The options that say how to read a cohort and which model to fit, shared by the commands."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import workbench as wb
from workbench.cli.output import warn
from workbench.data import options as reading
from workbench.model.spec import MODELS, Baseline, Model

if TYPE_CHECKING:
    from workbench.data.cohort import Cohort

_COLUMNS = {
    "id": "the subject",
    "time": "the time or date of the visit",
    "marker": "the reading",
    "followup": "the time or date of the event or censoring",
    "event": "the status at the end of follow-up",
}
_FORMULAS = ("marker_formula", "hazard_formula", "random_formula")


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """FILE, its columns, every remedy, and the covariates and formulas that need columns."""
    parser.add_argument("file", type=Path, metavar="FILE", help="delimited text, .xlsx or .dta")
    add = parser.add_argument_group("columns").add_argument
    for role, meaning in _COLUMNS.items():
        add(f"--{role}", metavar="COLUMN", help=f"{meaning}; default: {role}")
    add("--subjects", type=Path, metavar="FILE", help="a second table, with a row a subject")
    add("--marker-formula", metavar="F", help="the marker's fixed effects; default: time")
    add("--hazard-formula", metavar="F", help="covariates of the hazard alone")
    lists: dict[str, Any] = {"type": reading.parse_list, "action": "extend"}
    add("--event-value", **lists, metavar="V[,V]", help="what means the event, unless 0/1")
    add("--covariates", **lists, metavar="A,B", help="baseline covariates of both sub-models")
    add("--categorical", **lists, metavar="A,B", help="covariates whose numbers are levels")
    add("--where", type=reading.parse_pairs, metavar="COLUMN=V", help="use only these readings")
    add("--wide", type=reading.parse_wide, metavar="COLUMN=TIME,...", help="as in sbp1=0,sbp2=0.5")

    add = parser.add_argument_group("units and remedies").add_argument
    add("--log-marker", action="store_true", help="analyse the logarithm of the readings")
    add("--time-divisor", type=float, metavar="N", help="365.25 turns days into years")
    add("--followup-divisor", type=float, metavar="N", help="if follow-up has another unit")
    add("--baseline-date", metavar="COLUMN", help=f"time zero for dates, or {reading.FIRST_VISIT}")
    add("--date-order", choices=reading.DATE_ORDERS, help="where the dates do not tell")
    add("--decimal", choices=reading.DECIMAL_MARKS, help="where the numbers do not tell")
    add("--missing", **lists, metavar="V[,V]", help="further values that mean missing")
    add("--marker-range", type=reading.parse_numbers, metavar="LOW,HIGH", help="keep only these")
    add("--keep-extremes", action="store_true", help="keep readings that look impossible")
    add("--trim", action="store_true", help="leave out visits after the end of follow-up")
    add("--drop-copies", action="store_true", help="count identical rows of readings once")
    add("--exclude", **lists, metavar="WHO[,WHO]", help=", ".join(reading.EXCLUSIONS))
    add("--first-covariates", action="store_true", help="use a changing covariate's first value")
    add("--at-risk-from-zero", action="store_true", help="times are not ages or delayed entry")


def add_priors_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--priors", default="default", metavar="P", help="default, paper or paper-aft"
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """`--model` and what changes it, `--priors` and `--engine`."""
    add = parser.add_argument_group("model").add_argument
    add("--model", default="correlated", choices=MODELS, metavar="M", help=", ".join(MODELS))
    add("--baseline", choices=get_args(Baseline.__value__), help="default: weibull")
    add("--random-formula", metavar="F", help="the random effects; default: time")
    add("--own-variance", action="store_true", help="give each subject a variance of their own")
    add("--engine", metavar="E", help="integrated or nuts; default: integrated where it applies")
    add_priors_option(parser)


def read_options_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `read_cohort` that were given, with the columns that formulas need."""
    from workbench.model.formulas import formula_columns

    given = {name: getattr(arguments, name) for name in reading.OPTION_NAMES}
    given["covariates"] = [*(arguments.covariates or ())]
    for formula in filter(None, (arguments.marker_formula, arguments.hazard_formula)):
        given["covariates"] += formula_columns(formula, arguments.time or "time")
    return {name: value for name, value in given.items() if value or type(value) is float}


def cohort_from(arguments: argparse.Namespace) -> "Cohort":
    from workbench.data.read import read_cohort

    cohort = read_cohort(arguments.file, arguments.subjects, **read_options_from(arguments))
    warn_of_reading(cohort)
    return cohort


def warn_of_reading(cohort: "Cohort") -> None:
    """Print the cohort's notes and, if anything was left out, its flow table."""
    if len(cohort.flow) > 1:
        warn("{1:>9,} subjects {2:>11,} readings  {0}".format(*step) for step in cohort.flow)
    warn(f"Note: {note}" for note in cohort.notes)


def model_from(arguments: argparse.Namespace, name: str | None = None) -> Model:
    """The model that the options describe; or the named one, with their covariates and formulas."""
    changes = {key: getattr(arguments, key, None) for key in (*_FORMULAS, "baseline")}
    model = replace(
        wb.named_model(name or arguments.model),
        covariates=tuple(map(reading.covariate_name, dict.fromkeys(arguments.covariates or ()))),
        **{key: value for key, value in changes.items() if value},
    )
    return model.with_own_variance() if getattr(arguments, "own_variance", False) else model
