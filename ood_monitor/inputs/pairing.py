"""Finding another source's value at a frame.

One rule serves every source: take its last sample that was measured no later than the frame plus
the source's *cut*, a time in seconds. A source has a *fixed place* if in training its samples
always fell at the same point between two of the lead's. Its cut then lies half a period from that
place, so that a small error in either time cannot select another sample.

A source is paired by its stamps if it shared the lead's clock in training, and else by arrival. If
its age then parts from the lead's, a clock has moved, and that offset is taken off its stamps.
"""

from dataclasses import dataclass
from math import inf
from operator import attrgetter

import numpy as np

from ood_monitor.inputs import trajectory
from ood_monitor.inputs.clock import WINDOW
from ood_monitor.inputs.events import Values
from ood_monitor.inputs.frames import ARRIVAL_JITTER, Frame, Frames
from ood_monitor.inputs.stream import NO_STAMP, Stream
from ood_monitor.robot.layout import Layout, SourceLayout

SAME_CLOCK = 0.15  # seconds of skew that latency can explain
ROUNDING = 1e-6  # seconds

_WAIT = 0.1  # seconds to wait for a message that may be on its way
_PAUSE = 3.5  # periods: a longer gap in a source that may idle is no loss
_FIRST_LATENCY = 0.028  # seconds: at the start, a greater age is taken for a clock's offset
_SIMULATOR = 0.5  # seconds of skew that stamps off real time can explain


def plain_cut(source: SourceLayout, is_command: bool, step: float) -> float:
    """Give the cut of a source with no fixed place: a state's nearest sample, a command's last."""
    nearest = source.by_stamp and not is_command
    return min(1 / source.rate, step) / 2 if nearest else ROUNDING * source.by_stamp


@dataclass
class FollowerState:
    """What a follower remembers."""

    offset: float | None = 0.0  # seconds by which its stamps run ahead; None while in doubt
    compared: float = inf  # when that was last judged
    latency: float = _FIRST_LATENCY  # extra age that is believed, while stamps keep their place
    # For a trajectory: its points, and at one moment the time along it, the lead's, and the speed.
    points: Values = ()
    progress: tuple[float, float, float] = 0.0, 0.0, 0.0


