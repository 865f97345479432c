"""`workbench fit`."""

import argparse
from pathlib import Path

import workbench as wb
from workbench.cli import NOT_CONVERGED
from workbench.cli.data_options import add_data_options, add_model_options, cohort_from, model_from
from workbench.cli.output import add_json_option, add_seed_option, print_json, progress_bar, warn
from workbench.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser)
    add_model_options(parser)
    add_seed_option(parser)
    parser.add_argument("--save", type=Path, metavar="PATH", help="for `workbench predict`")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.save:
        _require_room(arguments.save, [arguments.file, arguments.subjects])
    model, cohort = model_from(arguments), cohort_from(arguments)
    fit_model = wb.fit  # This loads the engine, which the bar should not count.
    with progress_bar("Fitting") as progress:
        fit = fit_model(
            cohort,
            model,
            priors=arguments.priors,
            engine=arguments.engine,
            seed=arguments.seed,
            progress=progress,
        )
    if arguments.json:
        flow = [step._asdict() for step in cohort.flow]
        print_json(fit.to_dict() | {"flow": flow, "notes": cohort.notes})
        warn(f"Warning: {warning}" for warning in fit.warnings)
    else:
        print(fit)
    if arguments.save:
        from workbench.fitting.storage import save_fit

        save_fit(fit, arguments.save)
    return 0 if fit.converged else NOT_CONVERGED


def _require_room(target: Path, inputs: list[Path | None]) -> None:
    """Before the fit, which may be long."""
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"Cannot save to {str(target)!r}: give a file in a folder that exists.")
    if target.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"Saving to {str(target)!r} would overwrite the data.")
