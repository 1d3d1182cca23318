"""Recent rows, at a cost per row that does not grow with their number."""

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
