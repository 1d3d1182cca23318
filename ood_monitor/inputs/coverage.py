"""Coverage: the share of time that is really scored. The monitor must never be blind for long.

Time in which a monitored robot moves unscored is a *debt*, and scored time pays it back. Whatever
keeps transitions from being scored, the debt grows: to a warning, and then to a stop.
"""

from collections.abc import Callable, Iterable
from math import inf

from ood_monitor.inputs.events import Step
from ood_monitor.inputs.gaps import Gaps

_LIMIT = 2.0  # seconds of debt that stop
_LEAST_STEPS = 40  # the limit spans at least this many, or a few losses would stop a slow robot
_REPAYMENT = 1.25  # debt paid by a scored second, so it grows while under 44% is scored
_NOTICED = 0.1  # share of the limit: above this debt, only time in motion adds to it
_MOVING = 1.0  # seconds for which the robot counts as moving after any sign of it
_FORGIVEN = 0.25  # debt that a second of rest takes off

_REASONS = {
    "gaps": "states are missing from {lead}, or come slower than in training",
    "mistimed": "the stamps of {lead} do not keep the pace of training",
    "unpaired": "{source} does not line up with {lead} in time",
    "uncommanded": "the commands on {source} do not line up with {lead} in time",
    "unheard": "no command has come on {source}",
    "episode": "`episode` keeps changing",
    "halted": "`no_transition` is true",
}
_NOT_TIMING = ("unheard", "episode", "halted")


class Coverage:
    """Tracks the debt. `lags` says which earlier transitions the detectors read; see `Gaps`."""

    def __init__(self, rate: float, lags: Iterable[int]) -> None:
        self.limit = max(_LIMIT, _LEAST_STEPS / rate)
        self.gaps = Gaps(lags)
        self.debt = 0.0
        self.time = -inf  # arrival of the last state
        self.paid = -inf  # up to when scored time has been counted
        self.moved = -inf  # when the robot last showed motion
        self.broken = 0  # transitions in a row that were not whole
        self.overdrawn = False  # the limit was reached, and the debt has not been cleared since
        self.stops = 0  # how often the limit was reached
        self.watched = self.scored = 0.0  # seconds, in all
        self.recent = self.recent_scored = 0.0  # the same, since the debt was last small
        self._period = 1 / rate

    @property
    def share(self) -> float:
        """The share of all monitored time that was scored."""
        return min(self.scored / self.watched, 1.0) if self.watched else 1.0

    @property
    def low(self) -> bool:
        """Whether the robot has been moving unscored for long enough to warn."""
        return self.debt > self.limit / 2

    @property
    def moving(self) -> bool:
        """Whether there was a sign of motion just now."""
        return self.time - self.moved < _MOVING

    def elapse(self, now: float, monitored: bool, shows_motion: Callable[[bool], bool]) -> None:
        """Add the time up to a new state. `shows_motion(afresh)` is called only while in debt."""
        seconds, self.time = now - self.time, now
        if seconds == inf:
            self.paid = now
            return
        if monitored:
            self.watched += seconds
        # Cap each gap: a long silence is judged by the timeouts, which the user may have raised.
        seconds, noticed = min(seconds, self.limit / 4), _NOTICED * self.limit
        if monitored and self.debt < noticed:
            self.debt += seconds
            self.recent = self.recent_scored = 0.0
            return
        if monitored and shows_motion(not self.recent):
            self.moved = now
        self.recent += seconds
        if monitored and self.moving:
            self.debt = min(self.debt + seconds, self.limit)
        else:
            self.debt = max(self.debt - _FORGIVEN * seconds, noticed * monitored)
            self.overdrawn = self.overdrawn and self.low

    def repay(self, step: Step) -> None:
        """Count a transition that will be scored."""
        gaps = self.gaps
        if step.lost:
            gaps.lose(step.lost)
        elif step.start:
            gaps.restart()
        self.broken = 0 if gaps.advance() else self.broken + 1
        seconds, self.paid = step.arrival - self.paid, step.arrival
        if step.start:
            seconds = self._period
        # The transitions just after a gap add no evidence, and still count as scored. They stop
        # counting when gaps are so dense that none has added evidence for a long time.
        if self.broken <= max(gaps.reach, self.limit / 2 / self._period):
            self.scored += seconds
            self.recent_scored += seconds
            self.debt = max(self.debt - (1 + _REPAYMENT) * min(seconds, self.limit / 4), 0.0)
            self.overdrawn = self.overdrawn and self.debt > 0

    def clear(self) -> None:
        """Forget the debt."""
        self.debt, self.overdrawn = 0.0, False


def explain(obstacle: str, lead: str, source: str) -> tuple[str, str]:
    """Say why transitions are not scored, and give that finding's kind."""
    reason = _REASONS.get(obstacle, _REASONS["gaps"]).format(lead=lead, source=source)
    return reason, "unknown" if obstacle in _NOT_TIMING else "timing"
