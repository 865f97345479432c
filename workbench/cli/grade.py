"""`workbench grade`."""

import argparse
from pathlib import Path

from workbench.cli.output import add_json_option, print_table, progress_bar, warn
from workbench.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("folder", type=Path, nargs="?", metavar="DIR", help="of progress files")
    what.add_argument("--key", metavar="STUDENT", help="instead, list this student's right answers")
    parser.add_argument("--course", type=Path, metavar="FILE", help="your own exercises")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a new CSV file; default: print it"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="processes; default: one a core")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from workbench.exercises.grading import answer_key, grade
    from workbench.report.export import as_csv

    output = arguments.output
    if output and output.exists():
        raise InputError(f"{str(output)!r} exists, and may hold your own marks. Name a new file.")
    if arguments.key is not None:
        table = answer_key(arguments.key, arguments.course)
    else:
        with progress_bar("Marking") as progress:
            table = grade(arguments.folder, arguments.course, progress, workers=arguments.workers)
        warn(f"{row.files!r}: {row.problem}" for row in table.itertuples() if row.problem)
    if output:
        output.write_bytes(as_csv(table))
    if arguments.json or (arguments.key and not output):
        print_table(table, arguments.json)
    elif not output:
        print(as_csv(table).decode(), end="")
    return 0
