"""How bad a stop is: whether the robot is still near the states that it was trained on."""

import numpy as np

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats

FAR = 3.0  # widths of its training range by which a state lies outside it; for all together, twice


class Ranges:
    """The range of each state in training. A model that stored none has only critical stops."""

    def __init__(self, model: Model) -> None:
        self._names = model.layout.state_features
        low, high = model.calibration["ranges"]
        self._middle = (low + high) / 2
        # A state that never changed, such as an idle gripper, has no width to measure by.
        self._per_width = 1 / np.where(high > low, high - low, np.inf)
        self._known = bool(self._per_width.any())

    def left(self, rows: Floats) -> Flags:
        """Say of each row whether both s and s' are far outside: one wild sample is not enough."""
        states = len(self._names)
        outside = self._outside(np.array([rows[:, :states], rows[:, -states:]])).clip(min=0)
        far = np.maximum(outside.max(axis=2), outside.sum(axis=2) / 2) > FAR
        return np.asarray(far.all(axis=0) | (not self._known))

    def describe(self, row: Floats) -> str:
        """Name the state of one row that lies furthest outside."""
        if not self._known:
            return "the model holds no ranges of its states"
        outside = self._outside(row[-len(self._names) :])
        return (
            f"state `{self._names[outside.argmax()]}` is outside its training range by "
            f"{outside.max():.2g} times the width of that range"
        )

    def _outside(self, states: Floats) -> Floats:
        return np.asarray(np.abs(states - self._middle) * self._per_width - 0.5)
