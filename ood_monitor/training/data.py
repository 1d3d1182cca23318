"""Nominal rows as trainers see them: which to fit on, their scale, and their glitches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.base import Shape, longest_window

_TRIMMED = 0.005  # share of each tail that a scale ignores
_WILD = 8.0  # widths of the trimmed range by which a glitch lies outside it
_BLOCKS = 12
_LEAST_WINDOWS = 10  # that the data must hold, or the window is shortened


@dataclass(frozen=True)
class Data:
    """Rows of [s, a, s'] from all runs, end to end."""

    rows: Floats
    starts: Flags  # true where a row does not continue the one before
    fit: Flags  # rows that a trainer may learn from; the others serve as history only
    shape: Shape

    @property
    def window(self) -> int:
        """The most transitions that a score may depend on."""
        return max(1, min(longest_window(self.shape.rate), len(self.rows) // _LEAST_WINDOWS))

    def without(self, rows: Flags, shadow: int = 0) -> "Data":
        """Keep `rows` out of the fit, and the `shadow` rows after them, whose history they are."""
        index = np.arange(len(rows))
        latest = np.maximum.accumulate(np.where(rows, index, -len(rows) - shadow))
        shadowed = (index - latest <= shadow) & (latest >= self.episode_start())
        return replace(self, fit=self.fit & ~shadowed)

    def episode_start(self) -> NDArray[np.int64]:
        """Return, for each row, the index of its episode's first row."""
        return np.maximum.accumulate(np.where(self.starts, np.arange(len(self.rows)), 0))

    def earlier(self, lag: int) -> NDArray[np.int64]:
        """Return the index of the row `lag` before each, or of its episode's first."""
        return np.maximum(np.arange(len(self.rows)) - lag, self.episode_start())

    def validation(self, share: float = 0.15) -> Flags:
        """Mark `share` of the fit rows, in blocks spread evenly: neighbours are near copies."""
        blocks = int(np.clip(self.fit.sum() * share / 25, 2, 20))
        position = np.cumsum(self.fit) / self.fit.sum()
        marked: Flags = self.fit & (np.abs(position * blocks % 1 - 0.5) < share / 2)
        return marked


Fitter = Callable[[Data], Files]


def robust_scale(values: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, with the rarest values clipped.

    A column that seldom moves keeps its plain deviation; a constant one gets 0.1% of its size.
    """
    clipped = np.clip(values, *np.quantile(values, (_TRIMMED, 1 - _TRIMMED), axis=0))
    centre, scale = clipped.mean(axis=0), clipped.std(axis=0)
    size = np.maximum(np.abs(centre), 1.0)
    plain = values.std(axis=0)
    # A joint that mostly rests has a tiny clipped scale. Its rare moves would be 1e10 of those.
    scale = np.where(scale > 1e-12 * size, np.maximum(scale, 1e-3 * plain), plain)
    return centre, np.where(scale > 1e-12 * size, scale, 1e-3 * size)


def find_glitches(rows: Floats) -> Flags:
    """Mark the rare values that lie far outside the range of all the others in their column."""
    trimmed = max(_TRIMMED, 2 / len(rows))
    low, high = np.quantile(rows, (trimmed, 1 - trimmed), axis=0)
    reach = _WILD * (high - low)
    wild: Flags = (reach > 0) & ((rows < low - reach) | (rows > high + reach))
    return wild


def folds(lengths: Sequence[int], count: int, window: int) -> list[Flags]:
    """Share the rows of runs with these `lengths` among up to `count` folds, by whole runs.

    With under three runs, or for one that holds over half of all rows, long blocks are dealt out in
    turn instead, so that each fold sees every phase of the run.
    """
    loads, homes = np.zeros(count), [np.empty(0)] * len(lengths)
    for run in np.argsort(lengths, kind="stable")[::-1]:
        length, blocks = lengths[run], 1
        if len(lengths) < 3 or 2 * length > sum(lengths):
            blocks = int(np.clip(length // (2 * window), 1, max(count, _BLOCKS)))
        turn = np.argsort(loads, kind="stable")
        homes[run] = turn[np.arange(length) * blocks // length % count]
        loads += np.bincount(homes[run], minlength=count)
    home = np.concatenate(homes)
    return [home == fold for fold in range(count) if loads[fold]]
