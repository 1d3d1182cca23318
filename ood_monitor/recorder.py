"""Keep what led up to a stop in a plain control loop, as a file that `analyze` opens."""

import math
from collections import deque
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.npz import LoopIncident, write_npz
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.verdict import Verdict

_AFTER = 2.0  # seconds that are kept after a stop


@dataclass
class _Stretch:
    snapshot: dict[str, Any]  # of the monitor, before the first row
    rows: list[tuple[Floats, Floats, Floats, bool]] = field(default_factory=list)


class Recorder:
    """Stands in for its monitor, and remembers at least the last `seconds`, at most twice that.

    Soon after a stop it takes no more, so the incident is still there whenever it is saved.
    """

    def __init__(self, monitor: Monitor, seconds: float = 30.0) -> None:
        if not seconds > 0:
            raise MonitorError(f"Recorder: `seconds` must be above 0, not {seconds}.")
        self.monitor, self.seconds = monitor, seconds
        self._layout = monitor.model.layout
        self._kept: deque[_Stretch] = deque(maxlen=2)
        self._stop: Verdict | None = None
        self._after = 0  # rows from the stop on
        self._new = False

    def step(self, state: ArrayLike, action: ArrayLike, next_state: ArrayLike) -> Verdict:
        """Do `Monitor.step`, and remember the transition."""
        layout, kept = self._layout, self._kept
        if not kept or (not self._stop and len(kept[-1].rows) >= self.seconds * layout.rate):
            kept.append(_Stretch(self.monitor.snapshot()))
        verdict = self.monitor.step(state, action, next_state)
        if self._after <= _AFTER * layout.rate:
            states, actions = len(layout.state_names), len(layout.action_names)
            row = _copy(state, states), _copy(action, actions), _copy(next_state, states)
            kept[-1].rows.append((*row, self._new))
            self._stop = self._stop or (verdict if verdict.stop else None)
            self._after += bool(self._stop)
        self._new = False
        return verdict

    def new_episode(self) -> None:
        """Do `Monitor.new_episode`."""
        self.monitor.new_episode()
        self._new = True

    def reset(self) -> None:
        """Do `Monitor.reset`, and forget the transitions."""
        self.monitor.reset()
        self._kept.clear()
        self._stop, self._after, self._new = None, 0, False

    def save(self, path: str | PathLike[str]) -> None:
        """Write the transitions, and the monitor's state before them, to an `.npz` file."""
        path, layout = Path(path).expanduser(), self._layout
        if path.suffix != ".npz":
            raise MonitorError(f"{path}: give a file name that ends in .npz.")
        if not (rows := [row for stretch in self._kept for row in stretch.rows]):
            raise MonitorError(f"{path}: there has been no step since the last reset.")
        states, actions, next_states, starts = map(np.array, zip(*rows, strict=True))
        times = np.arange(1.0, len(rows) + 1) / layout.rate
        said = ""
        if stop := self._stop:
            when = times[-self._after]
            said = f"The live monitor stopped at {when:.2f} s ({stop.cause}): {stop.detail}."
        model, snapshot = self.monitor.model.hash, self._kept[0].snapshot
        discrete = layout.discrete and bool((actions == actions.round()).all())
        write_npz(
            path,
            Transitions(states, actions, next_states, times, starts),
            layout.state_names,
            layout.action_names,
            discrete,
            layout.rate,
            LoopIncident(model=model, monitor=snapshot, stop=said),
        )


def _copy(values: ArrayLike, width: int) -> Floats:
    """Copy, since a loop may reuse its arrays. What cannot be scored is kept as NaN."""
    try:
        return np.array(values, dtype=float).reshape(width)
    except (TypeError, ValueError, OverflowError):
        return np.full(width, math.nan)
