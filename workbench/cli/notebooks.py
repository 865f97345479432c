"""`workbench notebooks`."""

import argparse
from pathlib import Path

from workbench.cli.output import warn

_PACKAGE = Path(__file__).parents[1]
_NOTEBOOKS = "[0-9][0-9]_*.ipynb"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="files already there are kept")
    parser.add_argument("--solutions", action="store_true", help="also copy the worked solutions")


def run(arguments: argparse.Namespace) -> int:
    # A wheel has the notebooks inside the package, and a checkout has them beside it.
    course = (_PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent) / "notebooks"
    sources = sorted(course.glob(_NOTEBOOKS))
    if arguments.solutions:
        sources += sorted(course.glob(f"solutions/{_NOTEBOOKS}"))
    copied = 0
    for source in sources:
        target = arguments.folder / source.relative_to(course)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            # Only the content, since an installed file's permissions may forbid writing.
            with target.open("xb") as file:
                file.write(source.read_bytes())
            copied += 1
        except FileExistsError:
            warn([f"Kept your {target}"])
    warn([f"Copied {copied} notebooks. Open them with: jupyter lab {arguments.folder}"])
    return 0
