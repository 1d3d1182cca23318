"""The model of time: when a sample was measured, and when it was due here.

A sensor measures at a steady pace, but a computer stamps and delivers each sample late, by a
different amount. No sample is ever early. So the times of measurement lie on a line just under the
raw times, and the least recent *age*, arrival less stamp, places that line on our own clock.

A sample far above the line is late, or follows lost ones. The next samples tell which: after a
delay they catch up with the line, and after a loss they stay above it.
"""

from dataclasses import dataclass
from math import inf

from ood_monitor.inputs.events import Values

PATIENCE = 0.08  # seconds for which late samples may still catch up
WINDOW = 0.25  # seconds; the least age is that of the last two such windows

_LATE = 0.7  # periods above the line: a later sample may follow a lost one
_CATCHING_UP = 0.75  # periods: a shorter gap is part of a burst
_SLOWER = 1.07, 6  # periods and gaps: so many longer ones in a row mean a slower source
_PULL = 0.05, 0.2  # share of its lateness by which a sample lifts the line: with jitter, without
_LEARNING = 0.03  # share of a gap that goes into the period and the jitter
_PRECISE = 0.02  # jitter under which a loss can be located


@dataclass(slots=True)
class Sample:
    """One message's values."""

    values: Values
    arrival: float
    nanos: int  # the stamp as it was sent; 0 if there is none
    raw: float  # its stamp, if that is usable, and else its arrival
    time: float  # when it was measured, on the same clock
    sure: bool = True  # false if it is unknown whether a loss came before it or after it


@dataclass(slots=True)
class Clock:
    """Follows one source's times. Those of a source that is not `steady` are left as they are."""

    period: float
    steady: bool
    time: float = -inf  # of the last sample on the line
    raw: float = -inf  # of the last sample
    late: int = 0  # samples that are not yet placed
    slow: int = 0  # long gaps in a row
    jitter: float = 0.0  # share of the samples that were catching up after a delay
    ages: tuple[float, float] = inf, inf  # the least, in the last window and in this one
    since: float = -inf  # when this window began
    pace: float = 1.0  # of our seconds for each of its own: not 1 for a simulator off real time

    @property
    def age(self) -> float:
        """Seconds from a sample's measurement to its arrival, if nothing delays it."""
        return min(self.ages)

    @property
    def real_time(self) -> bool:
        """Whether its seconds are about as long as ours."""
        return 0.85 < self.pace < 1.15

    def read(self, samples: list[Sample]) -> None:
        """Take the last of `samples`, and place all that can now be placed."""
        sample = samples[-1]
        raw, (before, least) = sample.raw, self.ages
        if raw - self.since > WINDOW:
            self.pace = max(1 + (least - before) / (raw - self.since), 0.0) if before < inf else 1.0
            self.ages, self.since = (least, sample.arrival - raw), raw
        elif sample.arrival - raw < least:
            self.ages = before, sample.arrival - raw
        gap, self.raw = raw - self.raw, raw
        self.slow = self.slow + 1 if gap > _SLOWER[0] * self.period else 0
        self.jitter += _LEARNING * ((gap < _CATCHING_UP * self.period) - self.jitter)
        self._place(samples, len(samples))
        if self.late > 2 and gap > _CATCHING_UP * self.period:
            waited = raw - samples[-min(self.late, len(samples))].raw
            if waited > PATIENCE:
                self._lift(samples)

    def settle(self, samples: list[Sample]) -> None:
        """Place the late samples with what is known."""
        while self.late:
            self._lift(samples)

    def forget_ages(self) -> None:
        """Note that the source's clock has stepped."""
        self.ages, self.since = (inf, inf), -inf

    def _place(self, samples: list[Sample], end: int) -> None:
        sample, period, count = samples[end - 1], self.period, self.late + 1
        lateness = sample.raw - self.time - count * period
        if lateness == inf or not self.steady:
            self.time = sample.raw
        elif lateness < _LATE * period:
            delay = (1 - (_PULL[0] if self.jitter > _PRECISE else _PULL[1])) ** count * lateness
            time = sample.raw - delay if delay > 0 else sample.raw
            gap = (time - self.time) / count
            self.time = sample.time = time
            self.period += _LEARNING * (gap - period if gap > 0.8 * period else -0.2 * period)
            if count > 1:
                self.late = 0
                for back in range(1, min(count, end)):
                    samples[end - 1 - back].time = time - back * gap
        else:
            self.late = count

    def _lift(self, samples: list[Sample]) -> None:
        """Move the line up to the late samples: some were lost, or the source is slower."""
        first, self.late = max(len(samples) - self.late, 0), 0
        late = samples[first:]
        if self.slow >= _SLOWER[1] and len(late) > 1:
            self.period = (late[-1].raw - late[0].raw) / (len(late) - 1)
        starts = [sample.raw - i * self.period for i, sample in enumerate(late)]
        # The loss lies somewhere before the first sample that touches the new line.
        start = min(starts)
        count = 1 + next(i for i, each in enumerate(starts) if each < start + self.period / 4)
        for i, sample in enumerate(late[:count]):
            self.time = sample.time = start + i * self.period
            sample.sure = count == 1 and self.jitter < _PRECISE
        for end in range(first + count, len(samples)):
            self._place(samples, end + 1)
