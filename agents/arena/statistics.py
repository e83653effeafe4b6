"""Ratio estimates with cluster-robust 95% confidence intervals.

Games on the same deals are correlated, and so are the hands of one game. The sampling unit is
therefore a cluster: the games that share their deals. Every metric is a ratio of two totals, and
its variance is estimated from the residuals of the clusters.
"""

from dataclasses import dataclass
from math import inf, isfinite, sqrt
from typing import Any, NamedTuple, Self

import numpy as np

Z_95 = 1.959964  # The 0.975 quantile of the standard normal distribution.


class Estimate(NamedTuple):
    """A point estimate, the bounds of its 95% confidence interval, and its sample size."""

    value: float
    low: float
    high: float
    cases: int

    def to_json(self) -> dict[str, Any]:
        """Return `value`, `ci` and `cases`. An infinite bound becomes None."""
        interval = [bound if isfinite(bound) else None for bound in (self.low, self.high)]
        return {"value": self.value, "ci": interval, "cases": self.cases}


@dataclass(frozen=True, eq=False)
class ClusteredCounts:
    """Sufficient statistics of named counts. They are integers, so addition is associative.

    In the methods, `numerator` maps count names to weights, and `denominator` is a count's name.
    """

    names: tuple[str, ...]
    cluster_count: int
    totals: np.ndarray
    """Shape (name_count,): the sum of each count."""
    products: np.ndarray
    """Shape (name_count, name_count): the sum over clusters of each product of two counts."""

    @classmethod
    def from_counts(cls, counts: dict[str, np.ndarray], cluster_size: int = 1) -> Self:
        """Summarise arrays of shape (game_count,), in which a cluster's games are adjacent."""
        matrix = np.array(list(counts.values()), np.int64)
        matrix = matrix.reshape(len(counts), -1, cluster_size).sum(axis=2)
        return cls(tuple(counts), matrix.shape[1], matrix.sum(axis=1), matrix @ matrix.T)

    def __add__(self, other: ClusteredCounts) -> ClusteredCounts:
        totals, products = self.totals + other.totals, self.products + other.products
        cluster_count = self.cluster_count + other.cluster_count
        return ClusteredCounts(self.names, cluster_count, totals, products)

    def __getitem__(self, name: str) -> int:
        return int(self.totals[self.names.index(name)])

    def estimate_mean(self, numerator: dict[str, float], denominator: str) -> Estimate:
        """Estimate a mean with Student's t interval, which is unbounded for one cluster."""
        mean, variance = self._compute_ratio(numerator, denominator)
        case_count, half_width = self[denominator], inf
        if self.cluster_count > 1:
            half_width = _compute_t_quantile(self.cluster_count - 1) * sqrt(variance) / case_count
        return Estimate(mean, mean - half_width, mean + half_width, case_count)

    def estimate_rate(self, numerator: dict[str, float], denominator: str) -> Estimate:
        """Estimate a proportion with the Wilson interval for the effective sample size."""
        rate, _ = self._compute_ratio(numerator, denominator)
        sample_size = self.compute_effective_sample_size(numerator, denominator)
        return Estimate(rate, *compute_wilson_interval(rate, sample_size), self[denominator])

    def compute_effective_sample_size(self, numerator: dict[str, float], denominator: str) -> float:
        """Return the number of independent cases that would estimate a proportion as precisely.

        Z_95 ** 2 is added to the binomial and the observed variance, because identical clusters
        (all won, or all split) in a finite sample do not imply a variance of 0.
        """
        rate, variance = self._compute_ratio(numerator, denominator)
        case_count = self[denominator]
        return case_count * (case_count * rate * (1 - rate) + Z_95**2) / (variance + Z_95**2)

    def _compute_ratio(self, numerator: dict[str, float], denominator: str) -> tuple[float, float]:
        """Return the ratio, and the variance of its numerator given its denominator."""
        ratio = sum(weight * self[name] for name, weight in numerator.items()) / self[denominator]
        indices = [self.names.index(name) for name in (*numerator, denominator)]
        weights = np.array([*numerator.values(), -ratio])
        squared_error = float(weights @ self.products[np.ix_(indices, indices)] @ weights)
        return ratio, max(squared_error, 0) * self.cluster_count / max(self.cluster_count - 1, 1)


def compute_wilson_interval(rate: float, case_count: float) -> tuple[float, float]:
    """Return the 95% Wilson score interval of a `rate` from `case_count` independent cases."""
    z_squared_over_n = Z_95**2 / case_count
    centre = rate + z_squared_over_n / 2
    half_width = sqrt(z_squared_over_n * rate * (1 - rate) + z_squared_over_n**2 / 4)
    low, high = ((centre + sign * half_width) / (1 + z_squared_over_n) for sign in (-1, 1))
    return min(max(low, 0.0), rate), max(min(high, 1.0), rate)


def _compute_t_quantile(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit  # A slow import, which the trainer's win rates do not need.

    return float(stdtrit(degrees_of_freedom, 0.975))
