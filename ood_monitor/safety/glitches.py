"""Glitches: single samples that are far off. One is ignored, and several raise a warning."""

from collections import deque
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.inputs.motion import Scales
from ood_monitor.robot.layout import Layout
from ood_monitor.scoring.finding import Explanation, Finding

EXTREME = 12.0  # a higher score is checked for a glitch; healthy transitions almost never reach it

_RECURRING = 3  # glitches within `_MEMORY` that raise the warning
_MEMORY = 30.0  # seconds
_RETURN = 0.2  # after a glitch, the signal is back within this share of its jump


class Glitches:
    """Counts glitches, and holds a warning while they recur."""

    def __init__(self, layout: Layout, scales: Scales) -> None:
        self._layout = layout
        self._size = np.maximum(scales.spread, 4 * scales.motion) + 1e-12
        self._times = deque([-inf] * _RECURRING, maxlen=_RECURRING)
        self._warning: Finding | None = None
        self.count = 0

    def examine(self, before: ArrayLike, state: ArrayLike, after: ArrayLike, time: float) -> None:
        """Note a glitch if `state` lies far from the two states around it, which agree."""
        first, middle, last = self._layout.encode_states(np.array([before, state, after], float))
        jump = np.minimum(abs(middle - first), abs(middle - last))
        sizes = np.where(abs(last - first) < _RETURN * jump, jump / self._size, 0.0)
        names = self._layout.state_features
        if wild := [names[i] for i in np.argsort(-sizes) if sizes[i] > 1]:
            self.count += 1
            self.note(time, tuple(dict.fromkeys(wild)))

    def note(self, time: float, signals: tuple[str, ...]) -> None:
        """Note a glitch of `signals`."""
        self._times.append(time)
        if not self._warning and time - self._times[0] < _MEMORY:
            detail = (
                f"state `{signals[0]}` keeps glitching: {_RECURRING} single samples were far off "
                f"within {time - self._times[0]:.2g} s. Check its driver and its cable."
            )
            self._warning = Finding("", "", Explanation(detail, "noise", signals))

    def warning(self, now: float) -> Finding | None:
        """Return the warning, until no glitch has come for a while."""
        if self._warning and now - self._times[-1] > _MEMORY:
            self._warning = None
        return self._warning
