"""Nominal rows as trainers see them: their runs, their folds, and which to fit on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.history import Batch, History
from ood_monitor.scoring.rows import Shape

Indices = NDArray[np.intp]

_FOLDS = 4
_TRIMMED = 0.005  # share of each tail that a scale ignores


@dataclass(frozen=True)
class Data:
    """Rows of [s, a, s'] from all runs, end to end."""

    rows: Floats
    starts: Flags  # true where a row does not continue the one before
    seconds: Floats  # that each took; NaN for the usual step
    fit: Flags  # rows that a trainer may learn from; the others serve as history only
    fold: Indices  # the part of the data that each row is left out with. It never falls.
    shape: Shape

    @property
    def folds(self) -> range:
        """The folds' numbers."""
        return range(int(self.fold[-1]) + 1)

    def without(self, rows: Flags) -> "Data":
        """Keep `rows` out of the fit."""
        return replace(self, fit=self.fit & ~rows)

    def earlier(self, lag: int) -> Indices:
        """Return the index of the row `lag` before each, or of its episode's first."""
        index = np.arange(len(self.rows))
        return np.maximum(index - lag, np.maximum.accumulate(np.where(self.starts, index, 0)))

    def apply(self, function: Callable[[Batch], Floats], fold: int | None = None) -> Floats:
        """Join the results of `function` on all rows, or on those of one `fold`."""
        first, end = 0, len(self.rows)
        if fold is not None:
            first, end = np.searchsorted(self.fold, (fold, fold + 1)).tolist()
        history, parts = History(self.shape), []
        rows = slice(max(first - history.depth, 0), end)
        for batch in history.batches(self.rows[rows], self.starts[rows], self.seconds[rows]):
            parts.append(function(batch))
            history.take(len(batch.rows))
        return np.concatenate(parts)[first - rows.start :]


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


def ridge(inputs: Floats, targets: Floats, penalty: float) -> Floats:
    """Fit a linear map of standardised `inputs`. Its last row is the intercept."""
    inputs = np.column_stack((inputs, np.ones(len(inputs))))
    gram = inputs.T @ inputs + penalty * max(len(inputs), 1) * np.eye(inputs.shape[1])
    return np.asarray(np.linalg.solve(gram, inputs.T @ targets), float)


def deal_folds(names: Sequence[str], lengths: Sequence[int]) -> Indices:
    """Share the rows among folds in recorded order, so that runs of one day or task stay together.

    Whole folders are left out if there are three or more, else whole runs, else stretches of time.
    """
    folders, total = [PurePath(name).parent for name in names], sum(lengths)
    changes = [at for at, each in enumerate(folders) if not at or each != folders[at - 1]]
    for sizes in np.add.reduceat(lengths, changes), np.array(lengths):
        middles = (sizes.cumsum() - sizes / 2) / total
        folds = np.repeat(np.unique((middles * _FOLDS).astype(int), return_inverse=True)[1], sizes)
        if folds[-1] >= 2 and np.bincount(folds).max() <= 0.6 * total:
            return folds
    return np.arange(total) * _FOLDS // total
