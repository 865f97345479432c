"""`workbench compare`."""

import argparse

from workbench.cli import NOT_CONVERGED
from workbench.cli.data_options import add_data_options, add_priors_option, cohort_from, model_from
from workbench.cli.output import add_json_option, add_seed_option, print_table, progress_bar, warn
from workbench.data.options import parse_list
from workbench.model.spec import PAPER_MODELS

_KEY = (
    "\nDIC is the paper's, conditional on the subjects' effects. The others integrate them out."
    "\nΔ is the excess over the best ± its Monte Carlo error: under 5 a tie, over 10 decisive."
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser)
    add = parser.add_argument
    add("--models", type=parse_list, default=PAPER_MODELS, metavar="M,M", help="default: I to VII")
    add_priors_option(parser)
    add("--engine", metavar="E", help="integrated or nuts; default: integrated where it applies")
    add("--draws", type=int, metavar="N", help="default: 1,500, fewer above 4,000 subjects")
    add_seed_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from workbench.analysis.comparison import compare

    models = [model_from(arguments, name) for name in arguments.models]
    cohort = cohort_from(arguments)
    with progress_bar("Comparing") as progress:
        comparison = compare(
            cohort,
            models,
            priors=arguments.priors,
            engine=arguments.engine,
            seed=arguments.seed,
            draws=arguments.draws,
            progress=progress,
        )
    if arguments.json:
        print_table(comparison.table(), as_json=True)
    else:
        print_table(comparison.display_table(), as_json=False)
        print(_KEY)
    warn(f"Warning: {warning}" for warning in comparison.warnings)
    return 0 if comparison.converged else NOT_CONVERGED
