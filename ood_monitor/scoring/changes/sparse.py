"""Multiply by a matrix that is mostly zeros."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats

_CACHED = 50_000  # entries of a matrix


def linear_map(matrix: Floats) -> Callable[[Floats], Floats]:
    """Return x -> x @ matrix, for a matrix whose columns are nearly empty.

    With hundreds of signals it outgrows the cache, so its entries are gathered instead.
    """
    if matrix.size <= _CACHED:
        return partial(_dense, matrix)
    rows = np.argsort(matrix == 0, axis=0)[: np.count_nonzero(matrix, axis=0).max()]
    return partial(_gathered, rows, np.take_along_axis(matrix, rows, axis=0))


def _dense(matrix: Floats, values: Floats) -> Floats:
    return np.asarray(values.dot(matrix))


def _gathered(rows: NDArray[np.intp], weights: Floats, values: Floats) -> Floats:
    return np.asarray(np.einsum("nkc,kc->nc", values.take(rows, axis=1), weights))
