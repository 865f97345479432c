"""The log posterior density of the population parameters, in the sampler's coordinates."""

from collections.abc import Callable

import numpy as np

from workbench.arrays import Floats, Integers
from workbench.fitting.integrated.coordinates import Coordinates
from workbench.fitting.integrated.kernel import LANES
from workbench.fitting.integrated.likelihood import Group, MarginalLikelihood
from workbench.model.design import Design
from workbench.model.parameters import Parameters
from workbench.model.priors import Priors
from workbench.threads import in_threads

NODE_COUNTS = (5, 9, 15, 27, 51, 95)
QUADRATURE_TOLERANCE = 0.05
"""The SD over the posterior of the error in the log density. It bounds, in posterior SDs, how far
the error can move any posterior mean."""

_SUBJECTS_PER_CHUNK = 450_000  # Some tens of milliseconds, after which the caller may cancel.


class Posterior:
    """Evaluates many points at a call. A point where the density is undefined gets -inf.

    Five nodes integrate most subjects' log variance well. A few need more, such as one whose
    readings fit either a steep slope or a large variance: `nodes` holds each subject's number.
    """

    def __init__(self, design: Design, priors: Priors, on_work: Callable[[int], None]) -> None:
        """`on_work` is told the number of points after each chunk of them."""
        self.design = design
        self.coordinates = Coordinates(design, priors)
        self.nodes = np.full(len(design.cohort), NODE_COUNTS[0])
        self._likelihood = MarginalLikelihood(design)
        self._rough = self._likelihood.group(NODE_COUNTS[0])
        self._groups = [self._rough]
        self._on_work = on_work

    def __call__(self, points: Floats) -> Floats:
        return self._density(points, self._groups)

    def in_parts(self, points: Floats) -> tuple[Floats, Floats]:
        """Each subject's log likelihood on few nodes (points, subjects), and the log prior."""
        parameters, log_prior = self._parameters(points)
        self._on_work(len(points))
        return self._likelihood.by_subject(parameters, self._rough), log_prior

    def refine(self, points: Floats) -> bool:
        """Give subjects as many nodes as `points` need. False if the most are not enough."""
        if not self.design.model.own_variance:
            return True
        parameters, _ = self._parameters(points)
        errors = self._errors(parameters, np.arange(len(self.nodes)))
        while errors.sum(axis=1).std() > QUADRATURE_TOLERANCE:
            worst = _worst_subjects(errors)
            worst = worst[self.nodes[worst] < NODE_COUNTS[-1]]
            if not len(worst):
                return False
            self.nodes[worst] = np.take(
                NODE_COUNTS, np.searchsorted(NODE_COUNTS, self.nodes[worst]) + 1
            )
            self._groups = self._grouped(self.nodes)
            errors[:, worst] = self._errors(parameters, worst)
        return True

    def change_since(self, nodes: Integers, points: Floats) -> Floats:
        """What refining has added to the density since the subjects had `nodes`."""
        changed = self.nodes != nodes
        new, old = (self._density(points, self._grouped(n * changed)) for n in (self.nodes, nodes))
        return np.nan_to_num(new - old)

    def _density(self, points: Floats, groups: list[Group]) -> Floats:
        def at(chunk: Floats) -> Floats:
            parameters, log_prior = self._parameters(chunk)
            return log_prior + self._likelihood.total(parameters, groups)

        size = max(_SUBJECTS_PER_CHUNK // sum(group.size for group in groups), 32)
        densities = []
        for part in in_threads(at, np.array_split(points, -(-len(points) // size))):
            densities.append(part)
            self._on_work(len(part))
        density = np.concatenate(densities)
        return np.where(np.isfinite(density), density, -np.inf)

    def _grouped(self, nodes: Integers) -> list[Group]:
        """One group for each number of nodes. Subjects with none are left out."""
        counts = np.unique(nodes[nodes > 0])
        return [self._likelihood.group(count, np.flatnonzero(nodes == count)) for count in counts]

    def _errors(self, parameters: Parameters, subjects: Integers) -> Floats:
        """How the subjects' log likelihoods differ from those on many more nodes."""
        errors = np.empty((parameters.draws, len(subjects)))
        for count in np.unique(self.nodes[subjects]):
            alike = self.nodes[subjects] == count
            few, many = (
                self._likelihood.by_subject(parameters, self._likelihood.group(n, subjects[alike]))
                for n in (count, 2 * count + 17)
            )
            errors[:, alike] = few - many
        return errors

    def _parameters(self, points: Floats) -> tuple[Parameters, Floats]:
        values, log_prior = self.coordinates(points)
        return Parameters.from_named(values, self.design), log_prior


def _worst_subjects(errors: Floats) -> Integers:
    """The fewest blocks of subjects without whom the error is well within the tolerance."""
    order = np.argsort(errors.std(axis=0))
    tolerable = np.cumsum(errors[:, order], axis=1).std(axis=0) <= 0.7 * QUADRATURE_TOLERANCE
    needed = len(order) - np.flatnonzero(np.append(True, tolerable))[-1]
    return order[::-1][: needed + -needed % LANES]
