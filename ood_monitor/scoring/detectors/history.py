"""Recent rows and their rolling means, at a cost per row that does not grow with the window."""

from collections.abc import Sequence

import numpy as np

from ood_monitor.robot.transitions import Floats

_SPARE = 256  # rows appended between two moves of the buffer, at least


class History:
    """The last `depth` rows, kept in one piece with the rows that follow them."""

    def __init__(self, depth: int, width: int) -> None:
        self.depth = depth
        self.seen = 0  # rows since the last restart
        self._buffer = np.zeros((depth + max(depth, _SPARE), width))
        self._end = depth

    def restart(self, filler: Floats | float = 0.0) -> None:
        """Forget all rows; `filler` stands for the time before the next one."""
        self._buffer[: self.depth] = filler
        self._end = self.depth
        self.seen = 0

    def extend(self, rows: Floats) -> Floats:
        """Append `rows`; return a view of them after the `depth` rows before them."""
        count = len(rows)
        if self._end + count > len(self._buffer):
            self._make_room(count)
        start, self._end = self._end, self._end + count
        self._buffer[start : self._end] = rows
        self.seen += count
        return self._buffer[start - self.depth : self._end]

    def recent(self) -> Floats:
        """Return a view of the last `depth` rows, without filler."""
        return self._buffer[self._end - min(self.seen, self.depth) : self._end]

    def _make_room(self, count: int) -> None:
        kept = self._buffer[self._end - self.depth : self._end]
        if self.depth + count > len(self._buffer):
            self._buffer = np.zeros((self.depth + count, self._buffer.shape[1]))
        self._buffer[: self.depth] = kept
        self._end = self.depth


class WindowSums:
    """Sums of bounded features over the last `spans` rows. Rows before a restart count as zero.

    Each is the difference of two running totals. After 1e9 rows those still resolve 1e-6.
    """

    def __init__(self, spans: Sequence[int], width: int) -> None:
        self._totals = History(max(spans), width)
        self._total: Floats = np.zeros((1, width))
        self._back = max(spans) - np.array(spans)[:, None]

    def restart(self) -> None:
        """Forget all rows."""
        self._totals.restart()
        self._total = np.zeros_like(self._total)

    def extend(self, features: Floats) -> Floats:
        """Append (n, width) features; return the (spans, n, width) sums that end at each."""
        back = self._back
        if len(features) == 1:
            totals = self._total = self._total + features
        else:
            totals = self._total + features.cumsum(axis=0)
            self._total = totals[-1:]
            back = back + np.arange(len(features))
        sums: Floats = totals - self._totals.extend(totals).take(back, axis=0)
        return sums
