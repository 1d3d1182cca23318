"""Cut the nominal rows into the blocks that windows are made of, and those into spells.

A *spell* is about twelve seconds of one run. Limits rest on the spells' peaks, because neighbouring
windows are near copies of each other.
"""

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.changes.features import Arrays
from ood_monitor.scoring.changes.members import WINDOWS
from ood_monitor.training.sessions import Indices, Origins

_BLOCKS_A_SECOND = 8
_LEAST_BLOCK = 3  # rows
_SPANS = (4, 16, 40)  # blocks
_SPELL = 100  # blocks
LEAST_SPELLS = 8


class Blocks:
    """`rows` is (blocks, rows in one). The other arrays have an entry for each block."""

    def __init__(
        self, counted: Flags, origins: Origins, rate: float, fit: Arrays | None = None
    ) -> None:
        """Take the sizes of blocks and windows from a `fit`, or else suit them to the data."""
        rows = np.flatnonzero(counted)
        most = len(rows) // (2 * LEAST_SPELLS * _SPANS[0])
        self.size = max(min(round(rate / _BLOCKS_A_SECOND), most), _LEAST_BLOCK)
        self.size = int(fit["block"]) if fit else self.size
        runs = np.split(rows, np.flatnonzero(np.diff(origins.run[rows])) + 1)
        if np.median([len(run) for run in runs]) < _SPANS[0] * self.size:
            runs = [rows]
        self.rows: Indices = np.concatenate(
            [run[: len(run) // self.size * self.size] for run in runs]
        ).reshape(-1, self.size)
        self.group = origins.group[self.rows[:, 0]]
        self.seconds = self.size / rate
        spell = max(min(_SPELL, len(self.rows) // LEAST_SPELLS), 1)
        self.spans = [max(min(span, spell), _SPANS[0]) for span in _SPANS]
        self.spans = fit["spans"].tolist() if fit else self.spans

        # Windows start empty with each run, as in `analyze`. A run too short to fill them leads
        # into the next, as episodes do on a robot.
        starts = [0]
        for end in np.cumsum([len(run) // self.size for run in runs]).tolist():
            if end - starts[-1] >= 1.5 * max(self.spans) and end < len(self.rows):
                starts.append(end)
        lengths = np.diff([*starts, len(self.rows)])
        self.start: Indices = np.repeat(starts, lengths)
        counts = np.maximum(np.round(lengths / spell), 1).astype(int)
        self.spells: Indices = np.concatenate(  # the first block of each
            [
                at + np.arange(n) * size // n
                for at, size, n in zip(starts, lengths, counts, strict=True)
            ]
        )

    def __len__(self) -> int:
        return len(self.rows)

    def within(self, rows: slice) -> Indices:
        """Return the blocks that end among `rows`."""
        return np.arange(*np.searchsorted(self.rows[:, -1], (rows.start, rows.stop)))

    def touched(self, rows: Flags) -> Flags:
        """Return (blocks, WINDOWS): which windows hold any of the marked `rows`."""
        latest = np.maximum.accumulate(
            np.where(rows[self.rows].any(axis=1), np.arange(len(self)), -1)
        )
        ages = np.arange(len(self)) - latest
        spans = [self.spans[-1 if each.sudden else each.span] for each in WINDOWS]
        return np.asarray((ages[:, None] < spans) & (latest >= self.start)[:, None])

    def peaks(self, values: Floats) -> Floats:
        """Return the highest of `values`, which have a row a block, in each spell."""
        return np.maximum.reduceat(values, self.spells)


class Windows:
    """The window means of the blocks' features."""

    def __init__(self, blocks: Blocks, features: Floats) -> None:
        self._blocks = blocks
        self._totals = np.zeros((len(features) + 1, features.shape[1]))
        np.cumsum(features, axis=0, dtype=float, out=self._totals[1:])

    def means(self, at: Indices) -> tuple[Floats, Floats]:
        """Return what `Summaries` takes, for the windows that end with the blocks `at`."""
        spans = np.array(self._blocks.spans)[:, None]
        firsts = np.maximum(at + 1 - spans, self._blocks.start[at])
        means = (self._totals[at + 1] - self._totals[firsts]) / spans[:, :, None]
        return means, ((at + 1 - firsts) / spans)[:, :, None]
