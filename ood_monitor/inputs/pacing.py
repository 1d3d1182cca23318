"""The lead source's samples to frames: the moments at which the robot's state is taken."""

from collections import Counter
from dataclasses import dataclass
from math import ceil, inf

from ood_monitor.inputs.clock import Clock, Reading
from ood_monitor.inputs.stream import NO_STAMP, Sample
from ood_monitor.robot.layout import Layout

EARLY = 0.75  # of a period: samples that come sooner than this are running ahead
ARRIVAL_JITTER = 0.01  # seconds by which any computer may deliver a message late
_LEAP = 0.5  # seconds: if stamps gain more on arrival times in one gap, their clock has stepped
_WAIT = 0.1  # seconds to wait for the sample that tells a delay from a loss
_DRIFT = 5.0  # periods, over the last 50, by which stamps may part from arrival times


@dataclass(slots=True)
class Frame:
    """A sample of the lead source that begins or ends a transition."""

    sample: Sample
    steps: int  # since the frame before; 0 if that is unknown
    obstacle: str = ""  # why no transition leads here from the frame before; a key of `counts`


class Pacer:
    """Picks frames at the trained rate. They are real samples, never interpolated."""

    def __init__(self, layout: Layout, counts: Counter[str], times_arrivals: bool) -> None:
        pace, lead = layout.pace, layout.sources[layout.pace.lead]
        self._counts, self._period, self._step = counts, 1 / lead.rate, 1 / layout.rate
        self._every, self._whole = pace.stride == 1, float(pace.stride).is_integer()
        skipped = (ceil(pace.stride) - 1) * self._period
        burst = pace.burst or inf
        # The longest step, and the most samples by which the source may run ahead.
        self._by_stamp = skipped + (pace.stamp_gap or inf), burst
        longest = skipped + max(pace.arrival_gap or inf, ARRIVAL_JITTER)
        self._by_arrival = longest, max(burst, lead.timeout * lead.rate)
        self.clock = Clock(self._period, lead.is_steady)
        self.arrival_clock = Clock(self._period, lead.is_steady and times_arrivals)
        self.unplaced: list[Sample] = []  # that a clock has not yet decided about
        self.time = self.arrival = -inf  # of the last sample that was placed
        self.elapsed = 0.0  # since the last frame
        self.carry = 0.0  # how late that frame was, when the stride is not whole
        self.ahead = 0.0  # samples by which the source runs early
        self.thinned = self.thinned_before = 0  # early samples skipped: this step, last step
        self.framed = -inf  # arrival of the last frame
        self.prompt = False  # the last sample arrived a period after the one before
        self.drift = 0.0  # seconds by which arrival times have lately gained on the stamps
        self.real_time = True  # stamps keep pace with arrival times, unlike a slow simulator's

    def add(self, sample: Sample) -> list[Frame]:
        """Take the lead's next sample, and return the frames that are now certain."""
        raw = sample.arrival if sample.stamp == NO_STAMP else sample.stamp
        if not self.unplaced and self.clock.is_punctual(raw):
            sample.time, sample.due, times = raw, sample.arrival, []
            if self.arrival_clock.is_punctual(sample.arrival):
                return [frame] if (frame := self._frame(sample)) else []
        else:
            times = self.clock.read(raw)
        self.unplaced.append(sample)
        return self._frames(times, self.arrival_clock.read(sample.arrival))

    @property
    def due(self) -> float:
        """When to place the `unplaced` samples, even if no further sample has come."""
        return self.unplaced[-1].arrival + max(_WAIT, 3.5 * self._period) if self.unplaced else inf

    def decide(self) -> list[Frame]:
        """Return the frames that waited for a next sample."""
        return self._frames(self.clock.decide(), self.arrival_clock.decide())

    def restart(self) -> list[Frame]:
        """Return the last frames, and make the next sample a frame with none before it."""
        frames = self._frames(self.clock.restart(), self.arrival_clock.restart())
        self.time = -inf
        return frames

    def _frames(self, times: list[Reading], arrivals: list[Reading]) -> list[Frame]:
        samples = self.unplaced
        last = len(samples) - len(self.clock.undecided)
        for sample, reading in zip(samples[last - len(times) :], times, strict=False):
            sample.time, sample.after_loss, sample.sure = reading
        arrived = len(samples) - len(self.arrival_clock.undecided)
        for sample, reading in zip(samples[arrived - len(arrivals) :], arrivals, strict=False):
            sample.due = reading.time
        count = min(last, arrived) if self.real_time else last
        if count > arrived:
            for sample in samples[arrived:]:
                sample.due = sample.arrival
            self.arrival_clock.restart()
        self.unplaced = samples[count:]
        return [frame for sample in samples[:count] if (frame := self._frame(sample))]

    def _frame(self, sample: Sample) -> Frame | None:
        gap, wait = sample.time - self.time, sample.arrival - self.arrival
        self.time, self.arrival = sample.time, sample.arrival
        if gap == inf:
            self.elapsed = self.carry = self.ahead = 0.0
            self.thinned, self.thinned_before, self.framed = 0, 0, sample.arrival
            return Frame(sample, 0, "start")
        period, was_prompt = self._period, self.prompt
        self.prompt = abs(wait - period) < period / 4
        if gap - wait > (EARLY * period if self.prompt and was_prompt else _LEAP):
            self.time = -inf  # the stamps stepped ahead while the messages went on
            return self._frame(sample)
        self.drift = 0.98 * self.drift + min(max(wait - gap, -2 * period), 2 * period)
        self.real_time = abs(self.drift) < _DRIFT * period
        longest, burst = self._by_arrival if sample.stamp == NO_STAMP else self._by_stamp
        self.elapsed += gap
        ahead = self.ahead + EARLY - gap / self._period
        self.ahead = min(ahead, 2 * burst) if ahead > 0 else 0.0
        hurried = ahead > burst
        if (hurried or not self._every) and not self._is_due(gap if hurried else self._period):
            self.thinned += hurried
            if hurried:
                self._counts["thinned"] += 1
            return None
        frame = Frame(sample, max(1, round(self.elapsed / self._step)))
        if self.elapsed > longest:
            frame.obstacle = "gaps"
        elif self.thinned and not self._thinning_is_sound(sample):
            frame.steps, frame.obstacle = 0, "mistimed"
        self.thinned, self.thinned_before = 0, self.thinned
        self.elapsed, self.framed = 0.0, sample.arrival
        return frame

    def _is_due(self, gap: float) -> bool:
        lateness = self.elapsed + self.carry - self._step
        if lateness < -gap / 2:
            return False
        if not self._whole:
            self.carry = lateness if lateness < self._period else 0.0
        return True

    def _thinning_is_sound(self, sample: Sample) -> bool:
        """Say whether the source really runs faster, and its stamps are not merely too dense."""
        waited = sample.arrival - self.framed
        at_trained_pace = waited > self._step + EARLY * self.thinned * self._period
        return bool(self.thinned_before) and not (at_trained_pace and not self.real_time)
