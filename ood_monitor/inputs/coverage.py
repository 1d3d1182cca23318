"""Coverage: the share of time that is really scored. The monitor must never be blind for long.

Time in which a monitored robot moves unscored is a *debt*, and scored time pays it back. Whatever
keeps transitions from being scored, the debt grows: to a warning, and then to a hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from operator import gt

import numpy as np

from ood_monitor.inputs.events import Step, Values
from ood_monitor.inputs.stream import Stream
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats

# For each encoded state in training: its standard deviation, and the change that shows motion.
Scales = tuple[Floats, Floats]

_SLOWEST = 0.25  # of `Layout.material`, so 5% of top speed: the least speed that is motion
_LIMIT = 2.0  # seconds of debt that hold the robot
_LEAST_STEPS = 40  # the limit spans at least this many, or a few losses would hold a slow robot
_REPAYMENT = 1.25  # debt paid by a scored second, so it grows while under 44% is scored
_NOTICED = 0.1  # share of the limit: above this debt, only time in motion adds to it
_FORGIVEN = 0.25  # debt that a second of rest takes off
_WINDOW = 1.0  # seconds of states in which motion is looked for
_FEW = 6  # states needed to estimate their noise

_OBSTACLES = {  # to scoring: what is said, and the finding's kind
    "gaps": ("states are missing from {lead}, or come slower than in training", "timing"),
    "mistimed": ("the stamps of {lead} do not keep the pace of training", "timing"),
    "unpaired": ("{source} does not line up with {lead} in time", "timing"),
    "uncommanded": ("the commands on {source} do not line up with {lead} in time", "timing"),
    "unheard": ("no command has come on {source}", "unknown"),
    "episode": ("`episode` keeps changing", "unknown"),
    "halted": ("`no_transition` is true", "unknown"),
}


def explain(obstacle: str, lead: str, source: str) -> tuple[str, str]:
    """Say why coverage is low, and give that finding's kind."""
    reason, kind = _OBSTACLES[obstacle]
    return (
        f"low coverage: the robot moves unscored, as {reason.format(lead=lead, source=source)}",
        kind,
    )


@dataclass
class CoverageState:
    """The debt, and what is needed to judge whether the robot moves."""

    debt: float = 0.0
    blind: str = ""  # the obstacle that brought the debt to its limit, until half is paid back
    time: float = -inf  # up to when time has been counted
    paid: float = -inf  # the same for scored time
    recent: list[Values] = field(default_factory=list)  # states, while in debt or not ready
    resting: bool = False  # they fill the window, and show no motion


class Coverage(CoverageState):
    """Tracks the debt."""

    def __init__(self, layout: Layout, scales: Scales | None) -> None:
        super().__init__()
        self.limit = max(_LIMIT, _LEAST_STEPS / layout.rate)
        self.interval = max(0.75 / layout.rate, 0.015)  # seconds between calls of `elapse`
        self.watched = self.scored = 0.0  # seconds, in all
        self._encode, self._step = layout.encode_states, 1 / layout.rate
        self._window = max(_FEW + 2, round(_WINDOW / max(self._step, self.interval)))
        sizes = dict(zip(layout.state_names, layout.material, strict=False))
        material = np.array([sizes.get(name, 0.5) for name in layout.state_features])
        spread, motion = scales or (2 * material, 0.2 * material)
        self._motion: Floats = motion
        speeds = {
            n for n, speed in zip(layout.state_names, layout.velocities, strict=False) if speed
        }
        # Ignore a velocity that held only noise and a bias in training, such as a base's roll.
        # The bridge's signals have no known meaning, and a size of zero.
        telling = (material > 0) & ((self._motion < spread) | (material > 3 * self._motion))
        telling &= [name in speeds for name in layout.state_features]
        self._fast = np.where(telling, _SLOWEST * material, np.inf)
        signals = zip(layout.velocities, layout.material, strict=False)
        self._asked = [(speed and _SLOWEST * size) or inf for speed, size in signals]

    @property
    def share(self) -> float:
        """The share of all monitored time that was scored."""
        return min(self.scored / self.watched, 1.0) if self.watched else 1.0

    @property
    def noticed(self) -> bool:
        """Whether the debt is more than the usual wait for a transition."""
        return self.debt >= _NOTICED * self.limit

    def is_low(self, obstacle: str) -> bool:
        """Say whether the debt is worth a warning, and note when it reaches its limit."""
        # If the robot or its policy only awaits the end of this hold, nothing else can end it.
        waits = self.resting and obstacle in ("unheard", "halted")
        if waits and self.blind not in ("", obstacle, "uncommanded"):
            self.debt = 0.0
        if self.debt >= self.limit:
            self.blind = self.blind or obstacle
        elif self.debt <= self.limit / 2:
            self.blind = ""
        return self.debt > self.limit / 2

    def moves(self, streams: Sequence[Stream], now: float) -> bool:
        """Say whether the last second's states show motion, or a fresh command asks for speed."""
        state: list[float] = []
        moving = False
        for stream in streams:
            if not (stream.is_command or stream.is_condition):
                state += stream.values or [0.0] * stream.layout.width
            elif now - stream.heard < stream.timeout and not stream.layout.trajectory:
                moving |= any(map(gt, map(abs, stream.values), self._asked[stream.first :]))
        self.recent = [*self.recent[1 - self._window :], state]
        if len(self.recent) >= _FEW:
            with np.errstate(all="ignore"):
                values = self._encode(np.array(self.recent, float))
                noise = np.median(abs(np.diff(values, axis=0)), axis=0)
                ordered, edge = np.sort(values, axis=0), max(1, len(values) // 10)
                far = ordered[-1 - edge] - ordered[edge] > np.maximum(self._motion, 5 * noise)
                fast = abs(ordered[len(values) // 2]) > np.maximum(self._fast, 3 * noise)
            moving |= bool((far | fast).any())
        self.resting = len(self.recent) == self._window and not moving
        return moving

    def elapse(self, now: float, monitored: bool, moving: bool) -> None:
        """Count the time up to a new state."""
        seconds, self.time = now - self.time if self.time > -inf else 0.0, now
        self.watched += seconds * monitored
        # Cap each gap: a long silence is judged by the timeouts, which the user may have raised.
        seconds = min(seconds, self.limit / 4)
        if monitored and (moving or self.blind or not self.noticed):
            self.debt = min(self.debt + seconds, self.limit)
        else:
            self.debt = max(self.debt - _FORGIVEN * seconds, _NOTICED * self.limit * monitored)

    def repay(self, step: Step) -> None:
        """Count a transition that will be scored."""
        seconds = self._step if step.start else step.arrival - self.paid
        self.paid, self.scored = step.arrival, self.scored + seconds
        self.debt = max(self.debt - (1 + _REPAYMENT) * min(seconds, self.limit / 4), 0.0)
        if self.recent and not self.debt:
            self.recent, self.resting = [], False
