"""Least squares that gives each target only the few terms that it needs.

A model of all terms would also learn what merely happened together in the recordings, such as the
other arm's pose, and would be wrong in the next session.
"""

from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats

_RIDGE = 1e-7


class Moments(NamedTuple):
    """Weighted sums over rows of standardised terms."""

    weight: float
    totals: Floats
    products: Floats

    @classmethod
    def of(cls, terms: Floats, weights: Floats) -> "Moments":
        """Sum (n, terms) with a weight for each row."""
        scaled = terms * np.sqrt(weights)[:, None]
        return cls(weights.sum(), weights @ terms, scaled.T @ scaled)

    def without(self, part: "Moments") -> "Moments":
        """Take out the rows that `part` sums."""
        return Moments(
            self.weight - part.weight, self.totals - part.totals, self.products - part.products
        )


def residual_map(
    moments: Moments, targets: list[int], allowed: Flags, most: int, price: float
) -> tuple[Floats, Floats]:
    """Return M and b such that `terms @ M + b` is what is left of each of the terms `targets`.

    Each is regressed on up to `most` of the terms that its row of `allowed` marks, chosen greedily.
    A term must lower the log of the residual variance by `price`.
    """
    mean = moments.totals / moments.weight
    covariance = moments.products / moments.weight - np.outer(mean, mean)
    covariance.flat[:: len(mean) + 1] += _RIDGE
    matrix = np.zeros((len(mean), len(targets)))
    for column, target in enumerate(targets):
        chosen = _choose(covariance, target, allowed[column], most, price)
        slopes = np.linalg.solve(covariance[np.ix_(chosen, chosen)], covariance[chosen, target])
        matrix[chosen, column], matrix[target, column] = -slopes, 1.0
    return matrix, -mean @ matrix


def _choose(covariance: Floats, target: int, allowed: Flags, most: int, price: float) -> list[int]:
    """Forward selection, as a Cholesky factorisation that pivots on the most useful term."""
    shared, own = covariance[target].copy(), covariance.diagonal().copy()
    factor, free = np.zeros((most, len(own))), allowed.copy()
    chosen, variances = [], [own[target]]
    for step in range(min(most, int(free.sum()))):
        best = int(np.where(free, shared**2 / np.maximum(own, _RIDGE), -1.0).argmax())
        factor[step] = (covariance[best] - factor[:, best] @ factor) / np.sqrt(
            max(own[best], _RIDGE)
        )
        shared -= factor[step] * factor[step, target]
        own -= factor[step] ** 2
        free[best] = False
        chosen.append(best)
        variances.append(max(own[target], _RIDGE))
    # Judged at the end, since two terms may help only together.
    return chosen[: np.argmin(np.log(variances) + price * np.arange(len(variances)))]
