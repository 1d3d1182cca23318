"""Multiply by a matrix that is mostly zeros."""

from collections.abc import Callable

import numpy as np

from ood_monitor.robot.transitions import Floats

_CACHED = 50_000  # entries of a matrix


def linear_map(matrix: Floats) -> Callable[[Floats], Floats]:
    """Return x -> x @ matrix, for a matrix whose columns are nearly empty.

    With hundreds of signals it outgrows the cache, so its entries are gathered instead.
    """
    if matrix.size <= _CACHED:
        return lambda values: values.dot(matrix)
    rows = np.argsort(matrix == 0, axis=0)[: np.count_nonzero(matrix, axis=0).max()]
    weights = np.take_along_axis(matrix, rows, axis=0)
    return lambda values: np.einsum("nkc,kc->nc", values.take(rows, axis=1), weights)
