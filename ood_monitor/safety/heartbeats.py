"""What monitors say to a gate, and which of them it must keep hearing."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

QUIET = 0.25  # seconds: more than two of the slowest heartbeats


class Level(IntEnum):
    """What the robot is told, mildest first."""

    GO = 0
    HOLD = 1  # our own software or input is not ready. It ends by itself.
    DEGRADED = 2  # a stop, which only a person's reset ends
    CRITICAL = 3  # a stop of a robot that is failing


class Heartbeat(NamedTuple):
    """The fields of a `MonitorStatus` that decide."""

    monitor: str
    state: str
    severity: str = ""
    shadow: bool = False
    idle: bool = False

    @property
    def level(self) -> Level:
        """What it asks for. An unknown state holds, and a stop of unknown severity is critical."""
        if self.state == "STOPPED":
            return Level.DEGRADED if self.severity == "degraded" else Level.CRITICAL
        return Level.GO if self.state in ("NOMINAL", "WARNING", "PAUSED") else Level.HOLD


@dataclass
class _Monitor:
    beat: Heartbeat
    first: float  # when it, or the monitor that it replaced, was first heard
    last: float


class Monitors:
    """The monitors that are not in shadow mode, each timed out by itself.

    A silent one counts until one that started after it fell silent takes its place. So a restart
    is accepted, but a second running monitor cannot hide that the first has died.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._monitors: dict[str, _Monitor] = {}

    @property
    def beats(self) -> list[Heartbeat]:
        """Each monitor's last word."""
        return [each.beat for each in self._monitors.values()]

    def hear(self, now: float, beat: Heartbeat) -> Heartbeat:
        """Take a heartbeat, and return the same monitor's previous one, or else itself."""
        if beat.shadow:
            self._monitors.pop(beat.monitor, None)  # if a person has switched it to shadow mode
            return beat
        heir = self._monitors.setdefault(beat.monitor, _Monitor(beat, now, now))
        previous, heir.beat, heir.last = heir.beat, beat, now
        # The latest death first, so that one newcomer can follow a whole series of restarts.
        for dead in sorted(self._monitors.values(), key=lambda each: -each.last):
            if dead.last < heir.first:
                if now - dead.last <= QUIET:  # it may only be late
                    break
                heir.first = self._monitors.pop(dead.beat.monitor).first
        return previous

    def demands(self, now: float) -> list[tuple[Level, str]]:
        """Return each level above GO that is asked for, with its reason."""
        found = [(beat.level, f"the monitor is {beat.state}") for beat in self.beats if beat.level]
        if any(now - each.last > self._timeout for each in self._monitors.values()):
            who = "the monitor" if len(self._monitors) == 1 else "one of several monitors"
            found.append((Level.HOLD, f"no heartbeat from {who} for {self._timeout:g} s"))
        return found
