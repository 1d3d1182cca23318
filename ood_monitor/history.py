"""The steps that led up to a stop in a Python loop, saved as a file that `analyze` opens."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ood_monitor.model.folder import Model
from ood_monitor.recordings.npz import LoopIncident, write_npz
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.finding import Finding
from ood_monitor.scoring.scorer import Scorer

_AFTER = 2.0  # seconds that are kept after a stop


@dataclass
class _Stretch:
    snapshot: dict[str, Any]  # of the scorer, before the first row
    rows: list[tuple[Floats, Floats, Floats, bool, float]] = field(default_factory=list)


class History:
    """Remembers at least the last `seconds`, and at most twice that.

    Soon after a stop it takes no more, so the incident is still there whenever it is saved.
    """

    def __init__(self, layout: Layout, seconds: float = 30.0) -> None:
        self._rate, self._length = layout.rate, seconds * layout.rate
        self._kept: deque[_Stretch] = deque(maxlen=2)
        self.clear()

    def clear(self) -> None:
        """Forget everything."""
        self._kept.clear()
        self._stop: Finding | None = None
        self._after = 0  # rows since the stop
        self._start = False

    def add(
        self, row: tuple[Floats, Floats, Floats], seconds: float | None, scorer: Scorer
    ) -> None:
        """Remember a transition that `scorer` has yet to see."""
        kept = self._kept
        if self._after >= _AFTER * self._rate:
            return
        if not kept or (not self._stop and len(kept[-1].rows) >= self._length):
            kept.append(_Stretch(scorer.snapshot()))
        kept[-1].rows.append((*row, self._start, seconds or np.nan))
        self._after, self._start = self._after + bool(self._stop), False

    def cut(self) -> None:
        """Begin an episode."""
        self._start = True

    def drop_last(self) -> None:
        """Take back a transition that could not be judged."""
        if not self._stop:
            self._kept[-1].rows.pop()
        self.cut()

    def stopped(self, stop: Finding) -> None:
        """Note a stop at the last transition."""
        self._stop = stop

    def incident(self, model: Model) -> Callable[[Path], None] | None:
        """Return a function that writes what is remembered now, if anything is."""
        if not (rows := [row for stretch in self._kept for row in stretch.rows]):
            return None
        layout, stop, snapshot = model.layout, self._stop, self._kept[0].snapshot
        last = len(rows) - self._after - 1

        def write(path: Path) -> None:
            states, actions, next_states, starts, seconds = map(np.array, zip(*rows, strict=True))
            times = np.cumsum(np.nan_to_num(seconds, nan=1 / layout.rate))
            said = ""
            if stop:
                detail = stop.explanation.detail
                said = f"The live monitor stopped at {times[last]:.2f} s ({stop.cause}): {detail}"
            write_npz(
                path,
                Transitions(states, actions, next_states, times, starts, seconds),
                layout.state_names,
                layout.action_names,
                layout.discrete and bool((actions == actions.round()).all()),
                layout.rate,
                LoopIncident(model=model.hash, monitor=snapshot, stop=said),
            )

        return write
