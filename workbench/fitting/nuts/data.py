"""The numbers that the PyMC model reads. They can be swapped without compiling it again.

Subjects run along the last axis. A matrix that multiplies a vector of coefficients is flattened
to two axes, which makes the product one BLAS call.
"""

import numpy as np

from workbench.arrays import Floats
from workbench.model.design import Design
from workbench.model.equations import NODES, association_matrices
from workbench.model.readings import ReadingSums
from workbench.model.spec import TRAJECTORY_ASSOCIATIONS
from workbench.model.splines import BASELINE_TREND_SD, baseline_basis, baseline_shapes


def model_data(design: Design) -> dict[str, Floats]:
    data = design.scales._asdict() | _reading_data(design)
    if design.model.has_survival:
        data |= _survival_data(design)
    return {name: np.array(values, dtype=float, order="C") for name, values in data.items()}


def _reading_data(design: Design) -> dict[str, Floats]:
    least_squares = np.linalg.lstsq(design.marker_matrix, design.cohort.marker)[0]
    sums = ReadingSums.of(design, least_squares)
    subjects, _, columns = sums.zu.shape

    # Each subject's own residual variance only guides the sampler: it is no part of the model.
    cross = sums.zu[:, :, -1] * design.scales.effect_scales
    gram = sums.zz * np.outer(*[design.scales.effect_scales] * 2)
    inverse = np.linalg.pinv(gram, rtol=1e-6, hermitian=True)
    squares = np.maximum(sums.uu[:, -1, -1] - np.einsum("si,sij,sj->s", cross, inverse, cross), 0)
    spare = np.maximum(sums.counts - np.einsum("sij,sji->s", inverse, gram), 0)
    pooled = (squares.sum() + 0.1 * design.scales.marker_sd**2) / (spare.sum() + 1)
    return {
        "least_squares": least_squares,
        "visits": sums.counts,
        "uu": sums.uu.reshape(subjects, -1),
        "zu": sums.zu.swapaxes(0, 1).reshape(-1, columns),
        "zz": sums.zz.reshape(subjects, -1).T,
        "rough_log_variance": np.log(pooled),
        "own_log_variance": np.log((squares + pooled) / (spare + 1)),
        "own_information": spare / 2,
    }


def _survival_data(design: Design) -> dict[str, Floats]:
    cohort, model = design.cohort, design.model
    data = {
        "event": cohort.event.astype(float),
        "log_followup": np.log(cohort.followup),
        "hazard_matrix": design.hazard_matrix,
    }
    for place, shares in {"nodes": NODES, "end": np.ones(1)}.items():
        times = cohort.followup[:, None] * shares
        for name in (name for name in model.associations if name in TRAJECTORY_ASSOCIATIONS):
            fixed, random = association_matrices(design, name, times)
            data[f"{name}_fixed_at_{place}"] = fixed.swapaxes(0, 1).reshape(times.size, -1)
            for position, effect in enumerate(design.trajectory_effects):
                data[f"{name}_{effect}_at_{place}"] = random[..., position].T
        if model.baseline == "spline":
            data[f"basis_at_{place}"] = baseline_basis(times.T.ravel(), design.last_followup)
    if model.baseline == "spline":
        data |= _baseline_axes(data["basis_at_end"][cohort.event])
    if model.modified_effects:
        data["intercept_modifier"], data["slope_modifier"] = design.effect_modifiers
    return data


def _baseline_axes(at_events: Floats) -> dict[str, Floats]:
    """Turn the spline's bends so that the events inform each of them apart from the rest."""
    trend, bends = baseline_shapes()
    centred = at_events - at_events.mean(axis=0)
    along_trend, along_bends = centred @ trend, centred @ bends
    overlap = along_trend @ along_bends / (along_trend @ along_trend + BASELINE_TREND_SD**-2)
    remainder = along_bends - np.outer(along_trend, overlap)
    information, turn = np.linalg.eigh(remainder.T @ remainder)
    return {
        "baseline_bends": bends @ turn,
        "baseline_overlap": overlap @ turn,
        "baseline_information": np.maximum(information, 0),
    }
