"""Where to hold position-controlled joints, and how to let them go without a jump."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_FRESH = 0.2  # seconds. Holding an older position would pull a moving joint back.


class _Blend(NamedTuple):
    began: float
    start: float  # where the joint was
    offset: float  # `start`, less the first target


class Joints:
    """Each joint by its name, so that an arm and its gripper can be measured and moved apart.

    After a hold, the distance from a joint to its first target is added to its targets, and fades
    over `ramp_time`. A path that starts where the robot stands therefore passes unchanged.
    """

    def __init__(self, ramp_time: float) -> None:
        self._ramp_time = ramp_time
        self._measured: dict[str, tuple[float, float]] = {}  # when, and where
        self._held: dict[str, float] = {}
        self._sent: dict[str, float] = {}
        self._blends: dict[str, _Blend] = {}

    def measure(self, now: float, positions: Iterable[tuple[str, float]]) -> None:
        """Take the positions of some joints."""
        self._measured.update({name: (now, at) for name, at in positions if math.isfinite(at)})

    def unmeasured(self, names: Iterable[str]) -> list[str]:
        """Return the joints that cannot be held, because their position is unknown."""
        return [name for name in names if name not in self._measured]

    def hold(self, now: float, names: Iterable[str], *, afresh: bool = False) -> dict[str, float]:
        """Return where to hold those joints that are measured.

        The positions are taken once, or again if `afresh`: a target that followed the measurement
        would let the arm sink under its own weight.
        """
        self._blends.clear()
        known = [name for name in names if name in self._measured]
        for name in known:
            if afresh or name not in self._held:
                self._held[name] = self._sent[name] = self._position(now, name)
        return {name: self._held[name] for name in known}

    def steer(self, now: float, targets: Mapping[str, float]) -> dict[str, float]:
        """Return what to send for targets that apply at once."""
        sent = self.plan(now, targets, 0.0)
        self._sent.update(sent)
        return sent

    def release(self, names: Iterable[str]) -> None:
        """Forget where these joints were told to be: they are moving by other means."""
        for name in names:
            self._held.pop(name, None)
            self._sent.pop(name, None)

    def remaining(self, now: float, names: Iterable[str]) -> float:
        """Return the seconds until these joints get their targets unchanged."""
        ends = (self._blends[n].began + self._ramp_time for n in names if n in self._blends)
        return max(0.0, max(ends, default=now) - now)

    def progress(self, now: float, names: Iterable[str]) -> float:
        """Return how far these joints are through their blend, from 0 to 1."""
        left = self.remaining(now, names)
        return 1 - left / self._ramp_time if left else 1.0

    def drift(self, now: float, name: str) -> float:
        """Return the velocity that the blend adds to a joint."""
        return -self._blends[name].offset / self._ramp_time if self.remaining(now, [name]) else 0.0

    def plan(self, now: float, targets: Mapping[str, float], ahead: float) -> dict[str, float]:
        """Return what to send for targets that are `ahead` seconds along a trajectory."""
        sent = dict(targets)
        for name, target in targets.items():
            if name not in self._blends:
                start = self._position(now, name)
                self._blends[name] = _Blend(now, start, start - target)
                self._held.pop(name, None)
            if left := self.remaining(now + ahead, [name]):
                _, start, offset = self._blends[name]
                # Stay between the start and the target, and so within the joint's limits.
                low, high = sorted((start, target))
                sent[name] = min(max(target + offset * left / self._ramp_time, low), high)
        return sent

    def _position(self, now: float, name: str) -> float:
        when, measured = self._measured[name]
        return measured if now - when <= _FRESH else self._sent.get(name, measured)
