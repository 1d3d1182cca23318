"""Telling a frozen driver from a robot at rest: both repeat one sample, with fresh stamps.

A repeat counts only while the robot should move: while a velocity, in the sample or in the
commands, is materially not zero ("moving"), or after the commands have materially changed
("commanded"). Training turns either test off for a source that repeats like that by nature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from ood_monitor.inputs.events import Step, Values
from ood_monitor.robot.layout import Layout


@dataclass
class StillnessState:
    """The repeat that is going on."""

    sample: list[float] | None = None  # the one that is being repeated
    command: Values = ()  # in force when it first was
    moving: float = 0.0  # seconds for which each test has held
    commanded: float = 0.0
    due: float = 0.0  # seconds since either first held
    frozen: bool = False
    seen: float = -inf  # arrival of the last repeat


class Stillness(StillnessState):
    """Times one state source's repeats."""

    def __init__(self, layout: Layout, source: int) -> None:
        super().__init__()
        self.source = source
        first = sum(other.width for other in layout.sources[:source])
        self.columns = slice(first, first + layout.sources[source].width)
        self._period = 1 / layout.rate
        limits = layout.sources[source].freeze
        self._limits = limits.moving or inf, limits.commanded or inf
        self._usual = inf if limits.usual is None else max(2 * limits.usual, 1.5 * self._period)
        signals = list(zip(layout.velocities, layout.material, strict=True))
        self._own, self._commands = signals[self.columns], signals[len(layout.state_names) :]

    def watch(self, step: Step) -> bool:
        """Take in the next step, and say whether it is a repeat."""
        first = self.columns.start
        if self.sample is None and step.next_state[first] != step.state[first]:
            return False
        sample = step.next_state[self.columns]
        if sample != step.state[self.columns]:
            self.thaw()
            return False
        if sample != self.sample:
            self.sample, self.command, self.frozen = list(sample), step.action, False
            self.moving = self.commanded = self.due = 0.0
        self.seen = step.arrival
        moving = _moves(sample, self._own) or _moves(step.action, self._commands)
        commanded = self._commanded(step.action, moving)
        self.moving = self.moving + self._period if moving else 0.0
        self.commanded = self.commanded + self._period if commanded else 0.0
        self.due += self._period * bool(moving or commanded or self.due)
        # A frozen source stays frozen when the robot stops, unless it reads all zeros, as at rest.
        self.frozen = (self.frozen and any(sample)) or (
            self.moving > self._limits[0] or self.commanded > self._limits[1]
        )
        return True

    def thaw(self) -> None:
        """Forget the repeat."""
        self.sample, self.frozen = None, False

    @property
    def suspect(self) -> bool:
        """Whether the repeat, though within its limits, is longer than nominal ones ever were."""
        return any(self.sample or ()) and self.due > self._usual

    def _commanded(self, action: Values, moving: bool) -> bool:
        changes = zip(action, self.command, self._commands, strict=True)
        return any(action) and any(
            abs(new - old) > size and (moving or not velocity)
            for new, old, (velocity, size) in changes
        )


def _moves(values: Values, signals: Sequence[tuple[bool, float]]) -> bool:
    pairs = zip(values, signals, strict=True)
    return any(velocity and abs(value) > size for value, (velocity, size) in pairs)
