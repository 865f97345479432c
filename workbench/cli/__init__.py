"""The `workbench` command. Each module parses, calls and prints one subcommand.

A command's module has `configure(parser)` and `run(arguments) -> int`, and is imported only when
its command is the one asked for.
"""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from workbench.errors import InputError

BAD_INPUT = 2
NOT_CONVERGED = 3

COMMANDS = {
    "serve": "open the lessons in a browser",
    "simulate": "write a simulated cohort to a CSV file",
    "fit": "fit a joint model to a cohort",
    "two-step": "fit a survival model to a measure of each subject's variability",
    "compare": "compare Models I to VII by DIC, WAIC and leave-one-subject-out",
    "study": "run a simulation study",
    "predict": "predict subjects' survival from a saved fit",
    "report": "analyse a cohort by every method and write a report",
    "notebooks": "copy the course's notebooks to a folder",
    "grade": "mark a folder of students' progress files",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:
        _set_up_process(brief=words[:1] != ["serve"])
    parser = argparse.ArgumentParser(
        prog="workbench", description="Does a patient's variability predict the event?"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if words[:1] == [name]:
            module = import_module(f"{__name__}.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        return arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"workbench: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("workbench: interrupted", file=sys.stderr)
        return 130


def _set_up_process(brief: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows gives a pipe an encoding without Greek.
    if brief:  # Searching the libraries' own objects for garbage would take a seventh of a fit.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
