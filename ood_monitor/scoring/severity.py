"""How bad a stop is: whether the robot is still near the states that it was trained on."""

import numpy as np

from ood_monitor.model.arrays import unpack
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors import regime

FILE = "ranges.npz"
# Each state's distance outside its training range, in widths of that range, summed over the states.
# A robot that falls leaves many ranges at once; one that limps leaves one or two.
FAR = 2.25


class Ranges:
    """The range of each state in training. A model that stored none has only critical stops."""

    def __init__(self, model: Model) -> None:
        self._names = model.layout.state_features
        self._middle, self._per_width = np.zeros((2, len(self._names)))
        if FILE in model.files:
            low, high = unpack(model.files[FILE])["ranges"]
            # A state that never changed, such as an idle gripper, has no width to measure by.
            self._middle = (low + high) / 2
            self._per_width = 1 / np.where(high > low, high - low, np.inf)
        elif regime.FILE in model.files:  # format 1
            self._middle, per_half_width = unpack(model.files[regime.FILE])["ranges"]
            self._per_width = per_half_width / 2
        self.known = bool(self._per_width.any())

    def left(self, rows: Floats) -> Flags:
        """Say of each row whether both s and s' are far outside: one wild sample is not enough."""
        states = len(self._names)
        before, after = self._outside(rows[:, :states]), self._outside(rows[:, -states:])
        return np.asarray(np.minimum(before.sum(axis=1), after.sum(axis=1)) > FAR)

    def describe(self, row: Floats) -> str:
        """Name the state of one row that lies furthest outside."""
        outside = self._outside(row[-len(self._names) :])
        at, others = int(outside.argmax()), np.count_nonzero(outside) - 1
        return (
            f"state `{self._names[at]}` is outside its training range by {outside[at]:.2g} times "
            "the width of that range" + f", and {others} more outside theirs" * bool(others)
        )

    def _outside(self, states: Floats) -> Floats:
        return np.asarray(np.maximum(np.abs(states - self._middle) * self._per_width - 0.5, 0))
