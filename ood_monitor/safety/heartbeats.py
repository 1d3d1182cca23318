"""The monitors that a gate has heard, each timed out by itself."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass
class _Monitor:
    first: float  # when it, or the monitor that it replaced, was first heard
    last: float
    shadow: bool = False
    stop: bool = False  # whether its last heartbeat said stop
    slow: bool = False  # or asked for less speed


class Heartbeats:
    """A silent monitor counts as missing until one that started after it fell silent replaces it.

    So a restart is accepted, but a second running monitor cannot hide that the first has died.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._monitors: dict[Hashable, _Monitor] = {}

    @property
    def any_heard(self) -> bool:
        """Whether a monitor has ever been heard."""
        return bool(self._monitors)

    def hear(self, now: float, name: Hashable, *, stop: bool, slow: bool, shadow: bool) -> None:
        """Take one heartbeat."""
        monitor = self._monitors.setdefault(name, _Monitor(now, now))
        monitor.last, monitor.stop, monitor.slow, monitor.shadow = now, stop, slow, shadow

    def overruled(self, name: Hashable) -> bool:
        """Say whether any monitor that ran at the same time as this one last said stop."""
        return any(each.stop for each in self._beside(name))

    def slowed(self, name: Hashable) -> bool:
        """Say whether any monitor that ran at the same time as this one last asked to slow down."""
        return any(each.slow for each in self._beside(name))

    def missing(self, now: float) -> str:
        """Return a phrase that says who is silent, or an empty one if nobody is."""
        monitors = self._monitors
        silent = [name for name, each in monitors.items() if now - each.last > self._timeout]
        if not silent:
            return ""
        live = [each for name, each in monitors.items() if name not in silent]
        if not live:
            return f"no heartbeat from the monitor for {self._timeout:g} s"
        # The latest death first, so that one newcomer can follow a whole series of restarts.
        for name in sorted(silent, key=lambda name: -monitors[name].last):
            dead = monitors[name]
            heirs = [each for each in live if each.first > dead.last]
            if dead.shadow:  # a shadow monitor never stops the robot, so it needs no successor
                del monitors[name]
            elif heirs:
                min(heirs, key=lambda each: each.first).first = monitors.pop(name).first
        if len(monitors) == len(live):
            return ""
        return (
            f"no heartbeat from one of several monitors for {self._timeout:g} s. "
            "Start it again, or restart the gate to go on without it"
        )

    def _beside(self, name: Hashable) -> list[_Monitor]:
        first = self._monitors[name].first
        return [each for each in self._monitors.values() if each.last >= first]
