"""Finding another source's value at a frame.

One rule serves every source: take its last sample that was measured no later than the frame plus
the source's *cut*, a time in seconds. A source has a *fixed place* if in training its samples
always fell at the same point between two of the lead's. Its cut then lies half a period from that
place, so that a small error in either time cannot select another sample.
"""

from collections.abc import Callable
from math import inf
from operator import attrgetter

from ood_monitor.inputs.clock import Clock
from ood_monitor.inputs.events import Values
from ood_monitor.inputs.offset import Offset
from ood_monitor.inputs.pacing import ARRIVAL_JITTER
from ood_monitor.inputs.stream import NO_STAMP, Sample, Stream
from ood_monitor.robot.layout import Layout, SourceLayout

SAME_CLOCK = 0.15  # seconds of skew in training that latency can explain
ROUNDING = 1e-6  # seconds

_WAIT = 0.1  # seconds to wait for a message that may be on its way
_PAUSE = 3.5  # periods: a longer gap in a source that may idle is no loss
_SLOW_SIMULATOR = 0.5  # seconds of skew that stamps off real time can explain
_STAMP, _ARRIVAL, _TIME = attrgetter("stamp"), attrgetter("arrival"), attrgetter("time")
Place = tuple[Callable[[Sample], float], float, float, float]


def plain_cut(source: SourceLayout, is_command: bool, step: float) -> float:
    """Give the cut of a source with no fixed place: a state's nearest sample, a command's last."""
    nearest = source.by_stamp and not is_command
    return min(1 / source.rate, step) / 2 if nearest else ROUNDING * source.by_stamp


