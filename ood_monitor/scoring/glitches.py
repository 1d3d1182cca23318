"""Counts the wild samples that the rule's filter drops. Several are a warning."""

import numpy as np

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.finding import Explanation, Finding
from ood_monitor.scoring.history import History
from ood_monitor.scoring.judge import Judge
from ood_monitor.scoring.rows import Shape
from ood_monitor.scoring.rule import RANK, RECENT

_RECURRING, _MEMORY = 3, 30.0  # so many glitches within so many seconds


class Glitches:
    """A glitch is an error far above any in training, which is over before it could count."""

    def __init__(self, model: Model) -> None:
        layout, self._spread = model.layout, model.calibration["signals"][1]
        self._shape = Shape.of(layout)
        self._names = layout.state_features + layout.action_features
        self._memory = _MEMORY * layout.rate
        self.warning: Finding | None = None

    def look(self, judge: Judge, history: History, count: int, seen: list[int]) -> Finding | None:
        """Add the row `count` to `seen` if a glitch has just ended. Return the warning, if any."""
        sizes = judge.windows.sizes
        spiked = np.count_nonzero(sizes[-RANK] > judge.spikes)
        if spiked and (not seen or count - seen[-1] >= RANK):
            over = (sizes[-RANK] / judge.spikes) * (sizes[-1] < 0.1 * sizes[-RANK])
            if over.max() > 1:
                recent = [each for each in seen if count - each < self._memory]
                going_on = len(seen) == _RECURRING and recent
                seen[:] = [*(seen if going_on else recent), count][-_RECURRING:]
                if not (going_on and self.warning):
                    self.warning = self._describe(judge, history, over)
        if len(seen) == _RECURRING and count - seen[-1] >= self._memory:
            seen.clear()
        return self.current(seen)

    def current(self, seen: list[int]) -> Finding | None:
        """Return the warning, if enough glitches have been `seen`."""
        return self.warning if len(seen) == _RECURRING else None

    def due(self, judge: Judge, sizes: Floats, counts: Floats, seen: list[int]) -> Flags:
        """Mark the rows of a batch at which `look` has something to do."""
        wild = (sizes[RECENT - RANK :][: len(counts)] > judge.spikes).any(axis=1)
        ends = counts - seen[-1] >= self._memory if len(seen) == _RECURRING else False
        return np.asarray(wild | ends)

    def _describe(self, judge: Judge, history: History, over: Floats) -> Finding:
        """One wild sample upsets several errors. Name the signals among them that jumped most."""
        _, actions, states = self._shape.split(history.latest(1).table[-RANK - 1 :][:3])
        jumps = np.abs(np.diff(np.hstack((states, actions)), axis=0)).min(axis=0) / self._spread
        columns = {judge.detectors.channels[at].column for at in np.flatnonzero(over > 1)}
        ranked = [at for at in np.argsort(-jumps).tolist() if at in columns]
        wild = [self._names[at] for at in ranked if jumps[at] > 0.3 * jumps[ranked[0]]]
        names = tuple(dict.fromkeys(wild))[:3]
        subject = f"`{names[0]}`" if names else "A reading"
        detail = (
            f"{subject} keeps glitching: {_RECURRING} single samples were far off within "
            f"{_MEMORY:g} s. Check its driver and its cable."
        )
        return Finding("", "", Explanation(detail, "noise", names))
