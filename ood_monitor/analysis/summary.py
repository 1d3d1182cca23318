"""How strange a run was, as a whole and signal by signal, gathered in bounded memory."""

import numpy as np

from ood_monitor.analysis.result import Summary
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.residuals import Column

_CLIP = 5.0  # usual errors: an impact or a glitch must not outweigh the rest of a run
_LEAST_VARIANCE = 0.1  # of one transition's value, so that a constant signal is never certain
_BLOCKS = 16  # at most, and over half as many in a long run


class SummaryBuilder:
    """Sums transitions in blocks that double in length.

    Neighbouring transitions are alike, so a mean's standard error comes from the blocks' means.
    """

    def __init__(self, columns: tuple[Column, ...], rate: float) -> None:
        self._columns = columns
        self._length = max(round(rate), 1)  # transitions a block: a second, at first
        self._rows = 0
        self._sums = np.zeros((_BLOCKS, 1 + 2 * len(columns)))
        self._peak = self._peak_time = 0.0

    def add(self, times: Floats, surprise: Floats, evidence: Floats, residuals: Floats) -> None:
        """Take a batch of scored transitions."""
        clipped = np.clip(residuals, -_CLIP, _CLIP)
        rows = self._rows + np.arange(len(times))
        self._rows += len(times)
        while self._rows > _BLOCKS * self._length:
            halved = self._sums[::2] + self._sums[1::2]
            self._sums, self._length = np.vstack((halved, 0 * halved)), 2 * self._length
        blocks, firsts = np.unique(rows // self._length, return_index=True)
        values = np.column_stack((surprise, np.abs(clipped), clipped))
        self._sums[blocks] += np.add.reduceat(values, firsts)
        if (peak := evidence.max()) > self._peak:
            self._peak, self._peak_time = float(peak), float(times[evidence.argmax()])

    def build(self) -> Summary | None:
        """Give the summary, unless nothing was scored."""
        if not self._rows:
            return None
        counts = np.diff([*range(0, self._rows, self._length), self._rows])[:, None]
        means = self._sums.sum(axis=0) / self._rows
        squares = ((self._sums[: len(counts)] - counts * means) ** 2 / counts).sum(axis=0)
        # One block says nothing of its own error, so it counts as one transition.
        variances = squares / (len(counts) - 1) if len(counts) > 1 else squares + self._rows
        errors = np.sqrt(np.maximum(variances, _LEAST_VARIANCE) / self._rows)
        by_signal = means[1:].reshape(2, -1), errors[1:].reshape(2, -1)
        return Summary(float(means[0]), self._peak, self._peak_time, self._columns, *by_signal)