class Follower:
    """Pairs a source with the lead: by stamp if training found one clock, else by arrival."""

    def __init__(self, stream: Stream, layout: Layout) -> None:
        self.stream = stream
        source, feed, lead = stream.layout, stream.feed, layout.sources[layout.pace.lead]
        self._period, self._lead_period, step = 1 / source.rate, 1 / lead.rate, 1 / layout.rate
        self._by_stamp = feed.clock == "stamp" or (feed.clock == "auto" and source.by_stamp)
        plain, cut = plain_cut(source, stream.is_command, step), source.fixed_cut
        self._fixed, self._cut = cut is not None, plain if cut is None else cut
        self._grid = min(self._period, self._lead_period)
        # A command with no fixed place is paired by raw stamps. It may carry exactly its state's
        # stamp, and the clock's estimates could then put the two in the wrong order.
        steady = source.is_steady and lead.is_steady
        self._smooth = steady and (self._fixed or plain > ROUNDING)
        self.times_arrivals = self._smooth and not self._by_stamp
        self.clock = Clock(self._period, source.is_steady)

        self.offset = Offset(max(0.25 * step, 0.004) if self._smooth else max(step, 0.025))
        self._slides = feed.clock == "auto" and self._by_stamp and feed.topic is not None
        self.offset.sure, self._skew = not self._slides, source.skew

        wait = _WAIT + max(0.0, -source.skew * self._by_stamp)
        self._wait = min(inf if feed.clock == "stamp" else wait, stream.timeout / 2)
        # A frame waits for a better sample only if the last one is at least this old.
        self._spacing = self._period if self._fixed else max(source.spacing, 2 * plain)
        self._may_be_silent = feed.clock != "stamp" and (stream.is_command or feed.idle is not None)
        # A value that should have been replaced by now would be scored as odd motion.
        silence, hold = inf if feed.idle == "hold" else stream.timeout, source.hold or inf
        self._oldest_by_arrival = min(silence, max(2 * hold, step, 2 * ARRIVAL_JITTER))
        oldest = max(2 * hold, step) if stream.is_command else max(hold - plain, step / 2)
        self._oldest_by_stamp = min(silence, oldest)
        idle = feed.idle
        self._idle = idle * (source.width // len(idle)) if isinstance(idle, tuple) else None

    def add(self, jumped: bool) -> None:
        """Place the stream's newest sample in time."""
        samples = self.stream.samples
        if jumped or len(samples) == 1:
            del samples[:-1]
            self.clock.restart()
        new = samples[-1]
        new.time = new.stamp if self._by_stamp and new.stamp != NO_STAMP else new.arrival
        if self.clock.is_punctual(new.time):
            return
        readings = self.clock.read(new.time)
        new.after_loss, new.sure = not self.clock.slower, self.clock.precise  # until it decides
        last = max(len(samples) - len(self.clock.undecided), 0)
        placed = samples[max(last - len(readings), 0) : last]
        for sample, reading in zip(reversed(placed), reversed(readings), strict=False):
            sample.time, sample.after_loss, sample.sure = reading

    def compare_clocks(self, lead: Stream, newest: Stream, jumped: bool, real_time: bool) -> None:
        """Update the clock offset between this source and the lead, after a sample of `newest`."""
        stream, offset = self.stream, self.offset
        if not self._slides or stream.stamp == NO_STAMP or lead.stamp == NO_STAMP:
            return
        if jumped:
            offset.doubt()
        period = self._period if newest is stream else self._lead_period
        irregular = abs(newest.gap - period) > offset.tolerance
        if newest is stream or irregular or not offset.sure:
            ages = lead.heard - lead.stamp, stream.heard - stream.stamp + self._skew
            # Measured from a cut, which lies midway between two fixed places.
            cut = self._cut if self._fixed else self._grid / 2
            in_place = 0.4 < (stream.stamp - lead.stamp - cut) / self._grid % 1 < 0.6
            slack = 0.0 if real_time else _SLOW_SIMULATOR
            offset.compare(ages, newest.heard, irregular, in_place, slack)

    def settled_at(self, frame: Sample, real_time: bool) -> float:
        """Say until when a better sample for this frame is worth waiting for; -inf: no longer."""
        stream = self.stream
        key, time, cut, _ = self._place(frame, real_time)
        if key is _ARRIVAL or (self._by_stamp and not self.offset.sure and stream.samples):
            return -inf
        if self._may_be_silent and frame.arrival - stream.heard > stream.timeout:
            return -inf
        undecided = len(self.clock.undecided) if key is _TIME else 0
        if len(stream.samples) > undecided:
            last = key(stream.samples[-1 - undecided])
            if last + self._spacing > time + cut:
                return -inf
        return frame.arrival + self._wait

    def value_at(self, frame: Sample, real_time: bool) -> Values | None:
        """Give the value at a frame, if it is current and certain. Frames must come in order."""
        samples = self.stream.samples
        if not samples:
            return self._idle
        key, time, cut, oldest = self._place(frame, real_time)
        if key is not _ARRIVAL and self._by_stamp and not self.offset.sure:
            return None
        latest = time + cut
        while len(samples) > 2 and key(samples[2]) <= latest:
            del samples[0]
        at = int(len(samples) > 1 and key(samples[1]) <= latest)
        placed = at and self._fixed and key is _TIME
        if placed and key(samples[0]) + key(samples[1]) > 2 * latest - self._grid:
            at = 0  # the stamps are crowded, and the earlier sample is nearer to its fixed place
        sample = samples[at]
        if not time - oldest <= key(sample) <= latest:
            return self._idle
        slot = self._period if self._fixed else 0.95 * self._period + cut
        if latest - key(sample) >= slot and real_time and self._lost_after(at):
            return None
        if key is _TIME and self.stream.feed.idle is None and not self.clock.slower:
            return (
                sample.values if sample.sure and self._undisputed(frame, sample, latest) else None
            )
        return sample.values

    def _place(self, frame: Sample, real_time: bool) -> Place:
        """Return a getter of a sample's time, the frame's time, the cut and the age limit."""
        samples = self.stream.samples
        unstamped = frame.stamp == NO_STAMP or (samples and samples[-1].stamp == NO_STAMP)
        if self._by_stamp and not unstamped:
            key, time = (_TIME, frame.time) if self._smooth else (_STAMP, frame.stamp)
            return key, time + self.offset.seconds, self._cut, self._oldest_by_stamp
        if self.times_arrivals and real_time:
            return _TIME, frame.due, self._cut, self._oldest_by_arrival
        return _ARRIVAL, frame.arrival, 0.0, self._oldest_by_arrival

    def _lost_after(self, at: int) -> bool:
        """Say whether the sample that was due after this one was sent, but lost."""
        samples = self.stream.samples
        may_pause = self.stream.feed.idle is not None
        if at + 1 == len(samples):
            return self._fixed and not (may_pause or self.clock.slower)
        pause = may_pause and samples[at + 1].time - samples[at].time > _PAUSE * self._period
        return samples[at + 1].after_loss and not pause

    def _undisputed(self, frame: Sample, sample: Sample, latest: float) -> bool:
        """Say whether the sample is at the fixed place, or no other one is there by raw time."""
        near = 0.15 * self._grid
        if not self._fixed or abs(latest - self._grid / 2 - sample.time) < near:
            return True
        key, raw = _ARRIVAL, frame.arrival
        if self._by_stamp:
            key, raw = _STAMP, frame.stamp + self.offset.seconds
        place = raw + self._cut - self._grid / 2
        there = [each for each in self.stream.samples[:3] if abs(key(each) - place) < near]
        return not there or any(each is sample for each in there)
