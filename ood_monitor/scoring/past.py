"""An episode's latest rows, kept in step with time across lost transitions."""

import numpy as np

from ood_monitor.inputs.gaps import Gaps
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.detectors.history import History
from ood_monitor.scoring.scorer import Scorer


class Past:
    """Passes rows to the detectors, and says which of them are whole (see `Gaps`).

    Lost transitions are filled in along a straight line, so that the rows after them still find
    the right ones at each lag. Neither the filling nor a row that reads it counts in a window.
    """

    def __init__(self, scorer: Scorer, shape: Shape, depth: int) -> None:
        self._scorer, self._shape = scorer, shape
        self._rows = History(depth, 2 * shape.states + shape.actions)
        self.gaps = Gaps(scorer.lags, depth)
        self._lost = 0  # just before the next row

    def restart(self) -> None:
        """Begin an episode."""
        self._scorer.forget()
        self._rows.restart()
        self.gaps.restart()
        self._lost = 0

    def lose(self, count: int) -> None:
        """Note that `count` transitions before the next one are lost."""
        self._lost += count if self._rows.seen else 0

    def values(self, rows: Floats) -> tuple[Floats, Flags | None]:
        """Return the rows' channels, and which rows are whole; None if all are."""
        if self._lost:
            self._fill(rows[0])
        gaps, whole, weights = self.gaps, None, None
        broken = min(len(rows), gaps.reach) if gaps.missing & ((1 << gaps.reach) - 1) else 0
        if broken:
            whole = np.ones(len(rows), bool)
            whole[:broken] = [gaps.advance() for _ in range(broken)]
            weights = self._weights(whole, self._rows.seen)
        if gaps.missing:
            gaps.advance(len(rows) - broken)
        self._rows.extend(rows)
        return self._scorer.values(rows, weights), whole

    def recent(self) -> Floats:
        """Return a view of the episode's latest rows."""
        return self._rows.recent()

    def before(self, rows: Floats) -> Floats:
        """Return a copy of what `recent` will hold ahead of `rows`, the next to be scored."""
        if self._lost:
            self._fill(rows[0])
        return self._rows.recent().copy()

    def restore(self, rows: Floats, missing: int | None) -> None:
        """Go on from what `recent` and `gaps.missing` held. None: nothing was lost."""
        self.restart()
        if not len(rows):
            return
        self.gaps.advance(len(rows))
        if missing is not None:
            self.gaps.missing = missing
        whole = np.array([self.gaps.was_whole(back) for back in reversed(range(len(rows)))])
        self._rows.extend(rows)
        self._scorer.values(rows, self._weights(whole, 0))  # no score looks further back

    def _weights(self, whole: Flags, seen: int) -> Floats:
        # An episode's first rows are not whole either, but windows were calibrated with them.
        first = seen + np.arange(len(whole)) < self.gaps.reach
        return np.asarray(whole | first, float)[:, None]

    def _fill(self, row: Floats) -> None:
        count, self._lost = self._lost, 0
        _, action, start = self._shape.split(self._rows.recent()[-1:])
        states = np.linspace(start[0], row[: self._shape.states], count + 1)
        filling = np.hstack((states[:-1], np.repeat(action, count, axis=0), states[1:]))
        self.gaps.lose(count)
        weights = self._weights(np.zeros(count, bool), self._rows.seen)
        self._rows.extend(filling)
        self._scorer.values(filling, weights)
