"""How commands print: results on standard output, everything else on standard error."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from workbench.fitting.engine import Progress


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_seed_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(table: "pd.DataFrame", as_json: bool) -> None:
    """As aligned text, or as a JSON list of rows in which a missing value is null."""
    if as_json:
        from workbench.json_table import json_ready

        print_json(json_ready(table).to_dict("records"))
    else:
        print(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""))


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        print(message, file=sys.stderr)


@contextmanager
def progress_bar(description: str) -> "Iterator[Progress]":
    """A bar that appears only if the work takes more than a second."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, desc=description, bar_format=layout, delay=1, leave=False) as bar:
        yield lambda share: bar.update(min(share, 1.0) - bar.n)
