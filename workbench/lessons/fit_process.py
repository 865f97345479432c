"""One process, apart from the server's, that makes slow fits one at a time.

Compiling a model holds Python's and numba's locks for most of a minute, which in the server's own
process would freeze every page.
"""

import os
import threading
import time
from collections.abc import Hashable
from concurrent.futures import wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib.externals import loky

from workbench.fitting.engine import Progress
from workbench.fitting.run import fit
from workbench.fitting.storage import fit_bytes
from workbench.studies.replicates import end_with_parent

POLL_SECONDS = 0.2
GRACE_SECONDS = 8
"""A cancelled fit goes on this long, since a learner who moved a slider may ask for it again."""
IDLE_SECONDS = 600
"""After this long without work, the process gives its memory back."""


class _Task:
    """The worker keeps `meter` as long as the percentage done, and stops once it is gone."""

    def __init__(
        self, worker: loky.ProcessPoolExecutor, key: Hashable, question: dict[str, Any]
    ) -> None:
        self.key = key
        self.folder = TemporaryDirectory(ignore_cleanup_errors=True)
        self.meter = Path(self.folder.name) / "meter"
        self.meter.touch()
        self.future = worker.submit(_fit_and_report, question, self.meter)

    @property
    def share(self) -> float:
        return self.meter.stat().st_size / 100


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
            task = self._task_for(key, question)
            while not wait([task.future], POLL_SECONDS).done:
                progress(task.share)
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
        if self._task is not None and self._task.key == key:
            return self._task
        if self._task is not None:
            self._task.folder.cleanup()
        if self._worker is None:
            self._worker = loky.ProcessPoolExecutor(
                1,
                timeout=IDLE_SECONDS,
                initializer=end_with_parent,
                initargs=(os.getpid(),),
                env={"OPENBLAS_NUM_THREADS": "1"},
            )
        self._task = _Task(self._worker, key, question)
        return self._task

    def _stop_if_unwanted(self, since: float) -> None:
        with self._turn:
            if since == self._last_wanted and self._task and not self._task.future.done():
                self._stop()

    def _stop(self) -> None:
        """By force, since a compiler cannot be asked."""
        if self._worker is not None and self._task is not None:
            self._worker.shutdown(kill_workers=True)
            self._task.folder.cleanup()
        self._worker = self._task = None


def _fit_and_report(question: dict[str, Any], meter: Path) -> bytes:
    def report(share: float) -> None:
        with meter.open("r+b") as file:
            file.truncate(round(100 * share))

    return fit_bytes(fit(**question, progress=report))
