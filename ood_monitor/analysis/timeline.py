"""Scores over time in bounded memory: bins that double in length, and keep their extremes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.analysis.result import Timeline
from ood_monitor.robot.transitions import Floats


class _Bins(NamedTuple):
    first: NDArray[np.int64]  # index of each bin's first row
    low: Floats  # time is column 0
    high: Floats


class TimelineBuilder:
    """Collects rows into at most `limit` bins."""

    def __init__(self, names: tuple[str, ...], limit: int) -> None:
        self._names, self._limit = names, limit
        self._parts: list[_Bins] = []
        self._rows = 0
        self._length = 1  # rows a bin

    def add(self, times: Floats, values: Floats) -> None:
        """Append (n,) times and their (n, names) values."""
        rows = np.column_stack([times, values])
        self._parts.append(_Bins(self._rows + np.arange(len(rows)), rows, rows))
        self._rows += len(rows)
        if sum(len(part.first) for part in self._parts) > 2 * self._limit or len(self._parts) > 256:
            self._merge()

    def build(self) -> Timeline | None:
        """Give the timeline, unless there was no row."""
        if not self._rows:
            return None
        _, low, high = self._merge()
        return Timeline(self._names, low[:, 0], high[:, 0], low[:, 1:], high[:, 1:])

    def _merge(self) -> _Bins:
        while self._rows > self._limit * self._length:
            self._length *= 2
        first, low, high = map(np.concatenate, zip(*self._parts, strict=True))
        edges = np.flatnonzero(np.diff(first // self._length, prepend=-1))
        bins = _Bins(first[edges], np.fmin.reduceat(low, edges), np.fmax.reduceat(high, edges))
        self._parts = [bins]
        return bins
