"""What a detector is: rows of [s, a, s'] in, a few strangeness channels out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.fused.program import Program
from ood_monitor.scoring.fused.values import Inputs, Value

_LOOK_BACK = 2.0  # seconds
_LONGEST_WINDOW = 2000  # transitions
_BATCH = 1024  # rows at once: bounds memory and stays in the cache


class Shape(NamedTuple):
    """The columns of a row: `states` of s, `actions` of a, then `states` of s'."""

    states: int
    actions: int
    discrete: bool
    rate: float  # transitions a second

    @property
    def width(self) -> int:
        """The number of columns."""
        return 2 * self.states + self.actions

    def split(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Return views of s, a and s'."""
        end = self.states + self.actions
        return rows[:, : self.states], rows[:, self.states : end], rows[:, end:]


class Channel(NamedTuple):
    """One statistic of a detector. Higher is stranger; calibration supplies the scale."""

    name: str
    share: float  # weight in the combined score; 0 for a column that only calibrates another
    span: int = 1  # transitions that it averages over
    resolution: float = 0.0  # the least rise that may make a value e times rarer
    pooled: tuple[int, ...] = ()  # the detector's columns to calibrate it on, if not itself
    needs: float = 0.0  # seconds of calibration; with less it can mark `ood`, but is no evidence


class Blame(NamedTuple):
    """A signal that a detector blames, with a value for each row that it was shown."""

    column: int  # of a row: in s for a state, in a for a command
    text: str
    measured: Floats
    expected: Floats
    spread: Floats


class Detector(Protocol):
    """Scores transitions. Deterministic, and the same however the rows are batched."""

    channels: tuple[Channel, ...]  # the first is the detector's own published score
    lags: tuple[int, ...]  # the earlier rows that it reads one by one, as opposed to in a window

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:
        """Return (n, channels) for n finite rows that continue the rows scored before.

        A row whose entry in the (n, 1) `weights` is 0 is partly made up, for lost messages. In a
        window, its errors and its roughness must count as the usual ones.
        """

    def forget(self) -> None:
        """Drop the history: the next row starts an episode."""


class FusedDetector(ABC):
    """A `Detector` that a model can hold. The monitor runs them all as one program."""

    channels: tuple[Channel, ...]
    lags: tuple[int, ...]
    shape: Shape

    @abstractmethod
    def describe(self, inputs: Inputs) -> Value:
        """Return the channels of one transition."""

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:
        """Run this detector alone."""
        return self._alone.run(rows, weights)

    def forget(self) -> None:
        """Drop the history of `score`."""
        self._alone.restart()

    @cached_property
    def _alone(self) -> Program:
        return Program(lambda inputs: [self.describe(inputs)], self.shape.width)

    @abstractmethod
    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame signals, most first, for one episode's `rows[onset:]`. Changes no history."""


def shape_of(layout: Layout) -> Shape:
    """Return the columns that the detectors see."""
    states, actions = len(layout.state_features), len(layout.action_features)
    return Shape(states, actions, layout.discrete, layout.rate)


def longest_window(rate: float) -> int:
    """Return the most transitions that any score may depend on."""
    return max(1, min(int(_LOOK_BACK * rate), _LONGEST_WINDOW))


def batches(starts: Flags) -> Iterator[slice]:
    """Cut rows into batches that cross no episode start."""
    edges = sorted({*np.flatnonzero(starts).tolist(), *range(0, len(starts), _BATCH), len(starts)})
    return (slice(first, last) for first, last in pairwise(edges))


def score_episodes(detector: Detector, rows: Floats, starts: Flags) -> Floats:
    """Score `rows` from an empty history, forgetting it again at each of `starts`."""
    scores = np.empty((len(rows), len(detector.channels)))
    for batch in batches(starts):
        if batch.start == 0 or starts[batch.start]:
            detector.forget()
        scores[batch] = detector.score(rows[batch])
    return scores
