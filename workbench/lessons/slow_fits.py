"""The lessons' slow fits, kept on disk.

Only simulated and bundled cohorts belong here, since a saved fit holds its data.
"""

import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

import workbench
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.fitting import integrated, run
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit
from workbench.fitting.storage import load_fit, save_fit
from workbench.lessons.fit_process import FitProcess
from workbench.model.estimable import estimable_design
from workbench.model.spec import Model

KEPT_FITS = 200

_process = FitProcess()


def cached_fit(
    cohort: Cohort, model: Model, *, progress: Progress = no_progress, **options: Any
) -> Fit:
    """As `workbench.fit`, from the disk if these data, model and version were fitted before."""
    if integrated.supports(estimable_design(model, cohort)):
        return run.fit(cohort, model, progress=progress, **options)
    path = _path(cohort, model, options)
    with suppress(OSError, InputError):
        return load_fit(path)
    fit = load_fit(_process.fit(path, {"cohort": cohort, "model": model, **options}, progress))
    _store(fit, path)
    return fit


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


def _store(fit: Fit, path: Path) -> None:
    with suppress(OSError):  # Without a cache, the lesson is only slower.
        path.parent.mkdir(parents=True, exist_ok=True)
        save_fit(fit, path)
        for old in sorted(path.parent.glob("*.nc"), key=lambda p: p.stat().st_mtime)[:-KEPT_FITS]:
            old.unlink()
