"""Work that leaves the interpreter free, such as a compiled kernel, spread over the cores."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import joblib

from workbench.blas import one_blas_thread

CORES = joblib.cpu_count()  # Unlike `os.cpu_count`, it heeds a container's limit, as on Binder.


class _Account(threading.local):
    is_helper = False
    seconds_of_helpers = 0.0


_account = _Account()


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], threads: int = CORES
) -> Iterator[Result]:
    """`map` on several threads. Work that is already on one of them stays there."""
    with one_blas_thread():
        if min(len(items), threads) < 2 or _account.is_helper:
            yield from map(work, items)
        else:
            yield from _on_a_pool(work, items, threads)


def _on_a_pool[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    context = copy_context()  # It holds NumPy's `errstate`.

    def timed(item: Item) -> tuple[Result, float]:
        _account.is_helper, started = True, time.thread_time()
        return context.copy().run(work, item), time.thread_time() - started

    pool = ThreadPoolExecutor(threads)
    try:
        for result, seconds in pool.map(timed, items):
            _account.seconds_of_helpers += seconds
            yield result
    finally:  # A caller who cancels does not wait for the work in hand.
        pool.shutdown(wait=False, cancel_futures=True)


def cpu_time() -> float:
    """CPU seconds of this thread and of its `in_threads` work: not those of other sessions."""
    return time.thread_time() + _account.seconds_of_helpers
