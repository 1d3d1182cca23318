"""Faults that can be edited into a healthy recording.

An edit has no feedback: the recorded controller never reacts to it. So an actuator's fault is
written into its command. The robot moves as it did, and seems to have been told something else.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats, Transitions

Role = Literal["state", "command"]
Unit = Literal["signal", "share", "seconds", "none"]

_SPREADS = tuple(2.0**power for power in range(-8, 3))  # of the signal's standard deviation
_LOSSES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_DELAYS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)  # seconds
_MOST_ROWS = 20_000  # from which a signal is measured
_FOLLOWS, _FOLLOWS_BY_NAME = 0.9, 0.2  # least correlations of a servo's target and position


class Signal(NamedTuple):
    """A column of the states or of the commands."""

    name: str
    role: Role
    column: int
    spread: float  # its standard deviation in the healthy recordings
    follower: int | None = None  # the state that a servo drives toward this command


Edit = Callable[[Transitions, Signal, float, float], Floats]  # the last two: size, and rate


class Kind(NamedTuple):
    """One way in which a signal goes wrong."""

    name: str  # as a finding's `kind`
    role: Role
    title: str
    unit: Unit
    sizes: tuple[float, ...]  # rising; for the unit "signal", in standard deviations
    edit: Edit  # gives the signal's new values
    needs_motion: bool = False  # it changes nothing in a signal that rests


@dataclass(frozen=True)
class Fault:
    """A kind of fault on one signal."""

    kind: Kind
    signal: Signal

    def amount(self, size: float, rate: float) -> float:
        """Return one of the kind's sizes in its unit. A delay is whole steps."""
        if self.kind.unit == "seconds":
            return max(round(size * rate), 1) / rate
        return size * self.signal.spread if self.kind.unit == "signal" else size

    def amounts(self, rate: float) -> list[float]:
        """Return the amounts to try, rising."""
        return sorted({self.amount(size, rate) for size in self.kind.sizes})

    def inject(self, run: Transitions, amount: float, rate: float) -> Transitions:
        """Return a copy of `run` that has the fault from its first transition on."""
        values, column = self.kind.edit(run, self.signal, amount, rate), self.signal.column
        if self.signal.role == "command":
            actions = run.actions.copy()
            actions[:, column] = values
            return replace(run, actions=actions)
        states, next_states = run.states.copy(), run.next_states.copy()
        change = values - _series(run, self.signal)
        states[1:, column] += change[:-1]
        next_states[:, column] = values
        return replace(run, states=states, next_states=next_states)

    def motion(self, run: Transitions) -> float:
        """Return how much the signal varies in `run`."""
        return float(np.nan_to_num(_series(run, self.signal)).std())


def _series(run: Transitions, signal: Signal) -> Floats:
    return (run.next_states if signal.role == "state" else run.actions)[:, signal.column]


def _offset(run: Transitions, signal: Signal, amount: float, _rate: float) -> Floats:
    return _series(run, signal) + amount


def _noise(run: Transitions, signal: Signal, amount: float, _rate: float) -> Floats:
    return _series(run, signal) + np.random.default_rng(signal.column).normal(0, amount, len(run))


def _stuck(run: Transitions, signal: Signal, _amount: float, _rate: float) -> Floats:
    return np.full(len(run), run.states[0, signal.column])


def _weak(run: Transitions, signal: Signal, loss: float, _rate: float) -> Floats:
    """Scale up the effort: for a servo, that is the distance from its position to its target."""
    rest = 0.0 if signal.follower is None else run.states[:, signal.follower]
    return rest + (_series(run, signal) - rest) / (1 - loss)


def _late(run: Transitions, signal: Signal, seconds: float, rate: float) -> Floats:
    """Move the commands earlier, within each episode, so that the robot's answer comes late."""
    last = np.append(np.flatnonzero(run.starts[1:]), len(run) - 1)
    rows = np.arange(len(run))
    sources = np.minimum(rows + round(seconds * rate), last[np.searchsorted(last, rows)])
    return np.asarray(_series(run, signal)[sources])


BIAS = Kind("bias", "state", "Offset", "signal", _SPREADS, _offset)
NOISE = Kind("noise", "state", "Noise", "signal", _SPREADS, _noise)
STUCK = Kind("stuck", "state", "Frozen", "none", (1.0,), _stuck, needs_motion=True)
WEAK = Kind("weak", "command", "Weaker by", "share", _LOSSES, _weak, needs_motion=True)
DELAY = Kind("delay", "command", "Late by", "seconds", _DELAYS, _late, needs_motion=True)
LOAD = Kind("load", "command", "Extra load", "signal", _SPREADS, _offset)
JITTER = Kind("noise", "command", "Jitter", "signal", _SPREADS, _noise)
KINDS = (BIAS, NOISE, STUCK, WEAK, DELAY, LOAD, JITTER)


def list_signals(healthy: Transitions, layout: Layout) -> list[Signal]:
    """Measure every state, then every command. A constant one has no spread."""
    every = 1 + len(healthy) // _MOST_ROWS
    states, actions = (np.nan_to_num(x[::every]) for x in (healthy.next_states, healthy.actions))
    signals = [
        Signal(name, "state", column, _spread(states[:, column]))
        for column, name in enumerate(layout.state_names)
    ]
    for column, (name, values) in enumerate(zip(layout.action_names, actions.T, strict=True)):
        follower = _follower(name, values, states, layout.state_names)
        signals.append(Signal(name, "command", column, _spread(values), follower))
    return signals


def faults_of(signal: Signal, layout: Layout) -> Iterator[Fault]:
    """Yield the faults that `signal` can have. A choice among actions can only be late."""
    chosen = layout.discrete and signal.role == "command"
    for kind in KINDS:
        if signal.spread and kind.role == signal.role and (kind is DELAY or not chosen):
            yield Fault(kind, signal)


def _spread(values: Floats) -> float:
    return float(values.std()) if np.ptp(values) else 0.0


def _follower(name: str, command: Floats, states: Floats, names: Sequence[str]) -> int | None:
    """Find the state that stays near a command and moves with it, as a servo's position does.

    A soft servo follows loosely, and other joints move in step with it, so the names come first.
    """
    distances = ((states - command[:, None]) ** 2).mean(axis=0)
    covariances = (command - command.mean()) @ states / len(command)
    shared = np.array([len(_words(name) & _words(other)) for other in names])
    least = np.where(shared > 0, _FOLLOWS_BY_NAME, _FOLLOWS) * command.std() * states.std(axis=0)
    near = np.flatnonzero((covariances > least) & (distances < (command**2).mean())).tolist()
    return min(near, key=lambda state: (-shared[state], distances[state]), default=None)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\d+", name.lower()))
