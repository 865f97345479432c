"""Refuse a model that the data cannot estimate, and say what is missing."""

import numpy as np

from workbench.arrays import Floats
from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.model.design import Design
from workbench.model.spec import Model


def estimable_design(model: Model, cohort: Cohort) -> Design:
    """The design, or an `InputError` that lists everything that cannot be estimated."""
    faults = _cohort_faults(model, cohort)
    if len(cohort.visits):
        design = Design.learn(model, cohort)
        faults += collinear_terms(design.marker_matrix, design.marker_encoder.names, "marker")
        if model.has_survival:
            faults += collinear_terms(design.hazard_matrix, design.hazard_encoder.names, "hazard")
    if faults:
        raise InputError("\n".join(faults))
    return design


def _cohort_faults(model: Model, cohort: Cohort) -> list[str]:
    faults = []
    if len(cohort) < 2:
        faults.append("Differences between subjects cannot be estimated from fewer than two.")
    if model.has_survival and cohort.events == 0:
        faults.append("Nobody has the event, so the hazard cannot be estimated.")
    if cohort.visit_counts.max(initial=0) < 2:
        faults.append(
            "Nobody has more than one reading, so slopes and variability cannot be estimated."
        )
    elif np.ptp(cohort.marker) == 0:
        faults.append("All readings are equal, so the marker's variances cannot be estimated.")
    return faults


def collinear_terms(matrix: Floats, names: tuple[str, ...], part: str) -> list[str]:
    """A fault for each column that the columns before it already determine."""
    lengths = np.linalg.norm(matrix, axis=0)
    triangle = np.linalg.qr(matrix / np.where(lengths > 0, lengths, 1), mode="r")
    new_share = np.zeros(len(names))
    new_share[: len(triangle)] = np.abs(np.diag(triangle))
    return [
        f"The effect of {name!r} on the {part} cannot be estimated: it is "
        + ("constant" if np.ptp(column) == 0 else "a combination of the terms before it")
        + ". Leave it out."
        for name, column, share in zip(names, matrix.T, new_share, strict=True)
        if share < 1e-8
    ]
