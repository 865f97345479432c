"""Repeat a random experiment: here, on all cores, or on a Dask cluster, with the same results."""

import os
import socket
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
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
from workbench.studies.orphans import end_with_parent

MAX_REPLICATES = 100_000
_WORKER_DIED = "A worker process died, perhaps for lack of memory. Try again with fewer workers."

type _Finished = Generator[tuple[int, pd.DataFrame]]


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
            finished = _on_cluster(task, numbers, address)
        else:
            finished = _on_this_machine(task, numbers, options.get("workers"))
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


def _on_this_machine(task: Callable, numbers: list[int], workers: int | None) -> _Finished:
    # joblib's processes do not re-run the caller's script, so that needs no __main__ guard.
    from joblib import Parallel, cpu_count, delayed

    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, but is {workers}.")
    if (processes := min(workers or cpu_count(), len(numbers))) <= 1:
        yield from map(task, numbers)
        return
    pool = Parallel(
        processes,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,  # joblib would make an experiment's large arrays read-only.
        initializer=end_with_parent,
        initargs=(os.getpid(),),
    )
    results = pool(delayed(task)(number) for number in numbers)
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it outside the filter.
            yield result
    except BrokenExecutor as error:
        raise ChildProcessError(_WORKER_DIED) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of cancelled work.
            results.close()


def _on_cluster(task: Callable, numbers: list[int], address: str) -> _Finished:
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise InputError(
            "A cluster needs Dask: pip install 'joint-model-workbench[dask]'."
        ) from error
    try:  # A Client that fails to connect waits long, and then fails again as it is deleted.
        socket.create_connection(get_address_host_port(address), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from error
    with Client(address, set_as_default=False) as client:
        try:
            for future in as_completed(client.map(task, numbers, pure=False), loop=client.loop):
                yield future.result()
        except KilledWorker as error:
            raise ChildProcessError(_WORKER_DIED) from error
