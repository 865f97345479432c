"""Each subject's readings reduced to sums, so that no later cost grows with the visits."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from workbench.arrays import Floats
from workbench.model.design import Design
from workbench.model.parameters import Parameters


class ReadingSums(NamedTuple):
    """Sums of products over each subject's visits. The first axis is the subject.

    u is x with y - x'`reference` appended, so that a residual y - x'β is u'(`reference` - β, 1).
    With a reference near β, a marker far from zero loses no digits when squares are subtracted.
    """

    reference: Floats
    counts: Floats
    uu: Floats
    zu: Floats
    zz: Floats

    @classmethod
    def of(cls, design: Design, reference: Floats) -> Self:
        cohort, x, z = design.cohort, design.marker_matrix, design.random_matrix
        u = np.column_stack([x, cohort.marker - x @ reference])
        owner = sparse.csr_array(
            (np.ones(len(u)), (cohort.visit_subject, np.arange(len(u)))), (len(cohort), len(u))
        )

        def products(left: Floats, right: Floats) -> Floats:
            return np.stack([owner @ (column[:, None] * right) for column in left.T], axis=1)

        uu = products(u, u)
        uu[:, -1, -1] += design.exact_line_squares
        counts = cohort.visit_counts.astype(float)
        return cls(reference, counts, uu, products(z, u), products(z, z))

    def residuals(self, parameters: Parameters) -> tuple[Floats, Floats]:
        """Σ z r (draws, subjects, effects) and Σ r² (draws, subjects), where r = y - x'β."""
        weights = np.column_stack([self.reference - parameters.marker, np.ones(parameters.draws)])
        squares = np.tensordot(weights[:, :, None] * weights[:, None, :], self.uu, ((1, 2), (1, 2)))
        return np.tensordot(weights, self.zu, (1, 2)), squares
