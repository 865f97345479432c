"""One process, apart from the server's, that makes slow fits one at a time.

Compiling a model holds Python's and numba's locks for most of a minute, which in the server's own
process would freeze every page.
"""

import os
import threading
import time
from collections.abc import Hashable
from concurrent.futures import BrokenExecutor, wait
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from joblib.externals import loky

from workbench.fitting.engine import Progress
from workbench.fitting.run import fit
from workbench.fitting.storage import fit_bytes
from workbench.studies.processes import end_with_parent

POLL_SECONDS = 0.2
GRACE_SECONDS = 8
"""A cancelled fit goes on this long, since a learner who moved a slider may ask for it again."""
IDLE_SECONDS = 600
"""After this long without work, the process gives its memory back."""


class _Task:
    """The worker sends its progress down a pipe, and stops once nobody listens."""

    def __init__(
        self, worker: loky.ProcessPoolExecutor, key: Hashable, question: dict[str, Any]
    ) -> None:
        self.key = key
        self._share = 0.0
        self._listener, self._reporter = Pipe(duplex=False)
        self.future = worker.submit(_fit_and_report, question, self._reporter)

    def share(self) -> float:
        while self._listener.poll():
            self._share = self._listener.recv()
        return self._share

    def abandon(self) -> None:
        self._listener.close()


class FitProcess:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._worker: loky.ProcessPoolExecutor | None = None
        self._task: _Task | None = None
        self._last_wanted = 0.0

    def fit(self, key: Hashable, question: dict[str, Any], progress: Progress) -> bytes:
        """`workbench.fit(**question)`, as a saved fit. Calls in a row with one key share it."""
        while not self._turn.acquire(timeout=POLL_SECONDS):
            progress(0.0)
        try:
            task = self._task = self._task_for(key, question)
            while not wait([task.future], POLL_SECONDS).done:
                progress(task.share())
            if task.future.exception() is not None:
                self._stop()
            return task.future.result()
        finally:
            self._last_wanted = time.monotonic()
            self._turn.release()
            timer = threading.Timer(GRACE_SECONDS, self._stop_if_unwanted, [self._last_wanted])
            timer.daemon = True
            timer.start()

    def _task_for(self, key: Hashable, question: dict[str, Any]) -> _Task:
        if self._task is not None:
            if self._task.key == key:
                return self._task
            self._task.abandon()
        if self._worker is not None:
            with suppress(BrokenExecutor):  # It died while idle, perhaps for lack of memory.
                return _Task(self._worker, key, question)
        self._worker = loky.ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            initializer=end_with_parent,
            initargs=(os.getpid(),),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )
        return _Task(self._worker, key, question)

    def _stop_if_unwanted(self, since: float) -> None:
        with self._turn:
            if since == self._last_wanted and self._task and not self._task.future.done():
                self._stop()

    def _stop(self) -> None:
        """By force, since a compiler cannot be asked."""
        if self._worker is not None:
            self._worker.shutdown(kill_workers=True)
        self._worker = self._task = None


def _fit_and_report(question: dict[str, Any], reporter: Connection) -> bytes:
    return fit_bytes(fit(**question, progress=reporter.send))
