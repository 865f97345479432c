"""A study's finished replicates on disk, so that it can resume after being killed.

The file is JSON lines: a header, then one line a replicate. Lines are only ever appended, so a
crash can cut the last one short and damage no other.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workbench.errors import InputError

FORMAT = "workbench-study"
VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    study: str
    seed: int

    def resume(self) -> dict[int, pd.DataFrame]:
        """The replicates that are done, by number. Starts the file if there is none."""
        if not self.path.exists() or self.path.stat().st_size == 0:
            header = {"format": FORMAT, "version": VERSION, "study": self.study, "seed": self.seed}
            self.path.write_text(json.dumps(header))
            return {}
        first, *lines = self.path.read_bytes().splitlines()
        self._require_own(first)
        done = {}
        for line in lines:
            with suppress(ValueError):  # Cut short by a crash: that replicate runs again.
                record = json.loads(line)
                done[record["replicate"]] = pd.DataFrame(record["columns"])
        return done

    def add(self, number: int, rows: pd.DataFrame) -> None:
        columns = rows.to_dict("list")
        cells = (cell for column in columns.values() for cell in column)
        if not all(isinstance(name, str) for name in columns) or not all(
            isinstance(cell, str | int | float | None) for cell in cells
        ):
            raise InputError("A checkpoint keeps only numbers and text, in columns named by text.")
        # The line break comes first, to end any line that a crash left unfinished.
        with self.path.open("a") as file:
            file.write("\n" + json.dumps({"replicate": number, "columns": columns}))

    def _require_own(self, first_line: bytes) -> None:
        header = None
        with suppress(ValueError):
            header = json.loads(first_line)
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise InputError(f"{self.path} is not a study checkpoint. Choose another file.")
        if header["version"] > VERSION:
            raise InputError(f"{self.path} was written by a later release of the workbench.")
        if (header["study"], header["seed"]) != (self.study, self.seed):
            raise InputError(
                f"{self.path} belongs to the study {header['study']!r} with seed "
                f"{header['seed']}, not to {self.study!r} with seed {self.seed}. "
                "Choose another file."
            )
