"""The log posterior density of the population parameters, in the sampler's coordinates."""

from collections.abc import Callable

import numpy as np

from workbench.arrays import Floats
from workbench.fitting.integrated.coordinates import Coordinates
from workbench.fitting.integrated.likelihood import MarginalLikelihood
from workbench.model.design import Design
from workbench.model.parameters import Parameters
from workbench.model.priors import Priors

NODE_COUNTS = (5, 7, 11, 17, 27, 45, 75)
QUADRATURE_TOLERANCE = 0.05
"""The SD over the posterior of the error in the log density. It bounds, in posterior SDs, how far
the error can move any posterior mean."""

_SUBJECTS_PER_CHUNK = 600_000  # Some tens of milliseconds, after which the caller may cancel.


class Posterior:
    """Evaluates many points at a call. A point where the density is undefined gets -inf."""

    def __init__(self, design: Design, priors: Priors, on_work: Callable[[int], None]) -> None:
        """`on_work` is told the number of points after each chunk of them."""
        self.design = design
        self.coordinates = Coordinates(design, priors)
        self.likelihood = MarginalLikelihood(design)
        self.nodes = NODE_COUNTS[0]
        self._on_work = on_work

    def __call__(self, points: Floats, nodes: int | None = None) -> Floats:
        size = max(_SUBJECTS_PER_CHUNK // len(self.design.cohort), 16)
        densities = []
        for start in range(0, len(points), size):
            parameters, log_prior = self._parameters(points[start : start + size])
            densities.append(log_prior + self.likelihood.total(parameters, nodes or self.nodes))
            self._on_work(len(log_prior))
        density = np.concatenate(densities)
        return np.where(np.isfinite(density), density, -np.inf)

    def in_parts(self, points: Floats) -> tuple[Floats, Floats]:
        """Each subject's log likelihood (points, subjects), and the log prior."""
        parameters, log_prior = self._parameters(points)
        self._on_work(len(points))
        return self.likelihood.by_subject(parameters, self.nodes), log_prior

    def is_accurate(self, points: Floats) -> bool:
        """Whether many more nodes would leave the density's shape over `points` as it is."""
        if not self.design.model.own_variance:
            return True
        error = self(points) - self(points, 2 * self.nodes + 1)
        return bool(error.std() <= QUADRATURE_TOLERANCE)

    def refine(self, points: Floats) -> bool:
        """Take as many nodes as `points` need. True if that is more than before."""
        before = self.nodes
        while self.nodes < NODE_COUNTS[-1] and not self.is_accurate(points):
            self.nodes = NODE_COUNTS[NODE_COUNTS.index(self.nodes) + 1]
        return self.nodes > before

    def _parameters(self, points: Floats) -> tuple[Parameters, Floats]:
        values, log_prior = self.coordinates(points)
        return Parameters.from_named(values, self.design), log_prior
