"""Where each joint is, as far as its driver can be believed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

FRESH = 0.2  # seconds. Holding an older position would pull a moving joint back.
NEAR = 0.05  # rad
_STILL = 0.01  # rad


@dataclass
class _Reading:
    time: float = -math.inf
    position: float = math.nan
    believed: bool = False
    breaks: int = 0
    ever_away: bool = False  # from zero


class Readings:
    """A driver that has just started reports zeros, wherever its joints are.

    So a message of nothing but zeros is believed only for a joint that was just seen near zero, or
    was just sent there.
    """

    def __init__(self) -> None:
        self._joints: dict[str, _Reading] = {}

    def measure(self, now: float, positions: Mapping[str, float]) -> None:
        """Take one message's positions."""
        blank = not any(at for at in positions.values() if math.isfinite(at))
        for name, at in positions.items():
            joint = self._joints.setdefault(name, _Reading())
            step, known = abs(at - joint.position), self.position(now, name) is not None
            joint.believed = math.isfinite(at) and (not blank or (known and step <= NEAR))
            joint.breaks += not (known or step <= _STILL)
            joint.time, joint.position = now, at
            joint.ever_away |= abs(at) > NEAR

    def position(self, now: float, name: str) -> float | None:
        """Return a fresh position that is believed, if there is one."""
        joint = self._joints.get(name)
        return joint.position if joint and joint.believed and now - joint.time <= FRESH else None

    def breaks(self, name: str) -> int:
        """Count the times that a joint turned up somewhere else, as after its driver's restart."""
        return self._joints[name].breaks

    def vouch(self, name: str, target: float, *, starting: bool = False) -> None:
        """Believe a reading of zero if the running policy agrees with it.

        A joint that is `starting` and has never been anywhere else is believed too: a simulated
        robot often begins at zero, and would never move.
        """
        joint = self._joints.get(name)
        if joint and joint.position == 0:
            joint.believed |= abs(target) <= NEAR or (starting and not joint.ever_away)
