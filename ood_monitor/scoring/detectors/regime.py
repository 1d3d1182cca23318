"""Regime: whether this motion takes its usual commands.

A feedback controller hides a steady fault, such as a load, by moving it into the commands.
"""

import numpy as np

from ood_monitor.model.arrays import Files, unpack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.rows import Shape

FILE = "regime.npz"
_EFFECT = 0.1  # of a command's standard deviation


class Regime:
    """Predicts each command linearly from s and s'. An error is in its standard deviations."""

    def __init__(self, files: Files, shape: Shape) -> None:
        arrays = unpack(files[FILE])
        self._linear, self._offset, self._spread = (
            arrays[name] for name in ("linear", "offset", "spread")
        )
        self._shape, judged = shape, arrays["judged"]
        self._to_errors, self._error_offset = self._linear[:, judged], self._offset[judged]
        self._mean = np.full(len(judged), 1 / max(len(judged), 1))
        self.channels = tuple(
            Channel("the commands that its motion takes", column, effect=_EFFECT)
            for column in arrays["columns"].tolist()
        )

    def measure(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the judged commands' errors, and their mean size."""
        errors = batch.rows.dot(self._to_errors) + self._error_offset
        return errors, np.abs(errors).dot(self._mean)

    def expect(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return each command as it was expected, and its usual error, in its own unit."""
        actions, (scale, usual) = self._shape.split(batch.rows)[1], self._spread
        expected = actions - (batch.rows @ self._linear + self._offset)[:, : len(scale)] * scale
        return expected, np.broadcast_to(usual, actions.shape)
