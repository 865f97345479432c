"""Do a task for many items in other processes.

Results come in the order in which they finish. Closing the generator cancels the rest.
"""

import os
import socket
import threading
import time
import warnings
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor

from workbench.errors import InputError, require_workers
from workbench.threads import CORES

_WORKER_DIED = "A worker process died, perhaps for lack of memory. Try again with fewer workers."


def on_this_machine[T, R](
    task: Callable[[T], R], items: list[T], workers: int | None
) -> Generator[R]:
    """On `workers` processes, by default one a core. With 1, in the calling thread."""
    # joblib's processes do not re-run the caller's script, so that needs no __main__ guard.
    from joblib import Parallel, delayed

    require_workers(workers)
    if (processes := min(workers or CORES, len(items))) <= 1:
        yield from map(task, items)
        return
    pool = Parallel(
        processes,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,  # joblib would make a task's large arrays read-only.
        initializer=end_with_parent,
        initargs=(os.getpid(),),
    )
    results = pool(delayed(task)(item) for item in items)
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it outside the filter.
            yield result
    except BrokenExecutor as error:
        raise ChildProcessError(_WORKER_DIED) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of cancelled work.
            results.close()


def end_with_parent(parent: int) -> None:
    """In a worker: a parent that is killed cannot tell its workers to stop."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":  # Elsewhere an orphan keeps its parent's id, and stops when idle.
        threading.Thread(target=watch, daemon=True).start()


def on_cluster[T, R](task: Callable[[T], R], items: list[T], address: str) -> Generator[R]:
    """On the Dask cluster whose scheduler has this address."""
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
            for future in as_completed(client.map(task, items, pure=False), loop=client.loop):
                yield future.result()
        except KilledWorker as error:
            raise ChildProcessError(_WORKER_DIED) from error
