"""The single faults that a diagnosis tries, each as a change to the motion models' taps."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.detectors.motion import Taps

Indices = NDArray[np.intp]
_DELAYS = (1, 2, 3, 5, 8)
_SLIGHT_SHIFT = 0.15  # of the signal's standard deviation
_OTHERS = ", as do the other commands"


class Fault(NamedTuple):
    """Taking `size` times `direction` off the taps undoes the fault."""

    column: int  # the signal to name
    direction: Floats  # (rows, taps)
    words: Callable[[float], str]  # for a size
    prior: float = 1.0  # below 1 for a fault that imitates others
    slight: float = 0.03  # a size so small that it more likely soaks up the models' own error
    sizes: tuple[float, float] = (-np.inf, np.inf)  # outside these, the words would be untrue

    def weight(self, size: float) -> float:
        """Return how far, from 0 to 1, a fit of this size is to be believed."""
        possible = self.sizes[0] <= size <= self.sizes[1]
        return possible * self.prior * abs(size) / (abs(size) + self.slight)


class Faults:
    """Proposes faults for some rows of an episode."""

    def __init__(self, taps: Taps, scale: Floats, shape: Shape) -> None:
        self._taps, self._scale, self._shape = taps, scale, shape
        commands = shape.states + shape.actions
        is_next = taps.columns >= commands
        self.signals = np.where(is_next, taps.columns - commands, taps.columns)  # of each tap
        self._ages = np.where(is_next, 0, taps.lags + 1)  # rows before s' that it was measured

    def strength(self, taps: Floats, column: int) -> Floats:
        """Return the direction in which a command grows: from 0, or from an even mix of choices."""
        own = self.signals == column
        neutral = len(np.unique(self._taps.lags[own])) / own.sum() if self._shape.discrete else 0.0
        return np.asarray((taps - neutral) * own)

    def actuators(self, rows: Floats, taps: Floats, chosen: Indices) -> Iterator[Fault]:
        """Yield each command's gain and offset, then a gain and delays of all together."""
        shape, taps = self._shape, taps[chosen]
        columns = range(shape.states, shape.states + shape.actions)
        strengths = [self.strength(taps, column) for column in columns]
        for column, strength in zip(columns, strengths, strict=True):
            yield Fault(column, -strength, _gain)
            if not shape.discrete:
                shift = np.broadcast_to((self.signals == column) * self._scale, taps.shape)
                yield Fault(column, shift, partial(_offset, shift.max()), 0.7, _SLIGHT_SHIFT)
        if not strengths:
            return
        first = columns[int(np.argmax([np.abs(each / self._scale).sum() for each in strengths]))]
        others = _OTHERS if shape.actions > 1 else ""
        if others:
            yield Fault(first, -np.sum(strengths, axis=0), partial(_gain, others=others), 0.9)
        for delay in _DELAYS:
            late = rows.copy()
            late[:, columns] = rows[np.maximum(np.arange(len(rows)) - delay, 0)][:, columns]
            words = partial(_delay, delay / shape.rate, others)
            direction = taps - self._taps.read_episode(late)[chosen]
            yield Fault(first, direction, words, 0.9, 0.3, (0.0, 2.0))

    def bias(self, column: int, since: int, chosen: Indices) -> Fault:
        """Return a constant error in one state, from the s' of row `since` on."""
        shift = (self.signals == column) * self._scale
        scale = shift[self._ages == 0].max()
        direction = (shift > 0) * scale * (chosen[:, None] - self._ages >= since)
        return Fault(column, direction, partial(_bias, scale), 1.0, _SLIGHT_SHIFT)


def _gain(change: float, others: str = "") -> str:
    if change < -0.9:
        return f"has next to no effect{others}"
    side = "weaker" if change < 0 else "stronger"
    return f"acts about {abs(change):.0%} {side} than in training{others}"


def _offset(scale: float, size: float) -> str:
    side = "lower" if size > 0 else "higher"
    return f"acts as if it were {abs(size * scale):.2g} {side}, as under a changed load"


def _delay(seconds: float, others: str, size: float) -> str:
    return f"takes effect about {1000 * seconds * abs(size):.0f} ms later than in training{others}"


def _bias(scale: float, size: float) -> str:
    return f"reads about {abs(size * scale):.2g} too {'high' if size > 0 else 'low'}"
