"""A recording's log times, with the steps of the recording computer's clock taken out.

A running node needs none of this, because it reads a steady clock.
"""

from collections import deque
from math import inf

import numpy as np

from ood_monitor.inputs.events import Values

_NEAR = 0.5  # seconds: after a stray row, the old clock comes back this close
_NO_SILENCE = 3600.0  # seconds: a longer jump is the clock being set, never a silence


class Timeline:
    """Maps log times to a time that only advances.

    A step back is always the clock. A step forward looks like silence on every topic, so it is
    held in `doubt` until the next state tells which it was.
    """

    def __init__(self, silence: float) -> None:
        self._silence = silence  # seconds: a shorter jump forward is only a gap
        self._shift = self._last_shift = 0.0
        self._now = -inf
        self._states: deque[Values] = deque(maxlen=10)
        self.doubt = 0.0  # seconds that were taken out

    def place(self, logged: float) -> float:
        """Return the time of the next message."""
        time = logged + self._shift
        if time - self._now > self._silence or time < self._now:
            if 0 <= logged + self._last_shift - self._now < _NEAR:
                self._shift = self._last_shift
            elif self._now > -inf:
                self.doubt += max(time - self._now, 0.0)
                self._last_shift, self._shift = self._shift, self._now - logged
            time = logged + self._shift
        self._now = max(self._now, time)
        return self._now

    def silence_before(self, state: Values) -> float:
        """Take the lead's next values. Return `doubt` if they jumped, which shows a silence."""
        silence = 0.0
        if self.doubt:
            if self.doubt < _NO_SILENCE and not self._continues(state):
                silence = self.doubt
                self._shift, self._now = self._shift + silence, self._now + silence
            self.doubt = 0.0
        self._states.append(state)
        return silence

    def _continues(self, state: Values) -> bool:
        if len(self._states) < 2:
            return not self._states
        steps = np.abs(np.diff([*self._states, state], axis=0))
        return not (steps[-1] > 4 * steps[:-1].max(axis=0)).mean() > 0.2
