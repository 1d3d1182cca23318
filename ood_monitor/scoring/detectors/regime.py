"""Regime: whether this motion takes its usual commands.

A feedback controller hides a steady fault, such as a load, by moving it into the commands. A
servo's effort is its gap from its target, so there it asks whether this pose takes its usual gap:
a gripper that has lost its object has none.
"""

import numpy as np

from ood_monitor.model.arrays import Files, unpack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.rows import Shape

FILE = "regime.npz"
# Effects are in a command's standard deviations.
MOTION = Channel("the commands that its motion takes", effect=0.1)
POSE = Channel("how hard its servos push in this pose", warn=2.0, effect=0.1)


class Regime:
    """Predicts each command linearly from s and s', and a target also from the nearest pose."""

    def __init__(self, files: Files, shape: Shape) -> None:
        arrays = unpack(files[FILE])
        self._linear, self._offset, self._spread = (
            arrays[name] for name in ("linear", "offset", "spread")
        )
        self._to_poses, self._pose_offset = arrays["to_poses"], arrays["pose_offset"]
        self._shape, columns = shape, arrays["columns"].tolist()
        self._mean = np.full(len(columns), 1 / max(len(columns), 1))
        self.channels = tuple(
            (POSE if target else MOTION)._replace(column=column)
            for column, target in zip(columns, arrays["targets"], strict=True)
        )

    def measure(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the errors, in standard deviations, and their mean size."""
        nearest = (batch.rows.dot(self._to_poses) + self._pose_offset).argmin(axis=1)
        errors = batch.rows.dot(self._linear) + self._offset[nearest]
        return errors, np.abs(errors).dot(self._mean)

    def expect(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return each command as it was expected, and its usual error, in its own unit."""
        actions, (scale, usual) = self._shape.split(batch.rows)[1], self._spread
        expected = actions - self.measure(batch)[0][:, : len(scale)] * scale
        return expected, np.broadcast_to(usual, actions.shape)
