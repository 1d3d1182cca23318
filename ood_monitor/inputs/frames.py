"""The lead source's samples to frames: the moments at which the robot's state is taken."""

from collections import Counter, deque
from dataclasses import dataclass, field
from math import ceil, inf

from ood_monitor.inputs.clock import PATIENCE, Sample
from ood_monitor.inputs.events import Values
from ood_monitor.inputs.stream import NO_STAMP, Stream
from ood_monitor.robot.layout import Layout

EARLY = 0.75  # of a period: samples that come sooner than this are running ahead
ARRIVAL_JITTER = 0.01  # seconds by which any computer may deliver a message late


@dataclass(slots=True)
class Frame:
    """A sample of the lead source that begins or ends a transition."""

    sample: Sample
    due: float  # when it would have arrived on an idle computer
    seconds: float  # since the frame before; 0 if that is unknown
    obstacle: str  # why no transition leads here; a key of the counts, or "start"
    mode: str
    speed: float  # of the driver's slider, from 0 to 1
    state: Values | None = None  # all sources' values, once they are known
    monitored: bool = True


@dataclass
class FramesState:
    """What is remembered between samples."""

    frames: list[Frame] = field(default_factory=list)  # the last finished one, then those waiting
    time: float = -inf  # of the last sample
    framed: float = -inf  # of the last frame
    carry: float = 0.0  # how late the last one was, when the stride is not whole
    ahead: float = 0.0  # samples by which the source runs early
    thinned: int = 0  # early samples skipped since the last frame
    was_hurried: bool = False  # the source ran early in the step before too
    mode: str = ""
    speed: float = 1.0


class Frames(FramesState):
    """Picks frames at the trained rate. They are real samples, never interpolated."""

    def __init__(self, lead: Stream, layout: Layout, counts: Counter[str]) -> None:
        pace, self.step, self._period = layout.pace, 1 / layout.rate, 1 / lead.layout.rate
        super().__init__()
        self.lead, self._counts, self._stride = lead, counts, pace.stride
        self.durations: deque[float] = deque(maxlen=4096)  # of the latest steps, scored or not
        # The longest step, and the most samples by which the source may run ahead.
        skipped, burst = (ceil(pace.stride) - 1) * self._period, pace.burst or inf
        self._by_stamp = skipped + (pace.stamp_gap or inf), burst
        self._by_arrival = skipped + max(pace.stamp_gap or inf, ARRIVAL_JITTER), 10 * burst

    @property
    def due(self) -> float:
        """When to place the lead's late samples, even if no further one has come."""
        late = self.lead.clock.late
        return self.lead.heard + max(1.25 * PATIENCE, 3.5 * self._period) if late else inf

    def advance(self) -> None:
        """Take the samples that the lead's clock has placed."""
        samples = self.lead.samples
        placed = len(samples) - self.lead.clock.late
        for sample in samples[:placed]:
            self._take(sample)
        del samples[:placed]

    def restart(self, newest: bool = False) -> None:
        """Make the next sample, or the `newest` one, a frame with none before it."""
        samples = self.lead.samples
        self.lead.clock.settle(samples)
        kept = [samples.pop()] if newest and samples else []
        self.advance()
        samples += kept
        self.time = self.framed = -inf

    def _take(self, sample: Sample) -> None:
        time, period, step = sample.time, self._period, self.step
        gap, seconds, self.time = time - self.time, time - self.framed, time
        longest, burst = self._by_arrival if self.lead.stamp == NO_STAMP else self._by_stamp
        ahead = self.ahead + EARLY - gap / period
        self.ahead = 0.0 if ahead < 0 else min(ahead, 2 * burst)
        hurried, lateness = ahead > burst, seconds + self.carry - step
        if (hurried or self._stride > 1) and lateness < -(gap if hurried else period) / 2:
            if hurried:
                self.thinned += 1
                self._counts["thinned"] += 1
            return
        self.carry = lateness if self._stride % 1 and abs(lateness) < period else 0.0
        obstacle = "gaps" if seconds > longest else ""
        if seconds == inf:
            obstacle, seconds = "start", 0.0
        elif self.thinned and not obstacle:
            # A faster source is thinned at every step. Stamps that are only too dense come slowly.
            waited = sample.arrival - self.frames[-1].sample.arrival
            if not self.was_hurried or waited > step + EARLY * self.thinned * period:
                obstacle, seconds = "mistimed", 0.0
        self.durations.append(seconds)
        self.framed, self.was_hurried, self.thinned = time, hurried or self.thinned > 0, 0
        clock = self.lead.clock
        due = time + clock.age if clock.real_time else sample.arrival
        self.frames.append(Frame(sample, due, seconds, obstacle, self.mode, self.speed))
