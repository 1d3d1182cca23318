"""Name a fault by undoing it: which one, taken out of the data, makes the motion likely again?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.detectors.base import Finding, Shape
from ood_monitor.detectors.blame import largest_errors
from ood_monitor.detectors.motion import Motion, Taps
from ood_monitor.signals.transitions import Floats


class Hypotheses:
    """Ranks single faults."""

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], taps: Taps, motion: Motion, shape: Shape
    ) -> None:
        self._taps, self._motion, self._shape = taps, motion, shape
        self._to_states = arrays["to_states"]

    def rank(self, rows: Floats, onset: int) -> list[Finding]:
        """Blame the states with the largest errors."""
        count = self._shape.states
        residuals, scales = self._motion.residuals(self._taps.read_episode(rows))
        measured = self._shape.split(rows)[2]
        expected = measured - residuals[:, :count] @ self._to_states
        spread = np.sqrt(scales[:, :count] ** 2 @ self._to_states**2)
        return largest_errors(measured, expected, spread, onset)
