"""Where each nominal row came from, and which rows must be left out together."""

from collections.abc import Mapping
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Transitions
from ood_monitor.training.data import folds

Indices = NDArray[np.intp]

LEAST_SESSIONS = 3
_GROUPS = 6


class Origins:
    """For each row: its `run`, its `session`, the `group` that it is left out with, and its time.

    A session is a folder of recordings if there are three folders or more, and else one recording.
    A group holds neighbouring sessions, since recordings made one after another are alike.
    """

    def __init__(self, runs: Mapping[str, Transitions], window: int) -> None:
        self.names, self.lengths = list(runs), [len(run) for run in runs.values()]
        self.times = np.concatenate([run.times for run in runs.values()])
        self.run: Indices = np.repeat(np.arange(len(runs)), self.lengths)
        folders, homes = np.unique(
            [str(PurePath(name).parent) for name in runs], return_inverse=True
        )
        self.by_folder = LEAST_SESSIONS <= len(folders) < len(runs)
        self.session: Indices = homes[self.run] if self.by_folder else self.run
        self.group: Indices
        if whole := [parts for parts in (self.session, self.run) if _balanced(parts)]:
            self.group = _neighbours(whole[0])
        else:
            self.group = np.argmax(folds(self.lengths, _GROUPS, window), axis=0)

    def place(self, row: int) -> str:
        """Say where a row is."""
        return f"{self.times[row]:.1f} s of {self.names[self.run[row]]}"


def _balanced(parts: Indices) -> bool:
    sizes = np.bincount(parts)
    return bool(len(sizes) >= LEAST_SESSIONS and 2 * sizes.max() <= len(parts))


def _neighbours(parts: Indices) -> Indices:
    """Group whole parts, in their order, into about equal numbers of rows."""
    sizes = np.bincount(parts)
    middles = (sizes.cumsum() - sizes / 2) / len(parts)
    homes = np.arange(len(sizes)) if len(sizes) <= _GROUPS else (middles * _GROUPS).astype(int)
    return np.unique(homes, return_inverse=True)[1][parts]
