"""The lessons' slow fits: kept on disk, and made in another process.

Compiling a model holds Python's and numba's locks for most of a minute, which in the server's own
process would freeze every page. Only simulated and bundled cohorts belong here, since a saved fit
holds its data.
"""

import hashlib
import os
import threading
import time
from concurrent.futures import wait
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib.externals import loky
from platformdirs import user_cache_path

import workbench
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.fitting import integrated, run
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit
from workbench.fitting.storage import fit_bytes, load_fit, save_fit
from workbench.model.estimable import estimable_design
from workbench.model.spec import Model

KEPT_FITS = 200
POLL_SECONDS = 0.2
IDLE_SECONDS = 600
"""After this long without work, the process gives its memory back."""

_turn = threading.Lock()


def cached_fit(
    cohort: Cohort, model: Model, *, progress: Progress = no_progress, **options: Any
) -> Fit:
    """As `workbench.fit`, from the disk if these data, model and version were fitted before."""
    if integrated.supports(estimable_design(model, cohort)):
        return run.fit(cohort, model, progress=progress, **options)
    path = _path(cohort, model, options)
    if (fit := _stored(path)) is not None:
        return fit
    while not _turn.acquire(timeout=POLL_SECONDS):
        progress(0.0)
    try:
        # A class that opens one lesson queues the same fit many times over.
        if (fit := _stored(path)) is None:
            fit = load_fit(_fit_elsewhere(cohort, model, options, progress))
            _store(fit, path)
        return fit
    finally:
        _turn.release()


def _path(cohort: Cohort, model: Model, options: dict[str, Any]) -> Path:
    question = repr((cohort.to_frame().to_csv(), model, sorted(options.items()), _code_version()))
    name = hashlib.sha256(question.encode()).hexdigest()
    return user_cache_path("joint-model-workbench") / "fits" / f"{name}.nc"


@cache
def _code_version() -> str:
    """The release and its statistical code, so that a student's edit to a prior is not missed."""
    root = Path(workbench.__file__).parent
    files = sorted(path for part in ("model", "fitting") for path in (root / part).rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    return f"{version('joint-model-workbench')} {digest.hexdigest()}"


def _stored(path: Path) -> Fit | None:
    with suppress(OSError, InputError):
        return load_fit(path)
    return None


def _store(fit: Fit, path: Path) -> None:
    with suppress(OSError):  # Without a cache, the lesson is only slower.
        path.parent.mkdir(parents=True, exist_ok=True)
        save_fit(fit, path)
        for old in sorted(path.parent.glob("*.nc"), key=lambda p: p.stat().st_mtime)[:-KEPT_FITS]:
            old.unlink()


@lru_cache(1)
def _worker() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(
        1,
        timeout=IDLE_SECONDS,
        initializer=_end_with,
        initargs=(os.getpid(),),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )


def _end_with(server: int) -> None:
    """A server that is killed cannot stop its worker."""

    def watch() -> None:
        while os.getppid() == server:
            time.sleep(1)
        os._exit(0)

    if os.name == "posix":  # Elsewhere a process keeps the id of a parent that has gone.
        threading.Thread(target=watch, daemon=True).start()


def _fit_elsewhere(
    cohort: Cohort, model: Model, options: dict[str, Any], progress: Progress
) -> bytes:
    """The worker keeps a file as long as the percentage done, and stops once it is gone."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        meter = Path(folder) / "meter"
        meter.touch()
        try:
            future = _worker().submit(_fit_and_report, cohort, model, options, meter)
            while not wait([future], POLL_SECONDS).done:
                progress(meter.stat().st_size / 100)
            return future.result()
        except BaseException as error:
            # A compiler cannot be asked to stop, and a dead process cannot be used again.
            if meter.stat().st_size == 0 or isinstance(error, loky.BrokenProcessPool):
                _worker().shutdown(kill_workers=True)
                _worker.cache_clear()
            raise


def _fit_and_report(cohort: Cohort, model: Model, options: dict[str, Any], meter: Path) -> bytes:
    def report(share: float) -> None:
        with meter.open("r+b") as file:
            file.truncate(round(100 * share))

    return fit_bytes(run.fit(cohort, model, progress=report, **options))
