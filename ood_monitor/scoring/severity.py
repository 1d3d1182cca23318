"""How bad a stop is: whether the robot is still near the states that it was trained on."""

import numpy as np

from ood_monitor.model.arrays import unpack
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors import regime

FILE = "ranges.npz"
FAR = 2.0  # widths of a state's training range, beyond its edge


class Ranges:
    """The range of each state in training. A model that stored none has only critical stops."""

    def __init__(self, model: Model) -> None:
        self._names = model.layout.state_features
        self._middle, self._per_width = np.zeros((2, len(self._names)))
        if FILE in model.files:
            low, high = unpack(model.files[FILE])["ranges"]
            self._middle, self._per_width = (low + high) / 2, 1 / (high - low)
        elif regime.FILE in model.files:  # format 1
            self._middle, per_half_width = unpack(model.files[regime.FILE])["ranges"]
            self._per_width = per_half_width / 2
        self.known = bool(self._per_width.any())

    def left(self, rows: Floats) -> Flags:
        """Say, for each row, whether some state lies far outside its range."""
        return np.asarray(self._excess(rows).max(axis=1) > FAR)

    def describe(self, row: Floats) -> str:
        """Name the state of one row that lies furthest outside."""
        excess = self._excess(row[None])[0]
        at = int(excess.argmax())
        return (
            f"state `{self._names[at]}` is outside its training range "
            f"by {excess[at]:.2g} times the width of that range"
        )

    def _excess(self, rows: Floats) -> Floats:
        """Take the nearer of s and s', so that one wild sample is not enough."""
        states = len(self._names)
        before, after = (
            np.abs(end - self._middle) for end in (rows[:, :states], rows[:, -states:])
        )
        return np.asarray(np.minimum(before, after) * self._per_width - 0.5)
