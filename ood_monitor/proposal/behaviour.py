"""What a signal does: whether it wraps, only grows, follows a command, or is part of a rotation."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.proposal.names import common_start
from ood_monitor.robot.sizes import MAX_MAGNITUDE, MAX_SIGNALS
from ood_monitor.robot.transitions import Floats

_STRETCHES = 8  # of a run, whose medians show a drift
_COMPARED = 4000  # moments at which signals are compared
_LAGS = 0.01, 0.02, 0.04, 0.08, 0.16, 0.32  # seconds


class Trace(NamedTuple):
    """One signal in one run."""

    times: Floats
    values: Floats


class Signal:
    """One signal in several runs, by the run's number."""

    def __init__(self, traces: Mapping[int, Trace]) -> None:
        self.traces = {run: trace for run, trace in traces.items() if len(trace.times)}
        self.values = np.concatenate([np.empty(0), *(t.values for t in self.traces.values())])
        self.finite = self.values[np.abs(self.values) < MAX_MAGNITUDE]
        parts = (t.values[np.abs(t.values) < MAX_MAGNITUDE] for t in self.traces.values())
        self._runs = [part for part in parts if len(part) > 1]
        self._steps = np.concatenate([np.empty(0), *map(np.diff, self._runs)])

    @cached_property
    def rate(self) -> float:
        """Samples a second."""
        return rate_of([trace.times for trace in self.traces.values()])

    @cached_property
    def whole(self) -> bool:
        """Whether it takes only whole numbers."""
        return bool((self.finite == self.finite.round()).all())

    @cached_property
    def turn(self) -> float:
        """2 pi or 360 if it is an angle that wraps, seen by its jumps from end to end; else 0."""
        steps = np.abs(self._steps)
        for turn in (2 * math.pi, 360.0) if self.varies else ():
            spans = 0.9 * turn < np.ptp(self.finite) < 1.0005 * turn
            if spans and np.sum(steps > 0.75 * turn) > np.sum(steps > turn / 4) / 2:
                return turn
        return 0.0

    @cached_property
    def varies(self) -> bool:
        """Whether it ever changes."""
        return bool(len(self.finite) and np.ptp(self.finite))

    def only_grows(self) -> bool:
        """Tell a total, a clock or a counter, which may start over, from a measurement."""
        moves = self._steps[self._steps != 0]
        one_way = max(np.sum(moves > 0), np.sum(moves < 0)) >= 0.99 * len(moves)
        return len(moves) >= 5 and bool(one_way or (self.whole and np.mean(moves == 1) > 0.85))

    def drifts(self) -> bool:
        """Say whether it moves one way through every run, without repeating one start and end."""
        travels = []
        for run in (run for run in self._runs if len(run) >= 4 * _STRETCHES):
            levels = np.array([np.median(part) for part in np.array_split(run, _STRETCHES)])
            steps, travel = np.diff(levels), levels[-1] - levels[0]
            one_way = abs(travel) >= 0.95 * np.abs(steps).sum()
            if not (one_way and abs(travel) > max(run.std(), 2 * np.abs(steps).max())):
                return False
            travels.append(levels[[0, -1]])
        ends = np.reshape(travels, (-1, 2))
        repeated = len(ends) > 2 and ends.std(axis=0).max() < 0.15 * np.abs(np.diff(ends)).mean()
        return bool(travels and not repeated)

    def seldom_returns(self) -> bool:
        """Tell whether it crosses the middle of its range only a few times in a run."""
        crossings = (np.count_nonzero(np.diff(x > (x.min() + x.max()) / 2)) for x in self._runs)
        return bool(max(crossings, default=0) < 6)

    def differs_between_runs(self) -> bool:
        """Tell whether its level varies far more from run to run than within one."""
        if len(self._runs) < 2:
            return False
        within = np.sqrt(np.mean([run.var() for run in self._runs]))
        return bool(np.std([run.mean() for run in self._runs], ddof=1) > 3 * within)

    def is_flag(self) -> bool:
        """Tell whether it takes a few whole values, and keeps each for long."""
        few = self.whole and len(np.unique(self.finite)) <= 8
        return few and bool(np.count_nonzero(self._steps) <= 0.01 * len(self._steps))

    def at(self, run: int, times: Floats) -> Floats:
        """Give the value that was in force at each of `times`."""
        if not (trace := self.traces.get(run)):
            return np.full(len(times), np.nan)
        return trace.values.take(np.searchsorted(trace.times, times, "right") - 1, mode="clip")

    def copies(self, other: "Signal") -> bool:
        """Tell whether, as it moves, it has the very values of `other`, give or take a sample."""
        same = [np.empty(0)]
        for run in self.traces.keys() & other.traces.keys():
            (times, values), theirs = self.traces[run], other.traces[run]
            near = np.searchsorted(theirs.times, times)[:, None] + np.arange(-1, 2)
            equal = np.isclose(theirs.values.take(near, mode="clip"), values[:, None], 1e-6, 0)
            same.append(equal[1:][np.diff(values) != 0].sum(axis=1) > 0)
        return len(moved := np.concatenate(same)) > 9 and bool(moved.mean() > 0.98)


