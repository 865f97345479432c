"""Cox's partial likelihood, with Efron's ties and late entry.

statsmodels' `PHReg` is the same, and the tests compare them. It loops over the event times in
Python, so that its cost grows with the square of the cohort's size.
"""

import numpy as np

from workbench.arrays import Booleans, Floats, Integers


class PartialLikelihood:
    """Π over events of r_i / (Σ_at risk r - f Σ_tied r), where r = exp(predictors · coefficients).

    Of d tied events, the k-th has f = k / d, counting from zero.
    """

    def __init__(
        self, entry: Floats | float, stop: Floats, event: Booleans, predictors: Floats
    ) -> None:
        times, self._ties = np.unique_counts(stop[event])
        self._event, self._predictors = event, predictors
        # A row is at risk at the event times numbered from `_first` to just before `_after`.
        self._first = np.searchsorted(times, np.broadcast_to(entry, stop.shape), side="right")
        self._after = np.searchsorted(times, stop, side="right")
        self._time = np.arange(len(times)).repeat(self._ties)
        earlier = (self._ties.cumsum() - self._ties)[self._time]
        self._fraction = (np.arange(len(earlier)) - earlier) / self._ties[self._time]

    def log(self, coefficients: Floats) -> float:
        log_risk = self._predictors @ coefficients
        return log_risk[self._event].sum() - np.log(self._at_events(np.exp(log_risk))).sum()

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""
        predictors = self._predictors
        risk = np.exp(predictors @ coefficients)
        jumps = 1 / self._at_events(risk)
        means = np.array([self._at_events(risk * column) for column in predictors.T]) * jumps
        baseline = np.append(0, np.bincount(self._time, jumps).cumsum())
        unshared = np.append(0, np.bincount(self._time, jumps * self._fraction))
        exposure = baseline[self._after] - baseline[self._first]
        expected = risk * (exposure - self._event * unshared[self._after])
        information = (predictors.T * expected) @ predictors - means @ means.T
        return (self._event - expected) @ predictors, information

    def _at_events(self, values: Floats) -> Floats:
        """For each event, Σ_at risk - f Σ_tied of `values`."""

        def totals(numbers: Integers, values: Floats) -> Floats:
            return np.bincount(numbers, values, len(self._ties) + 1)[1:]

        changes = totals(self._after, values) - totals(self._first, values)
        at_risk, tied = changes[::-1].cumsum()[::-1], totals(self._after, values * self._event)
        return at_risk[self._time] - self._fraction * tied[self._time]
