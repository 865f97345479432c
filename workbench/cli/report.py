"""`workbench report`."""

import argparse
from pathlib import Path

from workbench.cli import NOT_CONVERGED
from workbench.cli.data_options import add_data_options, add_model_options, cohort_from, model_from
from workbench.cli.output import add_json_option, add_seed_option, print_table, progress_bar, warn
from workbench.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser)
    add_model_options(parser)
    add_seed_option(parser)
    add_json_option(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, default="report", metavar="DIR", help="new; default: report")
    add("--landmark", type=float, metavar="T", help="default: when most have three readings")
    add = parser.add_argument_group("simulate my cohort").add_argument
    add("--replicates", type=int, metavar="N", help="pairs of cohorts; default: 100 with --gamma3")
    add("--gamma3", type=float, metavar="G", help="the true γ3 besides 0; default: 0.5")
    add("--workers", type=int, metavar="N", help="processes; default: one a core")


def run(arguments: argparse.Namespace) -> int:
    from workbench.analysis.every_method import every_method
    from workbench.report import wording
    from workbench.report.analysis import Analysis
    from workbench.report.export import require_empty, write_report
    from workbench.studies.model_checks import check_model
    from workbench.studies.my_cohort import require_gamma3, simulate_my_cohort

    asked = {"gamma3": arguments.gamma3, "replicates": arguments.replicates}
    simulation = {name: value for name, value in asked.items() if value is not None}
    require_empty(arguments.output)
    # Before the fits, which may be long.
    if arguments.gamma3 is not None:
        require_gamma3(arguments.gamma3)
    for name in ("replicates", "workers"):
        if (count := getattr(arguments, name)) is not None and count < 1:
            raise InputError(f"--{name} must be at least 1, but is {count}.")
    model, cohort = model_from(arguments), cohort_from(arguments)
    with progress_bar("Every method") as progress:
        comparison = every_method(
            cohort,
            model,
            landmark=arguments.landmark,
            priors=arguments.priors,
            engine=arguments.engine,
            seed=arguments.seed,
            progress=progress,
        )
    with progress_bar("Model checks") as progress:
        checks = check_model(comparison.fit, progress)
    design = None
    if simulation and not comparison.fit.converged:
        warn(["Nothing is simulated, since the joint model has not converged."])
    elif simulation:
        with progress_bar("Simulating") as progress:
            design = simulate_my_cohort(
                comparison,
                **simulation,
                seed=arguments.seed,
                progress=progress,
                workers=arguments.workers,
            )
    analysis = Analysis(comparison, checks, design)
    path = write_report(analysis, arguments.output)
    if arguments.json:
        print_table(comparison.table(), as_json=True)
    else:
        print(*filter(None, [comparison, design, wording.headline(comparison)]), sep="\n\n")
    warn([*(f"Warning: {doubt}" for doubt in wording.doubts(analysis)), f"Wrote {path}"])
    return 0 if comparison.fit.converged else NOT_CONVERGED
