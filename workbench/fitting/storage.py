"""A fit as a netCDF file: numbers and JSON, never pickled code.

The file holds the cohort, from which the factor levels and spline knots are learned again.
"""

import io
import json
import os
import secrets
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.cohort import Cohort, FlowStep
from workbench.data.options import ReadOptions
from workbench.errors import InputError
from workbench.fitting.diagnostics import diagnose
from workbench.fitting.engine import Sample
from workbench.fitting.result import Fit
from workbench.model.design import Design
from workbench.model.priors import PaperPriors, UnitFreePriors
from workbench.model.spec import Model

FORMAT_VERSION = 1
_PRIOR_KINDS = {"unit-free": UnitFreePriors, "paper": PaperPriors}


def save_fit(fit: Fit, path: str | Path) -> None:
    """Write the fit and its cohort. If writing fails, a file that was there stays as it was."""
    target = Path(path).resolve()
    content = fit_bytes(fit)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():  # The file holds patients' data: keep it as private as it was.
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def fit_bytes(fit: Fit) -> bytes:
    """The content of the file that `save_fit` writes."""
    cohort = fit.cohort
    covariates = [cohort.subjects[name] for name in cohort.covariates]
    description = {
        "model": asdict(fit.model),
        "prior_kind": next(k for k, kind in _PRIOR_KINDS.items() if isinstance(fit.priors, kind)),
        "priors": asdict(fit.priors),
        "engine": fit.engine,
        "seed": int(fit.seed),
        "cpu_seconds": fit.cpu_seconds,
        "faults": fit.sample.faults,
        "time_name": cohort.time_name,
        "marker_name": cohort.marker_name,
        "flow": cohort.flow,
        "notes": cohort.notes,
        "options": cohort.options.changes(),
        "levels": {x.name: x.cat.categories.tolist() for x in covariates if x.dtype == "category"},
    }
    values = [x.cat.codes if x.dtype == "category" else x for x in covariates]
    # Names are labels along a dimension, because netCDF forbids some characters in a variable's.
    posterior = xr.Dataset(
        {"value": (("chain", "draw", "parameter"), np.dstack(list(fit.draws.values())))},
        {"parameter": list(fit.draws)},
    )
    data = xr.Dataset(
        {
            "followup": ("id", cohort.followup),
            "event": ("id", cohort.event),
            "covariates": (("covariate", "id"), np.array(values, float).reshape(-1, len(cohort))),
            "subject": ("visit", cohort.visit_subject),
            "time": ("visit", cohort.time),
            "marker": ("visit", cohort.marker),
        },
        {"id": cohort.subjects.index.to_numpy(str), "covariate": np.array(cohort.covariates, str)},
    )
    header = {
        "workbench_format": FORMAT_VERSION,
        "workbench_version": version("joint-model-workbench"),
        "description": json.dumps(description, default=np.generic.item),
    }
    tree = xr.DataTree.from_dict(
        {"/": xr.Dataset(attrs=header), "posterior": posterior, "cohort": data}
    )
    return bytes(tree.to_netcdf(engine="h5netcdf"))


def load_fit(source: str | Path | bytes) -> Fit:
    """Read what `save_fit` or `fit_bytes` wrote. The result predicts as the original did."""
    name = "This" if isinstance(source, bytes) else repr(str(source))
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    try:
        tree = xr.load_datatree(io.BytesIO(content), engine="h5netcdf")
        if (found := tree.attrs["workbench_format"]) > FORMAT_VERSION:
            raise InputError(
                f"{name} is a fit in format {found}, and this workbench reads formats up to "
                f"{FORMAT_VERSION}. Upgrade the workbench."
            )
        return _fit_from(tree, json.loads(tree.attrs["description"]))
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{name} is not a saved fit, or is damaged. Make one with `workbench fit --save`."
        ) from error


def _fit_from(tree: xr.DataTree, description: dict[str, Any]) -> Fit:
    design = Design.learn(Model(**description["model"]), _cohort_from(tree["cohort"], description))
    posterior = tree["posterior"]["value"]
    draws = {
        name: posterior.sel(parameter=name).to_numpy().copy() for name in design.parameter_names
    }
    sample = Sample(
        draws, diagnose(draws), description["cpu_seconds"], tuple(description["faults"])
    )
    priors = _PRIOR_KINDS[description["prior_kind"]](**description["priors"])
    return Fit(design, priors, description["engine"], description["seed"], sample)


def _cohort_from(group: Any, description: dict[str, Any]) -> Cohort:
    data = {name: variable.to_numpy() for name, variable in group.variables.items()}
    ids = pd.Index(data["id"].tolist(), name="id")
    subjects = pd.DataFrame({"followup": data["followup"], "event": data["event"]}, ids)
    for name, values in zip(data["covariate"].tolist(), data["covariates"], strict=True):
        levels = description["levels"].get(name)
        subjects[name] = pd.Categorical.from_codes(values.astype(int), levels) if levels else values
    visits = {"id": ids[data["subject"]], "time": data["time"], "marker": data["marker"]}
    return Cohort(
        subjects,
        pd.DataFrame(visits),
        time_name=description["time_name"],
        marker_name=description["marker_name"],
        flow=tuple(FlowStep(*step) for step in description["flow"]),
        notes=tuple(description["notes"]),
        options=ReadOptions(**description["options"]),
    )
