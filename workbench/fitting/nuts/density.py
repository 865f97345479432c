"""The PyMC model's log density, compiled once for each structure and then given any data.

`nutpie.compile_pymc_model` fixes the number of subjects, and compiles four functions where this
needs one.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile import get_mode
from pytensor.graph import graph_replace, rewrite_graph

from workbench.arrays import Floats
from workbench.fitting.nuts.data import model_data
from workbench.fitting.nuts.model import build_model
from workbench.fitting.nuts.whitening import Tensor
from workbench.model.design import Design
from workbench.model.priors import Priors

OUTPUTS = ("parameters", "trajectory_effects", "log_variance")

# These are slow to search for, and find nothing in our graphs.
_IDLE_REWRITES = (
    "dot_diag_to_elemwise",
    "selection_dot_to_indexing",
    "useless_symmetric_transpose",
)

_compiled: dict[Hashable, tuple[Callable, int]] = {}
_compiling = Lock()


class Density(NamedTuple):
    """A point holds the population's standardised variables, and then the whitened effects."""

    evaluate: Callable[[Floats], tuple[Floats, ...]]
    """At a point: the log density, its gradient, and the model's `OUTPUTS`."""
    population_size: int
    size: int


def compiled_density(design: Design, priors: Priors) -> Density:
    data = model_data(design)
    structure = (
        replace(
            design.model,
            name="",
            covariates=(),
            marker_formula="",
            random_formula="",
            hazard_formula="",
        ),
        design.trajectory_effects,
        len(design.marker_names),
        len(design.hazard_names),
        priors,
    )
    with _compiling:
        if structure not in _compiled:
            _compiled[structure] = _compile(design, priors, list(data))
        function, population_size = _compiled[structure]
        arrays, shape = tuple(data.values()), (len(design.effects), len(design.cohort))

        def evaluate(point: Floats) -> tuple[Floats, ...]:
            return function(
                point[:population_size], point[population_size:].reshape(shape), *arrays
            )

        size = population_size + shape[0] * shape[1]
        evaluate(np.zeros(size))  # numba compiles on the first call.
    return Density(evaluate, population_size, size)


def _compile(design: Design, priors: Priors, data_names: list[str]) -> tuple[Callable, int]:
    model = build_model(design, priors)
    population, whitened = pt.vector("population"), pt.matrix("whitened")
    inputs = {model[name]: model[name].type(name) for name in data_names}
    values, position, row = {}, 0, 0
    for variable in model.value_vars:
        if variable.name.startswith("whitened"):
            values[variable], row = whitened[row], row + 1
        elif variable.ndim == 0:
            values[variable], position = population[position], position + 1
        else:
            (size,) = variable.type.shape
            values[variable] = pt.specify_shape(population[position : position + size], size)
            position += size

    graphs = [model.logp(), *model.replace_rvs_by_values([model[name] for name in OUTPUTS])]
    graphs = graph_replace(graphs, values | inputs, strict=False)
    # As PyMC does: the gradient of the stabilised graph is the more accurate.
    stages = ("canonicalize", "stabilize", "local_remove_check_parameter")
    stable: Tensor = rewrite_graph(graphs, include=stages, exclude=_IDLE_REWRITES)
    log_density, *outputs = stable
    parts: Tensor = pt.grad(log_density, [population, whitened])
    gradient = pt.concatenate([part.ravel() for part in parts])
    function = pytensor.function(
        [population, whitened, *inputs.values()],
        [log_density, gradient, *outputs],
        mode=get_mode("NUMBA").including("local_remove_all_assert").excluding(*_IDLE_REWRITES),
        on_unused_input="ignore",
    )
    function.vm.jit_fn.targetoptions["nogil"] = True  # So that chains can run side by side.
    return function.vm.jit_fn, position
