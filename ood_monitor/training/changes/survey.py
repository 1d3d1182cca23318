"""Every member on every block of nominal data, each from a fit that did not see that block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.features import EARLIER, Features
from ood_monitor.scoring.changes.members import WINDOWS, Members, Summaries
from ood_monitor.scoring.changes.words import WindowChange
from ood_monitor.training.changes.blocks import Blocks, Windows
from ood_monitor.training.changes.features import Fit, fit_features
from ood_monitor.training.changes.members import fit_members
from ood_monitor.training.data import Data
from ood_monitor.training.sessions import Indices

_CHUNK = 512  # rows or windows at once


@dataclass(frozen=True)
class Errors:
    """The detectors' channels for every row, and which of them judge one transition."""

    values: Floats
    channels: Sequence[int]


class Survey:
    """`members` is (blocks, windows, members), and `fit` is what a model stores."""

    def __init__(
        self, data: Data, layout: Layout, blocks: Blocks, errors: Errors, fit: Fit | None = None
    ) -> None:
        """Fit to `data` with each group left out in turn, or else apply a `fit` from other data."""
        self.blocks, self._shape = blocks, data.shape
        if fit:
            fits = [fit] * (blocks.group.max() + 2)
        else:
            groups = np.zeros(len(data.rows), int)
            groups[blocks.rows] = blocks.group[:, None]
            rows = blocks.rows[data.fit[blocks.rows] & data.fit[blocks.rows - 1]]
            fits = fit_features(data, layout, rows, groups, errors.values, errors.channels)
        self._windows = Windows(blocks, self._features(data, errors.values, fits))
        if not fit:
            members = fit_members(fits[-1], data.shape, blocks, self._windows)
            fits = [one | other for one, other in zip(fits, members, strict=True)]
        *self._fits, self.fit = fits
        self.summaries = Summaries(self.fit, data.shape)
        self.members = self._members(self._windows)

    def change(self, block: int, window: int, member: int) -> WindowChange:
        """Return what one member saw at one block."""
        fit = self._fits[self.blocks.group[block]]
        summaries = self.summaries(*self._windows.means(np.array([block])))
        deviations = Members(fit, self.summaries).deviations(summaries)[window, 0]
        each = self.summaries.members[member]
        return WindowChange(window, each, deviations, self.summaries, fit, self._shape)

    def _features(self, data: Data, values: Floats, fits: Sequence[Fit]) -> Floats:
        blocks = self.blocks
        means = np.empty((len(blocks), len(fits[0]["usual"])))
        for group, fit in enumerate(fits[:-1]):
            features, earlier = Features(fit, data.shape), np.zeros(EARLIER)
            own = np.flatnonzero(blocks.group == group)
            for part in _chunks(own, max(_CHUNK // blocks.size, 1)):
                rows = blocks.rows[part].ravel()
                measured = features.measure(data.rows[rows - 1], data.rows[rows], values[rows])
                tamed, earlier = features.tame(measured, earlier)
                means[part] = tamed.reshape(len(part), blocks.size, -1).mean(axis=1)
        return means

    def _members(self, windows: Windows) -> Floats:
        found = np.empty((len(self.blocks), len(WINDOWS), len(self.summaries.members)))
        for group, fit in enumerate(self._fits):
            members = Members(fit, self.summaries)
            for part in _chunks(np.flatnonzero(self.blocks.group == group), _CHUNK):
                found[part] = members(members.deviations(self.summaries(*windows.means(part))))
        return found


def _chunks(indices: Indices, size: int) -> list[Indices]:
    return [indices[first : first + size] for first in range(0, len(indices), size)]
