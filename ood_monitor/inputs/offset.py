"""The clock model's second half: how far one source's stamps have slid from the lead's clock.

A message's *age* is its arrival time less its stamp. The ages of two sources should differ as they
did in training. If that difference changes and stays changed, a clock has moved, and its offset is
taken off the stamps.

A message that is merely late has a greater age too, but its stamp is still right. So stamps are
left alone if only the arrival times jumped, or while they are *in place*: at their usual position
between two stamps of the lead.
"""

from math import inf
from statistics import median

_WINDOW = 0.25  # seconds over which ages are compared, if they are quiet
_LONGEST_WINDOW = 1.5
# Stamps that are whole periods off are in place too, so offsets above these are still corrected.
_LEAST_OFFSET = 0.028  # seconds, at the start
_LATENCY = 0.15  # seconds, once the stamps have been found right
_ABRUPT = 2.5  # tolerances: a larger change between two comparisons is a jump, not drift


class Offset:
    """Tracks the `seconds` by which a source's stamps run ahead. While not `sure`, pair nothing."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self.seconds = 0.0
        self.sure = False
        self.settled = False  # the stamps have been found right, since the last step of a clock
        self.delayed = False  # the change began in the arrival times, so the stamps still hold
        self.noise = 0.0  # usual change from one comparison to the next
        self.ages: list[tuple[float, float]] = []  # the lead's and its own, in this window
        self.in_place = 0  # how many stamps in this window were in place
        self.since = inf  # when the window began
        self.last: float | None = None  # the last comparison

    def doubt(self) -> None:
        """Note that a clock has stepped."""
        self.sure, self.delayed, self.last, self.settled = False, False, None, False
        self.ages, self.in_place, self.since = [], 0, inf

    def compare(
        self, ages: tuple[float, float], now: float, irregular: bool, in_place: bool, slack: float
    ) -> None:
        """Take the ages of the lead's newest message and of this source's.

        `irregular` says that the newest stamp did not come a period after the last, and `in_place`
        that it has its usual place between the lead's. `slack` is added to the tolerance.
        """
        measured, tolerance = ages[0] - ages[1], self.tolerance + slack
        error = abs(measured - self.seconds)
        if error < tolerance and not (self.seconds or self.ages):  # the usual case
            self.settled = True
            self.sure, self.delayed, self.last, self.noise = True, False, measured, 0.9 * self.noise
            return
        change = 0.0 if self.last is None else abs(measured - self.last)
        if error < tolerance:
            self.sure, self.delayed = True, False
        elif min(error, change) > _ABRUPT * tolerance + 4 * self.noise:
            if irregular:
                self.doubt()
            self.delayed = self.sure
        self.noise += 0.1 * (min(change, 2 * self.tolerance + 4 * self.noise) - self.noise)
        self.last, self.since = measured, min(self.since, now)
        self.ages.append(ages)
        self.in_place += in_place
        if now - self.since > min(_WINDOW + 100 * self.noise, _LONGEST_WINDOW):
            self._settle(tolerance)

    def _settle(self, tolerance: float) -> None:
        # Delays that come and go change the typical ages, or the least ones, but not both.
        leads, own = zip(*self.ages, strict=True)
        typical, least = median(lead - age for lead, age in self.ages), min(leads) - min(own)
        offset = min(typical, least, key=abs) if typical * least > 0 else 0.0
        if not self.seconds and 2 * self.in_place > len(self.ages):
            tolerance = max(tolerance, _LATENCY if self.settled else _LEAST_OFFSET)
        if abs(offset) < tolerance:
            self.seconds, self.settled = 0.0, True
        elif not self.delayed:
            self.seconds = offset
        self.sure, self.ages, self.in_place, self.since = True, [], 0, inf
