"""`workbench predict`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import workbench as wb
from workbench.cli import NOT_CONVERGED
from workbench.cli.data_options import (
    add_data_options,
    read_options_from,
    warn_of_reading,
)
from workbench.cli.output import add_json_option, add_seed_option, print_table, warn
from workbench.data.options import covariate_name, parse_numbers

if TYPE_CHECKING:
    from workbench.analysis.prediction import Method
    from workbench.fitting.result import Fit


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "FILE is read as the fitted file was, unless an option says otherwise. It needs no "
        "outcome columns. Covariates and formulas are always those of the fit."
    )
    add = parser.add_argument
    add("saved_fit", type=Path, metavar="SAVED_FIT", help="from `workbench fit --save`")
    add("--landmark", type=float, required=True, metavar="T", help="use readings up to this time")
    add(
        "--horizons",
        type=parse_numbers,
        required=True,
        metavar="U1,U2",
        help="times since baseline",
    )
    add("--plug-in", action="store_true", help="use point estimates, and give no interval")
    add_seed_option(parser)
    add_json_option(parser)
    add_data_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from workbench.analysis.prediction import predict
    from workbench.fitting.storage import load_fit

    fit = load_fit(arguments.saved_fit)
    options = fit.cohort.options.changes() | read_options_from(arguments) | _covariate_options(fit)
    cohort = wb.read_histories(arguments.file, arguments.subjects, **options)
    warn_of_reading(cohort)
    method: Method = "plug-in" if arguments.plug_in else "monte-carlo"
    table = predict(
        fit, cohort, arguments.landmark, arguments.horizons, method=method, seed=arguments.seed
    )
    print_table(table, arguments.json)
    warn(
        [f"Each prediction assumes that the subject is event-free at time {arguments.landmark:g}."]
    )
    warn(f"Warning: {warning}" for warning in fit.warnings)
    return 0 if fit.converged else NOT_CONVERGED


def _covariate_options(fit: "Fit") -> dict[str, list[str]]:
    """The columns that the model uses, read as numbers or levels as they were for the fit."""
    encoders = fit.design.marker_encoder, fit.design.hazard_encoder
    columns = {covariate_name(column): column for column in fit.cohort.options.covariates}
    used = [name for name in fit.cohort.covariates if any(name in e.variables for e in encoders)]
    levelled = [name for name in used if any(name in e.levels for e in encoders)]
    return {
        "covariates": [columns.get(name, name) for name in used],
        "categorical": [columns.get(name, name) for name in levelled],
    }
