"""The hard limits of a robot's description. They hold whatever the model has learnt."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.events import Problem, Values
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.limits import Limit
from ood_monitor.robot.transitions import Transitions

_LISTED = 60  # names in a message


@dataclass(slots=True)
class Bound:
    """A range for one column of [state, action], or for its difference from a command."""

    limit: Limit
    column: int
    low: float
    high: float
    measured: bool  # a sensor gives it, so one sample may be a glitch
    command: int | None = None  # the action to subtract
    turn: float = 0.0  # a full turn, if the difference is one of angles that wrap
    since: float | None = None  # when it was passed, if it still is
    broken: str = ""  # how, if for too long

    def gap(self, state: Values, action: Values) -> float:
        """Return the state less its command."""
        gap = state[self.column] - action[self.command or 0]
        return math.remainder(gap, self.turn) if self.turn and math.isfinite(gap) else gap

    def passed(self, value: float) -> bool:
        """Say whether `value` is out of range. NaN is not: it means "not set"."""
        return value < self.low or value > self.high

    def describe(self, value: float) -> str:
        """Say how `value` passes this bound."""
        name = f"{'state' if self.measured else 'command'} `{self.limit.signal}`"
        if self.command is not None:
            side = "above" if value > 0 else "below"
            apart = f"{abs(value):.4g} {side} command `{self.limit.command}`"
            return f"{name}: is {apart}; its limit is {self.high:g}."
        side, edge = ("above", self.high) if value > self.high else ("below", self.low)
        return f"{name}: is {value:.6g}, {side} its limit of {edge:g}."

    def watch(self, value: float, now: float) -> Problem | None:
        """Take the next value. Return a problem at the moment that the bound breaks."""
        if not self.passed(value):
            self.since, self.broken = None, ""
            return None
        if self.since is None:
            self.since = now
            if self.measured:
                return None
        seconds = self.limit.seconds
        if self.broken or now - self.since < seconds - 1e-6:
            return None
        self.broken = self.describe(value)
        self.broken += f" It has been past it for the {seconds:g} s allowed." * (seconds > 0)
        return Problem("limit", self.broken, now, self.since, None, "limit", (self.limit.signal,))


class Limits:
    """Watches every bound. A measured value must pass one in two samples in a row."""

    def __init__(self, limits: Sequence[Limit], layout: Layout) -> None:
        self.bounds = [bound for limit in limits for bound in _bounds(limit, layout)]
        self._ranges = [bound for bound in self.bounds if bound.command is None]
        self._gaps = [bound for bound in self.bounds if bound.command is not None]
        self._states = len(layout.state_names)

    def sample(self, first: int, values: Values, now: float) -> Problem | None:
        """Take one sample of the columns of [state, action] from `first` on."""
        found, end = None, first + len(values)
        for bound in self._ranges:
            if first <= bound.column < end:
                problem = bound.watch(values[bound.column - first], now)
                found = found or problem
        return found

    def tracking(self, state: Values, action: Values, now: float) -> Problem | None:
        """Take a state, and the command that led to it."""
        found = None
        for bound in self._gaps:
            problem = bound.watch(bound.gap(state, action), now)
            found = found or problem
        return found

    def transition(self, next_state: Values, action: Values, now: float) -> Problem | None:
        """Take a transition whose samples were not given one by one."""
        ranges = self.sample(0, [*next_state, *action], now)
        gaps = self.tracking(next_state, action, now)
        return ranges or gaps

    def scan(self, run: Transitions) -> list[tuple[int, Problem]]:
        """Take transitions. Return each breach, and its row."""
        breaches = []
        for row in range(len(run) if self.bounds else 0):
            state, action = run.next_states[row].tolist(), run.actions[row].tolist()
            if problem := self.transition(state, action, float(run.times[row])):
                breaches.append((row, problem))
        return breaches

    def restart(self) -> None:
        """Forget what was passed."""
        for bound in self.bounds:
            bound.since, bound.broken = None, ""

    @property
    def breach(self) -> str:
        """How a state is still out of its range; nothing if none is."""
        return next((each.broken for each in self._ranges if each.measured and each.broken), "")

    def snapshot(self) -> list[float | None]:
        """Return since when each bound has been passed."""
        return [bound.since for bound in self.bounds]

    def restore(self, passed: Sequence[float | None]) -> None:
        """Go on from a snapshot."""
        for bound, since in zip(self.bounds, passed, strict=True):
            bound.since = since


def command_ranges(limits: Sequence[Limit], layout: Layout) -> dict[str, tuple[float, float]]:
    """Return, by name, the range that each limited command may not leave even for a moment."""
    ranges: dict[str, tuple[float, float]] = {}
    for bound in Limits(limits, layout).bounds:
        if not (bound.measured or bound.limit.seconds):
            low, high = ranges.get(bound.limit.signal, (-np.inf, np.inf))
            ranges[bound.limit.signal] = max(low, bound.low), min(high, bound.high)
    return ranges


def check_limits(limits: Sequence[Limit], layout: Layout, runs: Sequence[Transitions]) -> list[str]:
    """Refuse limits on unknown signals; return a note on each that the healthy `runs` break."""
    counts: Counter[str] = Counter()
    for limit in limits:
        for run in runs:
            counts[limit.signal] += len(Limits([limit], layout).scan(run))
    Limits(limits, layout)  # there may be no runs
    return [
        f"The nominal recordings break the limit on `{signal}` {count:,} time(s), and "
        "each would be a stop. Widen it, or raise its `seconds`."
        for signal, count in (+counts).items()
    ]


def _bounds(limit: Limit, layout: Layout) -> Iterator[Bound]:
    column = _index(limit.signal, layout.state_names + layout.action_names, "signal")
    if limit.min is not None or limit.max is not None:
        low = -math.inf if limit.min is None else limit.min
        high = math.inf if limit.max is None else limit.max
        yield Bound(limit, column, low, high, measured=column < len(layout.state_names))
    if limit.command is not None and limit.within is not None:
        command = _index(limit.command, layout.action_names, "command")
        column = _index(limit.signal, layout.state_names, "state")
        encoding = layout.state_encoding
        turn = (360.0 if column in encoding.degrees else math.tau) * (column in encoding.angles)
        yield Bound(limit, column, -limit.within, limit.within, True, command, turn)


def _index(name: str, names: Sequence[str], noun: str) -> int:
    if name in names:
        return names.index(name)
    likely = "".join(f" Did you mean `{near}`?" for near in get_close_matches(name, names, 1))
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    raise MonitorError(
        f"robot.yaml: `limits`: there is no {noun} `{name}`.{likely} "
        f"The {noun}s are: {', '.join(names[:_LISTED]) or 'none'}{more}."
    )