class Relations:
    """How each of some signals moves with each other one."""

    def __init__(self, signals: Sequence[Signal]) -> None:
        self._signals = [each for each in signals if each.varies][: 2 * MAX_SIGNALS]
        self._places = {id(each): place for place, each in enumerate(self._signals)}
        beat = max(signals, key=lambda each: len(each.values), default=Signal({}))
        stride = len(beat.values) // _COMPARED + 1
        self._times = {run: trace.times[::stride] for run, trace in beat.traces.items()}
        mean, spread, now = self._standardised(0)
        self._alike = now @ now.T
        self._later = np.max([now @ self._standardised(lag)[2].T for lag in _LAGS], axis=0)
        variance = spread**2 + spread.T**2
        distance = variance - 2 * self._alike * spread * spread.T + (mean - mean.T) ** 2
        self._close = distance < 0.25 * variance

    def _standardised(self, lag: float) -> tuple[Floats, Floats, Floats]:
        rows = np.zeros((len(self._signals), max(1, sum(map(len, self._times.values())))))
        for row, signal in zip(rows, self._signals, strict=True):
            values = np.concatenate([signal.at(run, t - lag) for run, t in self._times.items()])
            values = np.where(np.abs(values) < MAX_MAGNITUDE, values, np.median(signal.finite))
            row[:] = np.sin(values * 2 * math.pi / signal.turn) if signal.turn else values
        mean, spread = rows.mean(axis=1)[:, None], rows.std(axis=1)[:, None]
        return mean, spread, (rows - mean) / (spread + 1e-300) / math.sqrt(rows.shape[1])

    def _of(self, table: NDArray[Any], one: Signal, other: Signal) -> float:
        at = self._places.get(id(one)), self._places.get(id(other))
        return 0.0 if None in at or one is other else float(table[at])

    def close(self, one: Signal, other: Signal) -> bool:
        """Tell whether the two stay near each other."""
        return bool(self._of(self._close, one, other))

    def alike(self, one: Signal, other: Signal) -> float:
        """Give the size of their correlation."""
        return abs(self._of(self._alike, one, other))

    def lags(self, one: Signal, other: Signal) -> bool:
        """Tell whether `one` does, in any unit, what `other` did a moment before."""
        later, earlier = self._of(self._later, one, other), self._of(self._later, other, one)
        return later > max(0.95, earlier) and 1 - later < 0.7 * (1 - self.alike(one, other))


class Rotation(NamedTuple):
    """Four signals of unit norm."""

    wxyz: list[str]
    upright: bool
    tilt: float  # how much it varies, in radians


def rotations(signals: Mapping[str, Signal]) -> list[Rotation]:
    """Find the quaternions among neighbouring signals whose names differ in one part."""
    names = list(signals)
    found: list[Rotation] = []
    for first in range(len(names) - 3):
        four = names[first : first + 4]
        start, end = ("".join(common_start(n[::way] for n in four)) for way in (1, -1))
        axes = [name[len(start) : len(name) - len(end)].lower() for name in four]
        lettered = sorted(axes) == list("wxyz")
        fresh = not (found and set(four) & set(found[-1].wxyz))
        sizes = {len(signals[name].values) for name in four}
        if fresh and len(sizes) == 1 and (lettered or all(map(str.isdigit, axes))):
            alone = lettered or sum(name.startswith(start) for name in names) == 4
            squares = np.transpose([signals[name].values for name in four]) ** 2
            squares = squares[squares.sum(axis=1) > 0]  # a driver with no estimate sends zeros
            if _unit_norm(squares, alone):
                order = [axes.index(axis) for axis in "wxyz"] if lettered else _order(squares)
                found.append(_rotation([four[i] for i in order], signals))
    return found


def _unit_norm(squares: Floats, alone: bool) -> bool:
    """Test for unit norm. In a longer array, refuse a unit 3-vector beside a small number."""
    if len(squares) < 3 or not np.ptp(squares, axis=0).any():
        return False
    error = np.quantile(np.abs(squares.sum(axis=1) - 1), 0.98)
    least = np.quantile(squares, 0.98, axis=0).min()
    return bool(error < 0.02 and (alone or error < 0.1 * least))


def _order(squares: Floats) -> list[int]:
    """Put the scalar where the body comes out more upright."""
    return [3, 0, 1, 2] if squares[:, 0].mean() < squares[:, 2].mean() else [0, 1, 2, 3]


def _rotation(wxyz: list[str], signals: Mapping[str, Signal]) -> Rotation:
    w, x, y, z = (signals[name].values for name in wxyz)
    down = np.array([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
    return Rotation(wxyz, np.nanmean(down[2]) > 0.5, float(np.nanstd(down, axis=1).max()))


def rate_of(runs: Sequence[Floats]) -> float:
    """Return samples a second, unmoved by silences and bursts, or 0 if there is no telling."""
    steps = np.concatenate([np.empty(0), *map(np.diff, runs)])
    steps = steps[steps >= 0]
    if not steps.any():
        return 0.0
    spans = np.array_split(steps, max(min(len(steps), 3), len(steps) // 60))
    period = np.median([span.mean() for span in spans])
    return float(1 / (period or steps.mean()))
