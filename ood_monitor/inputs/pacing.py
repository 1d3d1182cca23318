"""Which of the lead source's messages are steps, and which steps follow a gap."""

from collections import Counter
from math import ceil, inf

from ood_monitor.inputs.memory import Resumable
from ood_monitor.inputs.stream import NO_STAMP
from ood_monitor.robot.layout import Layout

BETWEEN, STEP, GAP = range(3)

EARLY = 0.75  # of a period: messages that come sooner than this build up a burst
ARRIVAL_JITTER = 0.01  # seconds by which any computer may deliver a message late


class Pacer(Resumable):
    """Keeps steps at the trained rate.

    Steps are always real samples, never interpolated. Jitter and short bursts pass, since each
    such message is still the next sample; input that stays too fast is thinned.
    """

    REMEMBERS = ("stamp", "arrival", "elapsed", "carry", "ahead")

    def __init__(self, layout: Layout, counts: Counter[str]) -> None:
        pace, lead = layout.pace, layout.sources[layout.pace.lead]
        self.stamp, self.arrival = NO_STAMP, -inf
        self.elapsed = 0.0  # since the last step
        self.carry = 0.0  # how late that step was, when the stride is not whole
        self.ahead = 0.0  # messages by which the source runs early
        self._counts = counts
        self._period, self._step = 1 / lead.rate, 1 / layout.rate
        self._every, self._whole = pace.stride == 1, float(pace.stride).is_integer()
        skipped = (ceil(pace.stride) - 1) * self._period
        burst = pace.burst or inf
        self._by_stamp = skipped + (pace.stamp_gap or inf), burst
        # A stalled link delivers up to a timeout's worth of messages at once.
        longest = skipped + max(pace.arrival_gap or inf, ARRIVAL_JITTER)
        self._by_arrival = longest, max(burst, lead.timeout * lead.rate)

    def restart(self) -> None:
        """Make the next message a step, whenever it comes."""
        self.stamp, self.arrival = NO_STAMP, -inf

    def offer(self, stamp: float, arrival: float) -> int:
        """Classify the lead source's next sample."""
        if stamp > self.stamp > NO_STAMP:
            gap, (longest, burst) = stamp - self.stamp, self._by_stamp
        else:
            gap, (longest, burst) = arrival - self.arrival, self._by_arrival
        self.stamp, self.arrival = stamp, arrival
        if gap == inf:
            self.elapsed = self.carry = self.ahead = 0.0
            return STEP
        self.elapsed += gap
        ahead = self.ahead + EARLY - gap / self._period
        self.ahead = min(ahead, 2 * burst) if ahead > 0 else 0.0
        if (ahead > burst or not self._every) and not self._due(gap, ahead > burst):
            return BETWEEN
        elapsed, self.elapsed = self.elapsed, 0.0
        if elapsed > longest:
            self._counts["gaps"] += 1
            return GAP
        return STEP

    def _due(self, gap: float, hurried: bool) -> bool:
        lateness = self.elapsed + self.carry - self._step
        if lateness < -(gap if hurried else self._period) / 2:
            if hurried:
                self._counts["thinned"] += 1
            return False
        if not self._whole:
            self.carry = lateness if lateness < self._period else 0.0
        return True
