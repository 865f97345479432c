"""Repeat a random experiment: here, on all cores, or on a Dask cluster, with the same results."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
import pandas as pd

from workbench.blas import one_blas_thread
from workbench.errors import InputError, require_seed
from workbench.fitting.engine import Progress, no_progress
from workbench.studies.checkpoint import Checkpoint
from workbench.studies.processes import on_cluster, on_this_machine

MAX_REPLICATES = 100_000


class RunOptions(TypedDict, total=False):
    """Where a study runs. None of these changes its results."""

    workers: int | None
    """How many processes: by default one a core. With 1, the work stays in the calling thread."""
    cluster: str | None
    """The address of a Dask scheduler, which like its workers has the workbench installed."""
    checkpoint: Path | str | None
    """A file that keeps each finished replicate, and from which the study resumes."""


@dataclass(frozen=True)
class Study:
    """An experiment that can be repeated.

    Attributes:
        name: Says what is simulated and fitted. A checkpoint resumes only the same name and seed.
        experiment: Turns a seed into a table of numbers and text. Any function will do, also one
            defined in a notebook or a script.
    """

    name: str
    experiment: Callable[[int], pd.DataFrame]

    def replicate(self, number: int, seed: int = 0) -> pd.DataFrame:
        """One replicate's rows, with its number in the column `replicate`."""
        own_seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
        return self.experiment(own_seed).assign(replicate=number)

    def stream(
        self, replicates: int, seed: int = 0, **options: Unpack[RunOptions]
    ) -> Generator[pd.DataFrame]:
        """Each replicate's rows as it finishes. Close the generator to cancel the rest."""
        if not 1 <= replicates <= MAX_REPLICATES:
            raise InputError(f"replicates must be from 1 to {MAX_REPLICATES:,}, not {replicates}.")
        require_seed(seed)
        path = options.get("checkpoint")
        checkpoint = None if path is None else Checkpoint(Path(path), self.name, seed)
        done = checkpoint.resume() if checkpoint else {}
        yield from (rows for number, rows in done.items() if number < replicates)

        task = partial(_run_one, self, seed)
        numbers = [number for number in range(replicates) if number not in done]
        if address := options.get("cluster"):
            finished = on_cluster(task, numbers, address)
        else:
            finished = on_this_machine(task, numbers, options.get("workers"))
        with closing(finished):
            for number, rows in finished:
                if checkpoint:
                    checkpoint.add(number, rows)
                yield rows

    def accumulate(
        self, replicates: int, seed: int = 0, progress: Progress = no_progress
    ) -> Generator[pd.DataFrame]:
        """All rows so far, after each replicate. It runs in the calling thread, as a page needs."""
        rows = None
        for done, new in enumerate(self.stream(replicates, seed, workers=1), 1):
            rows = new if rows is None else combine([rows, new])
            progress(done / replicates)
            yield rows

    def run(
        self,
        replicates: int,
        seed: int = 0,
        *,
        progress: Progress = no_progress,
        **options: Unpack[RunOptions],
    ) -> pd.DataFrame:
        """All replicates' rows, in order. Raise from `progress` to cancel."""
        tables = []
        with closing(self.stream(replicates, seed, **options)) as stream:
            for rows in stream:
                tables.append(rows)
                progress(len(tables) / replicates)
        return combine(tables)


def combine(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Replicates' rows as one table, whatever the order in which they finished."""
    return pd.concat(tables).sort_values("replicate", kind="stable", ignore_index=True)


def _run_one(study: Study, seed: int, number: int) -> tuple[int, pd.DataFrame]:
    with one_blas_thread():  # Or else the last digits would depend on the machine.
        return number, study.replicate(number, seed)
