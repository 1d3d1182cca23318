"""The latest rows of an episode, which detectors read beside the rows that they score."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.rows import Shape

_SECONDS, _LEAST, _MOST = 2.0, 8, 2000  # how far a detector may look back, in seconds and rows
_BATCH = 1024  # rows at once: bounds memory and stays in the cache
ROUNDING = 1e-3  # of a step: stamps in seconds since 1970 are no finer
BRIEF = 0.3  # seconds: a shorter episode is brief, and a shorter loss is filled in


class Batch(NamedTuple):
    """Rows of one episode. Before the episode began, the robot is taken to have stood still."""

    table: Floats  # `depth` earlier rows, then the rows to score
    depth: int
    age: int  # of the earlier rows, how many belong to the episode
    restarted: bool = False  # the episode before this one was brief
    stretch: Floats | float = 0.0  # (n, 1): the share by which each step's duration is off
    after_loss: bool = False  # the row before the first is made up

    @property
    def rows(self) -> Floats:
        """The rows to score."""
        return self.table[self.depth :]

    def earlier(self, lag: int) -> Floats:
        """Return the row `lag` before each."""
        return self.table[self.depth - lag : len(self.table) - lag]


def look_back(rate: float) -> int:
    """Return the most rows that a detector may look back."""
    return min(max(int(_SECONDS * rate), _LEAST), _MOST)


class History:
    """Holds the rows that have been scored."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self.depth = shape, look_back(shape.rate)
        self._kept = 2 * self.depth  # so that the latest `depth` rows can be scored again
        self._table = np.zeros((2 * self._kept + min(_BATCH, 2**18 // shape.width), shape.width))
        self._room = len(self._table) - 2 * self._kept  # the most rows in a batch
        self._end, self.age, self.restarted, self.lost = self._kept, 0, False, 0

    def new_episode(self) -> None:
        """Let the next row begin an episode."""
        if self.age:
            self.restarted = self.age < BRIEF * self._shape.rate
        self.age = self.lost = 0

    def lose(self, count: int) -> None:
        """Note that `count` rows before the next one were lost."""
        self.lost += int(count)
        if self.lost > min(max(BRIEF * self._shape.rate, 2), self.depth):
            self.new_episode()

    def offer(self, rows: Floats, stretch: Floats | float = 0.0) -> Batch:
        """Return `rows` with their past. They become part of it only by `take`."""
        table = self._table
        if self._end + self.lost + len(rows) > len(table):
            table[: self._kept], self._end = table[self._end - self._kept : self._end], self._kept
        if not self.age:
            state, action, _ = self._shape.split(rows[0])
            table[self._end - self._kept : self._end] = np.concatenate((state, action, state))
        elif self.lost:
            self._fill(rows[0])
        end, after_loss, self.lost = self._end, self.lost > 0, 0
        table[end : end + len(rows)] = rows
        view = table[end - self.depth : end + len(rows)]
        return Batch(view, self.depth, self.age, self.restarted, stretch, after_loss)

    def take(self, count: int) -> None:
        """Keep the first `count` of the rows on offer."""
        self._end += count
        self.age += count

    def latest(self, count: int) -> Batch:
        """Return a copy of the episode's last `count` rows, at most `depth`, with their past."""
        count = min(count, self.age, self.depth)
        table = self._table[self._end - count - self.depth : self._end].copy()
        return Batch(table, self.depth, self.age - count, self.restarted)

    def tail(self, count: int) -> Floats:
        """Return the rows from which `restore` can give the same `latest(count)`."""
        return self._table[self._end - min(count + self.depth, self._kept, self.age) : self._end]

    def restore(self, rows: Floats, age: int, restarted: bool, lost: int) -> None:
        """Go on after `rows`, which are those of `tail`."""
        self._end, self.age = self._kept, 0
        if len(rows):
            self.offer(rows)
            self.take(len(rows))
        self.age, self.restarted, self.lost = age, restarted, lost

    def batches(self, rows: Floats, starts: Flags, seconds: Floats) -> Iterator[Batch]:
        """Offer all `rows` in turn. Those of a batch that are not taken are offered again."""
        off = np.abs(seconds * self._shape.rate - 1)
        stretch = np.where((seconds > 0) & (off > ROUNDING) & (off < np.inf), off, 0.0)[:, None]
        for first, end in pairwise(sorted({0, *np.flatnonzero(starts).tolist(), len(rows)})):
            if starts[first]:
                self.new_episode()
            size = self._room
            while first < end:
                part = slice(first, min(first + size, end))
                batch = self.offer(rows[part], stretch[part])
                yield batch
                taken = self.age - batch.age
                # Where alarms are dense, rows would otherwise be scored hundreds of times.
                first, size = first + taken, min(4 * taken + 16, self._room)

    def _fill(self, following: Floats) -> None:
        """Make up the lost rows, by a straight line through the states and the commands."""
        split, count = self._shape.split, self.lost
        (_, sent, last), (state, action, _) = split(self._table[self._end - 1]), split(following)
        states = np.linspace(last, state, count + 1)
        actions = np.linspace(sent, sent if self._shape.discrete else action, count + 2)[1:-1]
        self._table[self._end : self._end + count] = np.hstack((states[:-1], actions, states[1:]))
        self.take(count)
