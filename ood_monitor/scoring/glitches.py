"""Counts the wild samples that the rule's filter drops. Several are a warning."""

import numpy as np

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.finding import Explanation, Finding
from ood_monitor.scoring.judge import Judge
from ood_monitor.scoring.rule import RANK, RECENT

_RECURRING, _MEMORY = 3, 30.0  # so many glitches within so many seconds


class Glitches:
    """A glitch is an error far above any in training, which is over before it could count."""

    def __init__(self, layout: Layout) -> None:
        self._names = layout.state_features + layout.action_features
        self._memory = _MEMORY * layout.rate
        self._warning: Finding | None = None

    def look(self, judge: Judge, count: int, seen: list[int]) -> Finding | None:
        """Add the row `count` to `seen` if a glitch has just ended. Return the warning, if any."""
        sizes = judge.windows.sizes
        if (sizes[-RANK] > judge.spikes).any() and (not seen or count - seen[-1] >= RANK):
            over = (sizes[-RANK] / judge.spikes) * (sizes[-1] < 0.1 * sizes[-RANK])
            if over.max() > 1:
                recent = [each for each in seen if count - each < self._memory]
                going_on = len(seen) == _RECURRING and recent
                seen[:] = [*(seen if going_on else recent), count][-_RECURRING:]
                if not (going_on and self._warning):
                    self._warning = self._describe(judge, over)
        if len(seen) == _RECURRING and count - seen[-1] >= self._memory:
            seen.clear()
        return self._warning if len(seen) == _RECURRING else None

    def due(self, judge: Judge, sizes: Floats, counts: Floats, seen: list[int]) -> Flags:
        """Mark the rows of a batch at which `look` has something to do."""
        wild = (sizes[RECENT - RANK :][: len(counts)] > judge.spikes).any(axis=1)
        ends = counts - seen[-1] >= self._memory if len(seen) == _RECURRING else False
        return np.asarray(wild | ends)

    def _describe(self, judge: Judge, over: Floats) -> Finding:
        columns = [judge.detectors.channels[at].column for at in np.argsort(-over) if over[at] > 1]
        names = tuple(dict.fromkeys(self._names[at] for at in columns if at is not None))[:3]
        subject = f"`{names[0]}`" if names else "A reading"
        detail = (
            f"{subject} keeps glitching: {_RECURRING} single samples were far off within "
            f"{_MEMORY:g} s. Check its driver and its cable."
        )
        return Finding("", "", Explanation(detail, "noise", names))
