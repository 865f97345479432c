"""A cohort a few subjects at a time, for work whose arrays would not fit in memory at once."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from workbench.data.cohort import Cohort


def cohort_parts(cohort: Cohort, most: int) -> dict[slice, Cohort]:
    """Parts of about equal size with at most `most` subjects, by their rows in `subjects`."""
    count = -(-len(cohort) // most)
    edges = (np.arange(count + 1) * len(cohort) // count).tolist()
    first_visit = np.append(0, cohort.visit_counts.cumsum())
    return {
        slice(start, stop): replace(
            cohort,
            subjects=cohort.subjects.iloc[start:stop],
            visits=cohort.visits.iloc[first_visit[start] : first_visit[stop]].reset_index(
                drop=True
            ),
        )
        for start, stop in pairwise(edges)
    }