class Follower(FollowerState):
    """Pairs a source with the lead's frames, which must be asked about in order."""

    def __init__(self, stream: Stream, frames: Frames) -> None:
        super().__init__()
        self.stream, self._frames = stream, frames
        source, feed, lead, step = stream.layout, stream.feed, frames.lead, frames.step
        self._checked = stream.by_stamp and feed.clock == "auto" and feed.topic is not None
        plain, cut = plain_cut(source, stream.is_command, step), source.fixed_cut
        self._fixed, self._cut = cut is not None, plain if cut is None else cut
        self._grid = 1 / max(source.rate, lead.layout.rate)
        # A command with no fixed place is paired by raw times. It may carry exactly its state's
        # stamp, and the clocks' estimates could then put the two in the wrong order.
        steady = source.is_steady and lead.layout.is_steady and feed.key != lead.feed.key
        self._smooth = steady and (self._fixed or plain > ROUNDING)
        self._time = attrgetter("time" if self._smooth else "raw")
        self._tolerance = max(step / 4, 0.004) if self._smooth else max(step, 0.025)
        wait = _WAIT + max(0.0, -source.skew * stream.by_stamp)
        self._wait = min(inf if feed.clock == "stamp" else wait, stream.timeout / 2)
        # A frame waits for a better sample only if the last one is at least this old.
        self._spacing = max((self._fixed or 0.8 * source.is_steady) / source.rate, 2 * plain)
        self._may_be_silent = feed.clock != "stamp" and (stream.is_command or stream.idle)
        # A longer gap is a loss. A command holds through pauses like those in training.
        self._longest = 2 * (source.hold or inf)
        if source.is_steady:
            self._longest = stream.is_command * (source.hold or 0.0)
        idle = stream.idle
        self._idle = idle * (source.width // len(idle)) if isinstance(idle, tuple) else None

    def compare_clocks(self) -> None:
        """Judge the `offset` from the newest messages."""
        stream, lead = self.stream, self._frames.lead
        if not (self._checked and lead.values) or stream.stamp == NO_STAMP:
            return
        now, stepped = max(stream.heard, lead.heard), max(stream.stepped, lead.stepped)
        if stepped > self.compared:
            self.latency = 0.0
        offset = lead.clock.age - stream.clock.age - stream.layout.skew
        # A message that is merely late is older too, but its stamp keeps its place.
        place = (stream.clock.time - lead.clock.time - self._cut) / self._grid % 1
        self.offset, self.compared = 0.0, now
        if abs(offset) < self._tolerance + _SIMULATOR * (not lead.clock.real_time):
            self.latency = SAME_CLOCK
        elif not (self._fixed and 0.3 < place < 0.7 and abs(offset) < self.latency):
            self.offset, self.latency = (
                (offset, 0.0) if now - stepped > WINDOW else (None, self.latency)
            )

    def settled_at(self, frame: Frame) -> float:
        """Say until when a better sample for this frame is worth waiting for; -inf: no longer."""
        stream, arrival = self.stream, frame.sample.arrival
        if self._may_be_silent and arrival - stream.heard > stream.timeout:
            return -inf
        latest, pace, wait = self._place(frame)
        placed = len(stream.samples) - self._smooth * stream.clock.late
        if placed > 0 and self._time(stream.samples[placed - 1]) + self._spacing * pace > latest:
            return -inf
        return arrival + wait if wait > 0 else -inf

    def value_at(self, frame: Frame) -> Values | None:
        """Give the value at a frame, if it is current and certain."""
        stream, samples, time = self.stream, self.stream.samples, self._time
        if not samples:
            return self._idle
        latest, pace, wait = self._place(frame)
        while len(samples) > 1 and time(samples[1]) <= latest:
            del samples[0]
        age = latest - time(samples[0])
        if age < 0 or (age > stream.timeout * max(pace, 1) and stream.idle != "hold"):
            return self._idle
        if self.offset is None or (self._smooth and stream.idle is None and not samples[0].sure):
            return None
        # A value that should have been replaced by now would be scored as odd motion.
        period = max(stream.clock.period, pace / stream.layout.rate)
        if age > 0.95 * period and age > max(self._frames.step / 2, ARRIVAL_JITTER) * pace:
            gap = time(samples[1]) - time(samples[0]) if len(samples) > 1 else age + wait
            pause = stream.idle is not None and (len(samples) == 1 or gap > _PAUSE * period)
            if gap > max(1.5 * period, self._longest * pace) and not pause:
                return None
        return samples[0].values

    def _place(self, frame: Frame) -> tuple[float, float, float]:
        """Give the last time that counts for a frame, a second's length there, and the wait."""
        stream, sample = self.stream, frame.sample
        if stream.by_stamp and (stream.stamp != NO_STAMP or not stream.values):
            return self._time(sample) + self._cut + (self.offset or 0.0), 1.0, self._wait
        clock = self._frames.lead.clock
        pace = 1.0 if clock.real_time else clock.pace
        cut = (self._cut - stream.by_stamp * stream.layout.skew) * pace
        if self._smooth:
            return frame.due + cut, pace, self._wait
        cut *= self._fixed  # else the last to arrive counts
        return sample.arrival + cut, pace, max(cut, 0.0)


class TrajectoryFollower(Follower):
    """Gives a trajectory's setpoint. Its time runs as fast as the driver's slider says."""

    def __init__(self, stream: Stream, frames: Frames, layout: Layout) -> None:
        super().__init__(stream, frames)
        source = stream.layout
        self._rows = [trajectory.FIELDS.index(each.path) for each in source.selections]
        self._measured = [layout.position_of(joint) for joint in source.joints]
        self._scale = np.resize(getattr(stream.feed, "scale", ()) or 1.0, len(source.joints))

    def settled_at(self, _: Frame) -> float:
        """Wait for nothing: a trajectory counts from its arrival."""
        return -inf

    def value_at(self, frame: Frame) -> Values | None:
        """Give the setpoint at a frame, if there is one."""
        samples, sample, near = self.stream.samples, frame.sample, self._frames.step / 2
        points = np.reshape(self.points, (-1, 1 + 3 * len(self._measured)))
        time, then, speed = self.progress
        time += max(sample.time - then, 0.0) * speed
        while samples and samples[0].arrival < frame.due + near:
            new = samples.pop(0)
            measured = [np.nan if i is None else (frame.state or ())[i] for i in self._measured]
            present = np.array([measured / self._scale, np.zeros_like(self._scale)])
            if len(points):  # after its end, the arm may have been moved by other means
                last = trajectory.setpoint(points, time)
                present = np.where((time < points[-1, 0] + near) | np.isnan(present), last, present)
            time = frame.due - new.arrival
            if new.nanos and self._frames.lead.stamp != NO_STAMP:
                time = sample.time - new.nanos * 1e-9
            time = 0.0 if -near < time < 0 else time * frame.speed
            points = trajectory.replace(new.values, time, present)
            self.points = points.ravel().tolist()
        self.progress = time, sample.time, frame.speed
        if not len(points):
            return self._idle
        values = trajectory.setpoint(points, time)[self._rows] * self._scale
        return values.ravel().tolist() if np.isfinite(values).all() else None
