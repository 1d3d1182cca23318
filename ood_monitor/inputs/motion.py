"""Whether the robot is moving, judged from its states alone, for times when nothing is scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ood_monitor.inputs.events import Values
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats

SLOWEST = 0.25  # the least speed that is motion, as a share of `Layout.material`: 5% of top speed

_FEW = 6  # states needed to estimate their noise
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
    """Sees motion when a velocity is well off zero, or the smoothed state is far from `anchor`.

    The anchor is the smoothed state at the start, or when it last moved that far.
    """

    def __init__(self, layout: Layout, scales: Scales) -> None:
        self._encode, self._size = layout.encode_states, scales.motion
        signals = zip(layout.state_names, layout.velocities, layout.material, strict=False)
        # The bridge's signals have no known meaning, and a size of zero.
        speeds = {name: size for name, is_velocity, size in signals if is_velocity and size}
        material = np.array([speeds.get(name, np.inf) for name in layout.state_features])
        # Ignore a velocity that held only noise and a bias in training, such as a base's roll.
        telling = (self._size < scales.spread) | (material > 10 * scales.step)
        self._fast = np.where(telling, SLOWEST * material, np.inf)
        self.smooth: Sequence[float] = ()
        self.anchor: Sequence[float] = ()
        self.last: Sequence[float] = ()
        self.noise: Sequence[float] = ()  # the recent mean step, which may exceed training's
        self.seen = 0  # states since it began afresh

    def forget(self) -> None:
        """Start afresh with the next state."""
        self.seen = 0

    def shows_in(self, state: Values) -> bool:
        """Take the next state, and say whether it shows motion."""
        features = self._encode(np.array(state, float))
        if not self.seen:
            self.smooth = self.anchor = self.last = features.tolist()
            self.noise = [0.0] * len(features)
        smooth = self.smooth + _SMOOTHING * (features - self.smooth)
        noise = self.noise + (abs(features - self.last) - self.noise) / np.clip(self.seen, 1, 50)
        self.smooth, self.last, self.noise = smooth.tolist(), features.tolist(), noise.tolist()
        self.seen += 1
        if self.seen < _FEW:
            return False
        if (abs(smooth - self.anchor) > np.maximum(self._size, 3 * noise)).any():
            self.anchor = self.smooth
            return True
        return bool((abs(smooth) > np.maximum(self._fast, 3 * noise)).any())
