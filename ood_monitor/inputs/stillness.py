"""Telling a frozen driver from a robot at rest: both repeat one sample, with fresh stamps.

A repeat counts only while the robot should move: while a velocity, in the sample or in the
commands, is materially not zero ("moving"), or after the commands have materially changed
("commanded"). Training turns either test off for a source that repeats like that by nature.
"""

import re
from collections.abc import Iterable, Sequence
from math import inf

import numpy as np

from ood_monitor.inputs.events import Step, Values
from ood_monitor.robot.layout import FreezeLimits, Layout
from ood_monitor.robot.transitions import Floats

_MATERIAL = 0.2  # of a velocity's usual top size, or of another signal's usual range
_LEAST_LIMIT = 1.0  # seconds
_LEAST_MESSAGES = 20
_MARGIN = 5.0  # a quantised sensor's longest repeat grows with the hours that it runs
_VELOCITY = re.compile(
    r"(?<![a-z])(vel(?!o)|velocit|twist|speed|gyro|(v[xyz]|w[xyz]|dq|linear|angular)(?![a-z_]))"
)


class Stillness:
    """Times one state source's repeats."""

    def __init__(self, layout: Layout, source: int) -> None:
        self.source = source
        self.sample: Values | None = None  # the one that is being repeated
        self.command: Values = ()  # in force when it first was
        self.moving = self.commanded = 0.0  # seconds for which each test has held
        self.frozen = False
        self.seen = -inf  # arrival of the last repeat
        first = sum(other.width for other in layout.sources[:source])
        self._columns = slice(first, first + layout.sources[source].width)
        self._period = 1 / layout.rate
        limits = layout.sources[source].freeze
        self._limits = limits.moving or inf, limits.commanded or inf
        self._usual = inf if limits.usual is None else max(2 * limits.usual, 1.5 * self._period)
        signals = list(zip(layout.velocities, layout.material, strict=True))
        self._own, self._commands = signals[self._columns], signals[len(layout.state_names) :]

    def watch(self, step: Step) -> bool:
        """Take in the next step, and say whether it is a repeat."""
        first = self._columns.start
        if self.sample is None and step.next_state[first] != step.state[first]:
            return False
        sample = step.next_state[self._columns]
        if sample != step.state[self._columns]:
            self.thaw()
            return False
        if sample != self.sample:
            self.sample, self.command, self.frozen = sample, step.action, False
            self.moving = self.commanded = 0.0
        self.seen = step.arrival
        moving = _moves(sample, self._own) or _moves(step.action, self._commands)
        commanded = self._commanded(step.action, moving)
        self.moving = self.moving + self._period if moving else 0.0
        self.commanded = self.commanded + self._period if commanded else 0.0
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
        return any(self.sample or ()) and max(self.moving, self.commanded) > self._usual

    def _commanded(self, action: Values, moving: bool) -> bool:
        changes = zip(action, self.command, self._commands, strict=True)
        return any(action) and any(
            abs(new - old) > size and (moving or not velocity)
            for new, old, (velocity, size) in changes
        )


def _moves(values: Values, signals: Sequence[tuple[bool, float]]) -> bool:
    pairs = zip(values, signals, strict=True)
    return any(velocity and abs(value) > size for value, (velocity, size) in pairs)


def is_velocity(path: str) -> bool:
    """Guess from a field or column's name whether it is zero at rest."""
    return bool(_VELOCITY.search(path.lower().replace("velocity", "vel.")))


def material_sizes(values: Floats, velocities: Sequence[bool]) -> tuple[float, ...]:
    """Give, for each column of (n, signals), the least speed or change that implies motion."""
    sizes = []
    for column, velocity in zip(values.T, velocities, strict=True):
        known = column[np.isfinite(column)]
        low, high = np.quantile(known, [0.01, 0.99]) if len(known) else (0.0, 0.0)
        size = max(abs(low), abs(high)) if velocity else high - low
        # A signal that never varied gives no scale, and so never implies motion.
        sizes.append(float(_MATERIAL * size) or 1e30)
    return tuple(sizes)


def learn_limits(layout: Layout, source: int, runs: Iterable[Iterable[Step]]) -> FreezeLimits:
    """Set a source's limits from its longest repeats in nominal runs."""
    longest = [0.0, 0.0]
    for run in runs:
        stillness = Stillness(layout, source)
        for step in run:
            stillness.watch(step)
            longest = [max(longest[0], stillness.moving), max(longest[1], stillness.commanded)]
    least = max(_LEAST_LIMIT, _LEAST_MESSAGES / layout.sources[source].rate)
    moving, commanded = (max(least, _MARGIN * x) if x <= least / 2 else None for x in longest)
    usual = max(longest) if moving or commanded else None
    return FreezeLimits(moving=moving, commanded=commanded, usual=usual)
