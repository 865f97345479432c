"""A mixture of multivariate t distributions, fitted to weighted draws."""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma
from typing import Self

import numpy as np

from workbench.arrays import Floats, Integers

# Each component has a near-normal body, which is efficient, and a share with heavy, wide tails,
# which keeps a chain from sticking wherever the posterior reaches further than the body.
_SHARES = np.array([0.94, 0.06])
_FREEDOM = np.array([60.0, 5.0])
_WIDTHS = np.array([1.0, 1.25])

_GUARD_SHARE = 0.15
_GUARD_WIDTH = 2.0


@dataclass(frozen=True)
class Mixture:
    weights: Floats
    means: Floats
    """(components, d)."""
    factors: Floats
    """(components, d, d): square roots of the covariances."""

    @classmethod
    def single(cls, mean: Floats, factor: Floats) -> Self:
        return cls(np.ones(1), mean[None], factor[None])

    def with_guard(self, awkward: Integers) -> "Mixture":
        """With one more component, which spans the others and is wider along `awkward` axes."""
        mean = self.weights @ self.means
        offsets = self.means - mean
        within = np.einsum("k,kij,klj->il", self.weights, self.factors, self.factors)
        covariance = within + (offsets.T * self.weights) @ offsets
        rows = covariance[awkward]
        covariance += (_GUARD_WIDTH**2 - 1) * rows.T @ np.linalg.solve(rows[:, awkward], rows)
        return Mixture(
            np.append((1 - _GUARD_SHARE) * self.weights, _GUARD_SHARE),
            np.vstack([self.means, mean]),
            np.vstack([self.factors, np.linalg.cholesky(covariance)[None]]),
        )

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        component = rng.choice(len(self.weights), count, p=self.weights)
        kind = rng.choice(len(_SHARES), count, p=_SHARES)
        stretch = _WIDTHS[kind] * np.sqrt(_FREEDOM[kind] / rng.chisquare(_FREEDOM[kind]))
        points = rng.standard_normal((count, self.means.shape[1])) * stretch[:, None]
        for index, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            chosen = component == index
            points[chosen] = mean + points[chosen] @ factor.T
        return points

    def log_density(self, points: Floats) -> Floats:
        terms = self._log_terms(points)
        largest = terms.max(axis=0)
        return largest + np.log(np.exp(terms - largest).sum(axis=0))

    def refit(self, points: Floats, weights: Floats, components: int) -> "Mixture":
        """Weighted EM, after splitting components until there are `components`.

        `weights` sum to their effective sample size. A component's covariance is shrunk towards
        its last one, so that few effective draws change little.
        """
        start = self
        while len(start.weights) < components:
            start = start._split(points, weights)
        anchor = start.factors @ start.factors.transpose(0, 2, 1)
        strength = 4.0 * points.shape[1]
        mixture = start
        for _ in range(1 if components == 1 else 4):
            shares = mixture._responsibilities(points) * weights
            counts = shares.sum(axis=1)
            means = (shares @ points + 2 * start.means) / (counts[:, None] + 2)
            scatters = [
                ((points - mean).T * share) @ (points - mean)
                for mean, share in zip(means, shares, strict=True)
            ]
            covariances = (scatters + strength * anchor) / (counts + strength)[:, None, None]
            # A small component is kept larger than its due: it is there to cover a tail.
            padded = counts + 0.03 * counts.sum()
            mixture = Mixture(padded / padded.sum(), means, np.linalg.cholesky(covariances))
        return mixture

    def _split(self, points: Floats, weights: Floats) -> "Mixture":
        """Halve the component whose draws are most skewed, along the direction of the skew."""
        shares = self._responsibilities(points) * weights
        skews = []
        for share, standard in zip(shares, self._standardise(points), strict=True):
            standard = standard - share @ standard / share.sum()
            excess = (standard**2).sum(axis=1) - points.shape[1]
            skews.append((share * excess) @ standard / np.sqrt(share.sum()))
        index = int(np.linalg.norm(skews, axis=1).argmax())
        shift = 0.7 * self.factors[index] @ skews[index] / np.linalg.norm(skews[index])
        order = [*range(len(self.weights)), index]
        halves, means = self.weights[order], self.means[order]
        halves[[index, -1]] /= 2
        means[[index, -1]] += [-shift, shift]
        return Mixture(halves, means, self.factors[order])

    def _responsibilities(self, points: Floats) -> Floats:
        terms = self._log_terms(points)
        shares = np.exp(terms - terms.max(axis=0))
        return shares / shares.sum(axis=0)

    def _standardise(self, points: Floats) -> Floats:
        return (points - self.means[:, None]) @ self._inverses.transpose(0, 2, 1)

    def _log_terms(self, points: Floats) -> Floats:
        """Log of weight × density, up to a shared constant: (components, points)."""
        standard = self._standardise(points)
        distance = np.einsum("kpd,kpd->kp", standard, standard)
        size = points.shape[1]
        body, tail = (
            np.log(share)
            + lgamma((freedom + size) / 2)
            - lgamma(freedom / 2)
            - size / 2 * np.log(freedom * width**2)
            - (freedom + size) / 2 * np.log(1 + distance / (freedom * width**2))
            for share, freedom, width in zip(_SHARES, _FREEDOM, _WIDTHS, strict=True)
        )
        heights = np.log(self.weights) - np.linalg.slogdet(self.factors).logabsdet
        return heights[:, None] + tail + np.log(1 + np.exp(body - tail))

    @cached_property
    def _inverses(self) -> Floats:
        return np.linalg.inv(self.factors)
