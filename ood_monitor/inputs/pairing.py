"""Finding another source's value at the time of one of the lead source's samples."""

from math import inf

from ood_monitor.inputs.fields import Values
from ood_monitor.inputs.memory import Resumable
from ood_monitor.inputs.pacing import ARRIVAL_JITTER
from ood_monitor.inputs.stream import NO_STAMP, Stream
from ood_monitor.robot.layout import Layout

SAME_CLOCK = 0.15  # seconds of skew, beyond a period, that latency can explain

_FAR = 0.5  # seconds of skew, beyond a period, that overrule the training data at once
_PERSISTENCE = 1.0  # seconds for which evidence must last to change the choice of clock
_WAIT = 0.1  # seconds to wait for a message that may be on its way
_ROUNDING = 1e-6


class Follower(Resumable):
    """Pairs one source with the lead: by stamp while they share a clock, else by arrival.

    A command's value is the last one at or before the step. By stamp, a state's value is its
    sample within half a period of the step, or else the last one before it.
    """

    REMEMBERS = ("by_stamp", "compared", "doubted")

    def __init__(self, stream: Stream, layout: Layout) -> None:
        self.stream = stream
        clock = stream.feed.clock
        self.by_stamp = clock == "stamp" or (clock == "auto" and stream.layout.by_stamp)
        self.compared = -inf  # arrival of the last sample compared with the lead's clock
        self.doubted = inf  # since when the evidence has been against `by_stamp`
        source, idle = stream.layout, stream.feed.idle
        self._period = 1 / layout.sources[layout.pace.lead].rate
        self._chooses = clock == "auto"
        reach = 0.0 if stream.is_command else min(1 / source.rate, 1 / layout.rate) / 2
        self._before, self._after = reach + _ROUNDING, max(reach, _ROUNDING)
        self._wait = _WAIT + max(0.0, -source.skew) if self._chooses else stream.timeout / 2
        self._wait = min(self._wait, stream.timeout / 2)
        self._may_be_silent = self._chooses and (stream.is_command or idle is not None)
        # A value that should have been replaced by now would be scored as odd motion.
        silence = inf if idle == "hold" else stream.timeout
        hold, step = source.hold or inf, 1 / layout.rate
        self._oldest_by_arrival = min(silence, max(2 * hold, step, 2 * ARRIVAL_JITTER))
        oldest = max(2 * hold, step) if stream.is_command else max(hold - reach, step / 2)
        self._oldest_by_stamp = min(silence, oldest)
        self._idle: Values | None = None
        if isinstance(idle, tuple):
            self._idle = idle * (source.width // len(idle))

    def restart(self) -> None:
        """Choose the clock afresh."""
        self.compared, self.doubted = -inf, inf

    def compare_clocks(self, stamp: float, arrival: float) -> None:
        """Weigh the lead's newest sample against this source's, if that is new too."""
        stream = self.stream
        if stream.heard == self.compared or not self._chooses:
            return
        first, self.compared = self.compared == -inf, stream.heard
        skew = abs((stream.stamp - stamp) - (stream.heard - arrival))
        if self.by_stamp and skew < SAME_CLOCK and not first:
            self.doubted = inf
        elif not skew < inf:
            self.by_stamp, self.compared = False, -inf
        elif first:
            other = max(abs(stream.layout.skew), SAME_CLOCK) / 2
            far = _FAR + self._period
            self.by_stamp = skew < (far if stream.layout.by_stamp else min(other, far))
        else:
            self._reconsider(skew, arrival)

    def _reconsider(self, skew: float, now: float) -> None:
        limit = SAME_CLOCK + self._period if self.by_stamp else SAME_CLOCK / 2
        self.doubted = inf if (skew < limit) == self.by_stamp else min(self.doubted, now)
        if now - self.doubted > _PERSISTENCE or (self.by_stamp and skew > limit + 2 * _FAR):
            self.by_stamp, self.doubted = not self.by_stamp, inf

    def settled_at(self, stamp: float, arrival: float) -> float:
        """Say until when a better message for this step is worth waiting for; -inf: no longer."""
        stream = self.stream
        if not self.by_stamp or stream.stamp >= stamp - self._before:
            return -inf
        if stream.stamp + stream.layout.spacing > stamp + self._after:
            return -inf
        if self._may_be_silent and arrival - stream.heard > stream.timeout:
            return -inf
        return arrival + self._wait

    def value_at(self, stamp: float, arrival: float) -> Values | None:
        """Give the value at a step, if there is a current one. Steps must come in order."""
        samples = self.stream.samples
        if not samples:
            return self._idle
        if self.by_stamp and stamp != NO_STAMP:
            latest = stamp + self._after
            enough = inf if self.stream.is_command else stamp - self._before
            while len(samples) > 1 and samples[1][0] <= latest and samples[0][0] < enough:
                del samples[0]
            own_stamp, own_arrival, values = samples[0]
            current = stamp - self._oldest_by_stamp <= own_stamp <= latest
            if own_stamp == NO_STAMP:
                current = arrival - own_arrival <= self._oldest_by_arrival
        else:
            while len(samples) > 1 and samples[1][1] <= arrival:
                del samples[0]
            _, own_arrival, values = samples[0]
            current = 0 <= arrival - own_arrival <= self._oldest_by_arrival
        return values if current else self._idle
