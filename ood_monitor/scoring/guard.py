"""Holds the raw signals to the hard limits of the robot's description."""

import math
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.errors import MonitorError
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.limits import Limit
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.finding import Explanation

_LISTED = 60  # names in a message


class _Bound(NamedTuple):
    """A range for one column of [s', a], or for its difference from another."""

    limit: Limit
    column: int
    low: float
    high: float
    command: int | None = None  # the column to subtract
    turn: float = 0.0  # a full turn, if the difference is one of angles that wrap


class Guard:
    """Counts, for each bound, the transitions in a row that have passed it. NaN passes none."""

    def __init__(self, limits: Sequence[Limit], layout: Layout) -> None:
        self._layout = layout
        self.bounds = [bound for limit in limits for bound in _bounds(limit, layout)]
        width = len(layout.state_names) + len(layout.action_names)
        self._columns = np.array([bound.column for bound in self.bounds], int)
        # A plain bound subtracts an extra column of zeros.
        self._commands = [width if each.command is None else each.command for each in self.bounds]
        self._low, self._high, self._turns, seconds = np.reshape(
            [(each.low, each.high, each.turn, each.limit.seconds) for each in self.bounds], (-1, 4)
        ).T
        self._allowed = np.floor(seconds * layout.rate + 1e-6)
        self.counts = np.zeros(len(self.bounds))

    def restart(self) -> None:
        """Begin an episode."""
        self.counts = np.zeros(len(self.bounds))

    def lose(self, transitions: int) -> None:
        """Take a bound that was passed to have stayed so while `transitions` were lost."""
        self.counts = self.counts + transitions * (self.counts > 0)

    def step(self, next_state: ArrayLike, action: ArrayLike) -> bool:
        """Do what `update` does for one transition, and at no cost if there are no limits."""
        if not self.bounds:
            return False
        raw = (np.asarray(part, float).reshape(1, -1) for part in (next_state, action))
        return bool(self.update(*raw)[0])

    def update(self, next_states: Floats, actions: Floats) -> Flags:
        """Take n transitions; say at which of them a bound has been passed for too long."""
        self._values = values = self._measure(next_states, actions)
        passed = (values < self._low) | (values > self._high)
        index = np.arange(1.0, len(values) + 1)[:, None]
        last_kept = np.maximum.accumulate(np.where(passed, -self.counts, index), axis=0)
        self._runs = index - last_kept
        self.counts = self._runs[-1].copy()
        self.broken: Flags = self._runs > self._allowed  # (n, bounds)
        return np.asarray(self.broken.any(axis=1))

    def onset(self, row: int) -> int:
        """Return how many transitions before that `row` of the last update the bound was passed."""
        return int(self._runs[row, self.broken[row].argmax()]) - 1

    def explain(self, row: int) -> Explanation:
        """Describe the limits that are broken at that `row` of the last update."""
        broken = np.flatnonzero(self.broken[row])
        bound, value = self.bounds[broken[0]], self._values[row, broken[0]]
        limit = bound.limit
        if bound.command is not None:
            side = "above" if value > 0 else "below"
            fact = (
                f"is {abs(value):.4g} {side} command `{limit.command}`; its limit is {bound.high:g}"
            )
        else:
            side, edge = ("above", bound.high) if value > bound.high else ("below", bound.low)
            fact = f"is {value:.6g}, {side} its limit of {edge:g}"
        role = "state" if bound.column < len(self._layout.state_names) else "command"
        detail = f"{role} `{limit.signal}`: {fact}."
        if limit.seconds:
            detail += f" It has been past it for more than the {limit.seconds:g} s allowed."
        signals = tuple(dict.fromkeys(self.bounds[at].limit.signal for at in broken))
        return Explanation(detail, "limit", signals)

    def _measure(self, next_states: Floats, actions: Floats) -> Floats:
        signals = np.concatenate((next_states, actions, np.zeros((len(actions), 1))), axis=1)
        with np.errstate(invalid="ignore"):
            values = signals[:, self._columns] - signals[:, self._commands]
            turns = np.round(values / np.where(self._turns, self._turns, math.inf))
            return np.asarray(values - np.nan_to_num(turns) * self._turns)


def check_limits(limits: Sequence[Limit], layout: Layout, runs: Sequence[Transitions]) -> list[str]:
    """Refuse limits on unknown signals; return a note on each that the nominal `runs` break."""
    guard = Guard(limits, layout)
    times = np.zeros(len(guard.bounds), int)
    for run in runs if limits else ():
        edges = [0, *(np.flatnonzero(run.starts[1:]) + 1), len(run)]
        for episode in (run[first:end] for first, end in pairwise(edges) if end > first):
            guard.restart()
            guard.update(episode.next_states, episode.actions)
            times += guard.broken[0] + (guard.broken[1:] & ~guard.broken[:-1]).sum(axis=0)
    return [
        f"The nominal recordings break the limit on `{bound.limit.signal}` {count:,} time(s), and "
        "each would be a stop. Widen it, or raise its `seconds`."
        for bound, count in zip(guard.bounds, times, strict=True)
        if count
    ]


def _bounds(limit: Limit, layout: Layout) -> Iterator[_Bound]:
    states = len(layout.state_names)
    column = _index(limit.signal, layout.state_names + layout.action_names, "signal")
    if limit.min is not None or limit.max is not None:
        low = -math.inf if limit.min is None else limit.min
        yield _Bound(limit, column, low, math.inf if limit.max is None else limit.max)
    if limit.command is not None and limit.within is not None:
        command = states + _index(limit.command, layout.action_names, "command")
        column = _index(limit.signal, layout.state_names, "state")
        encoding = layout.state_encoding
        turn = (360.0 if column in encoding.degrees else math.tau) * (column in encoding.angles)
        yield _Bound(limit, column, -limit.within, limit.within, command, turn)


def _index(name: str, names: Sequence[str], noun: str) -> int:
    if name in names:
        return names.index(name)
    likely = "".join(f" Did you mean `{near}`?" for near in get_close_matches(name, names, 1))
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    raise MonitorError(
        f"robot.yaml: `limits`: there is no {noun} `{name}`.{likely} "
        f"The {noun}s are: {', '.join(names[:_LISTED]) or 'none'}{more}."
    )
