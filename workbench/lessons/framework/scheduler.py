"""Shares the processor between all sessions' computations. Nothing here touches a page.

Quick runs are served first come, first served, a few at a time: interleaving thirty fits would
make everybody wait for the last. Long runs have threads of their own and give way to quick ones.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Any

from workbench.fitting.engine import Progress
from workbench.threads import CORES

type Work = Callable[[Progress], Any]
"""Returns its result, or yields ever fuller results of which the last is final."""

CACHED_RESULTS = 32
LONGEST_PAUSE = 1.0  # Seconds, so that a busy class slows a long run and never stops it.

# Beyond a few threads, the Python between the compiled kernels only queues for the interpreter.
_CORES = min(CORES, 4)


class Lane:
    """A queue with its own threads and its own recent results, so that no other crowds it out."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.pool = ThreadPoolExecutor(threads, "lesson")
        self.results: OrderedDict[Hashable, Any] = OrderedDict()


QUICK = Lane(_CORES)
"""For what follows a slider at once. The other lanes give way to it."""
SLOW = Lane(max(_CORES, 2))
"""For a lesson's own result, where that takes more than a few seconds."""
REQUESTED = Lane(max(_CORES, 2))
"""For studies and the like, which a learner starts with a button and expects to wait for."""

_lock = threading.Lock()
_unfinished: set["Run"] = set()


class Cancelled(BaseException):
    """Unwinds a cancelled run. Not an `Exception`, so that no `except Exception` swallows it."""


class Run:
    """One computation, started on creation.

    Args:
        key: If given, the result is shared with every later run, in any session, with this key.

    Attributes:
        share: How much is done, or None while the run waits its turn.
        partial: The latest result that the work has yielded.
    """

    def __init__(self, work: Work, lane: Lane = QUICK, key: Hashable | None = None) -> None:
        self.share: float | None = None
        self.partial: Any = None
        self.lane = lane
        self._key = key
        self._cancelled = False
        self.future: Future[Any] = Future()
        if (known := _recall(key)) is not None:
            self.future.set_result(known)
            return
        with _lock:
            self.future = lane.pool.submit(self._execute, work)
            _unfinished.add(self)
        self.future.add_done_callback(self._forget)

    def cancel(self) -> None:
        """Leave the queue, or stop at the work's next report of progress."""
        self._cancelled = True
        self.future.cancel()

    def _execute(self, work: Work) -> Any:
        # A class that opens one link queues the same work many times over.
        if (known := _recall(self._key)) is not None:
            return known
        self._report(0.0)
        result = work(self._report)
        if isinstance(result, Generator):
            with closing(result):
                for self.partial in result:
                    self._report(self.share or 0.0)
            result = self.partial
        _remember(self.lane.results, self._key, result)
        return result

    def _report(self, share: float) -> None:
        self.share = share
        if self.lane is not QUICK:
            with _lock:
                quick = [run.future for run in _unfinished if run.lane is QUICK]
            wait(quick, LONGEST_PAUSE)
        if self._cancelled:
            raise Cancelled

    def _forget(self, future: Future[Any]) -> None:
        with _lock:
            _unfinished.discard(self)


def cancel_all() -> None:
    """Stop every run, so that the process can exit."""
    with _lock:
        runs = list(_unfinished)
    for run in runs:
        run.cancel()


def _recall(key: Hashable | None) -> Any:
    with _lock:
        for cache in (QUICK.results, SLOW.results, REQUESTED.results):
            if key in cache:
                cache.move_to_end(key)
                return cache[key]
    return None


def _remember(cache: OrderedDict[Hashable, Any], key: Hashable | None, result: Any) -> None:
    if key is None:
        return
    with _lock:
        cache[key] = result
        if len(cache) > CACHED_RESULTS:
            cache.popitem(last=False)
