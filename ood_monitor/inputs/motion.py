"""Whether the robot is moving, judged from its states alone, for times when nothing is scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ood_monitor.inputs.events import Values
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats

_SMOOTHING = 0.3  # share of each sample in the running value


class Scales(NamedTuple):
    """How each encoded state varied in training."""

    spread: Floats  # its standard deviation
    step: Floats  # its mean change in one transition

    @property
    def motion(self) -> Floats:
        """The change that shows motion. A signal that is all noise never changes so much."""
        return np.asarray(np.maximum(0.1 * self.spread, 3 * self.step))


def rough_scales(layout: Layout) -> Scales:
    """Guess the scales from the layout, for a model that did not keep them."""
    sizes = dict(zip(layout.state_names, layout.material, strict=False))
    spread = np.array([2 * sizes.get(name, 0.5) for name in layout.state_features])
    return Scales(spread, np.zeros_like(spread))


class Motion:
    """Sees motion when a smoothed state has left its anchor, or a velocity is well off zero."""

    def __init__(self, layout: Layout, scales: Scales) -> None:
        self._encode, self._size = layout.encode_states, scales.motion
        signals = zip(layout.state_names, layout.velocities, layout.material, strict=False)
        # The bridge's signals have no known meaning, and a size of zero.
        speeds = {name: size for name, is_velocity, size in signals if is_velocity and size}
        fast = np.array([speeds.get(name, np.inf) for name in layout.state_features])
        # A velocity that was only ever noise, such as a wheeled base's roll, may have a bias.
        self._fast = np.where(self._size < scales.spread, np.maximum(fast, self._size), np.inf)
        self.smooth: Sequence[float] = ()
        self.anchor: Sequence[float] = ()

    def forget(self) -> None:
        """Start afresh with the next state."""
        self.smooth = ()

    def shows_in(self, state: Values) -> bool:
        """Take the next state, and say whether it shows motion."""
        features = self._encode(np.array(state, float))
        if not self.smooth:
            self.smooth = self.anchor = features.tolist()
        smooth = self.smooth + _SMOOTHING * (features - self.smooth)
        self.smooth = smooth.tolist()
        if (np.abs(smooth - self.anchor) > self._size).any():
            self.anchor = self.smooth
            return True
        return bool((np.abs(smooth) > self._fast).any())
