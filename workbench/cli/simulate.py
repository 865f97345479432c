"""`workbench simulate`."""

import argparse
import json
from pathlib import Path

import workbench as wb
from workbench.cli.output import add_seed_option, warn
from workbench.errors import InputError
from workbench.simulation.scenario import SCENARIOS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scenario", default="lesson", choices=SCENARIOS)
    add_seed_option(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    parser.add_argument("--truth", type=Path, metavar="FILE", help="also write the true effects")
    parser.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting, as in dropout=0.15 or visit_times=[0,1,2]; may be repeated",
    )


def run(arguments: argparse.Namespace) -> int:
    try:
        simulation = wb.simulate(arguments.scenario, arguments.seed, **dict(arguments.set))
    except TypeError as error:
        raise InputError(f"A value given to --set is of the wrong kind: {error}") from error
    simulation.cohort.to_frame().to_csv(arguments.output, index=False)
    if arguments.truth:
        simulation.effects.to_csv(arguments.truth)
    warn([f"Wrote a simulated {simulation.cohort} to {arguments.output}"])
    return 0


def _setting(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    return name.replace("-", "_"), value if value.isalpha() else json.loads(value)
