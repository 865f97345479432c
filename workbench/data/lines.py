"""Each subject's least-squares line, which is all that a straight-line model needs of them."""

from typing import NamedTuple

import numpy as np

from workbench.arrays import Booleans, Floats, Integers
from workbench.data.cohort import Cohort


class SubjectLines(NamedTuple):
    """One entry a subject. Whatever a subject's readings leave undefined is 0."""

    visits: Integers
    mean_time: Floats
    mean_marker: Floats
    time_squares: Floats
    """Σ (t - mean time)². Zero when all readings share one time, so that there is no slope."""
    slope: Floats
    residual_squares: Floats

    @property
    def intercept(self) -> Floats:
        return self.mean_marker - self.slope * self.mean_time

    @property
    def freedom(self) -> Integers:
        """The residuals' degrees of freedom."""
        return np.maximum(self.visits - 1 - (self.time_squares > 0), 0)

    @property
    def is_exact(self) -> Booleans:
        """Whether the readings could scatter around the line, and do not: all equal, say."""
        rounding = 1e-24 * (self.visits * self.mean_marker**2 + self.slope**2 * self.time_squares)
        return (self.freedom > 0) & (self.residual_squares <= rounding)

    @property
    def typical_variance(self) -> float:
        """The median residual variance of those whose readings scatter, or 0 if nobody's do."""
        scattered = (self.freedom > 0) & ~self.is_exact
        variances = self.residual_squares[scattered] / self.freedom[scattered]
        return float(np.median(variances)) if scattered.any() else 0.0


def subject_lines(cohort: Cohort) -> SubjectLines:
    """Fit marker = intercept + slope × time to each subject's readings."""
    total, subject = cohort.sum_by_subject, cohort.visit_subject
    visits = cohort.visit_counts

    def centre(values: Floats) -> tuple[Floats, Floats]:
        # Measured from the subject's own first value, equal values centre to exactly zero.
        first = np.zeros(len(cohort))
        first[visits > 0] = values[(np.cumsum(visits) - visits)[visits > 0]]
        change = values - first[subject]
        mean_change = total(change) / np.maximum(visits, 1)
        return first + mean_change, change - mean_change[subject]

    mean_time, time = centre(cohort.time)
    mean_marker, marker = centre(cohort.marker)
    time_squares = total(time**2)
    slope = total(time * marker) / np.where(time_squares > 0, time_squares, 1)
    residual_squares = total((marker - slope[subject] * time) ** 2)
    return SubjectLines(visits, mean_time, mean_marker, time_squares, slope, residual_squares)
