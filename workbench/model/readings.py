"""Each subject's readings reduced to sums, so that no later cost grows with the visits."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from workbench.arrays import Floats
from workbench.model.design import Design


class ReadingSums(NamedTuple):
    """Sums of products of x, z and y over each subject's visits. The first axis is the subject.

    y is measured from x'`reference`. With a reference near β, a marker far from zero loses no
    digits when squares are subtracted.
    """

    reference: Floats
    counts: Floats
    xx: Floats
    zx: Floats
    zz: Floats
    xy: Floats
    zy: Floats
    yy: Floats

    @classmethod
    def of(cls, design: Design, reference: Floats) -> Self:
        cohort, x, z = design.cohort, design.marker_matrix, design.random_matrix
        visits = len(cohort.marker)
        columns = np.column_stack([x, z, cohort.marker - x @ reference])
        owner = sparse.csr_array(
            (np.ones(visits), (cohort.visit_subject, np.arange(visits))), (len(cohort), visits)
        )
        sums = np.stack([owner @ (column[:, None] * columns) for column in columns.T], axis=1)
        of_x, of_z = slice(x.shape[1]), slice(x.shape[1], -1)
        blocks = [(of_x, of_x), (of_z, of_x), (of_z, of_z), (of_x, -1), (of_z, -1), (-1, -1)]
        counts = cohort.visit_counts.astype(float)
        return cls(reference, counts, *(sums[:, row, column].copy() for row, column in blocks))

    def residuals(self, marker: Floats) -> tuple[Floats, Floats]:
        """Σ z r (draws, subjects, effects) and Σ r² (draws, subjects), where r = y - x'β."""
        change = marker - self.reference
        squares = np.tensordot(change[:, :, None] * change[:, None, :], self.xx, ((1, 2), (1, 2)))
        return (
            self.zy - np.tensordot(change, self.zx, (1, 2)),
            self.yy - 2 * change @ self.xy.T + squares,
        )
