"""The clock model: when a sample was measured, and how sure that is.

A sensor measures at a steady pace, but a computer stamps and delivers each sample late, by a
different amount. No sample is ever early. So the times of measurement lie on a line just under the
raw times, and a `Clock` follows that line.

A sample far above the line is either late, or follows lost ones. The next samples tell which: after
a delay they catch up with the line, and after a loss they stay above it.
"""

from math import inf
from typing import NamedTuple

_LATE = 0.7  # periods above the line: a later sample may follow a lost one
_PUNCTUAL = 0.1  # periods: a precise source's sample this near the line keeps its raw time
_CATCHING_UP = 0.75  # periods: a shorter gap is part of a burst
_PULL = 0.1  # share of a sample's lateness by which it lifts the line, less with jitter
_LEARNING = 0.02  # share of a gap that goes into the period and the jitter
_SLACK = 0.15  # share by which the period may be learned away from the pace
_PRECISE = 0.03  # periods: a source with less jitter is precise
_LONGEST_DELAY = 0.08  # seconds for which a jittery source may still catch up; 4 samples at least
_PACE_GAPS = 12  # gaps from which a new pace is judged
_MOST_UNDECIDED = 1.0  # seconds' worth of samples that may wait for a decision
_MOST_GUESSES = 3  # losses that could not be located: more make the clock erratic
_SLOWER = 3  # long gaps in a row that mean a slower source, and not losses


class Reading(NamedTuple):
    """What a clock makes of one sample."""

    time: float  # when it was measured
    after_loss: bool = False  # samples are missing just before it
    sure: bool = True  # false if it is unknown whether a loss came before it or after it


class Clock:
    """Follows one source's stamps, or its arrival times. An unsteady source's are left alone."""

    def __init__(self, period: float, steady: bool) -> None:
        self._trained, self._steady, self._near = period, steady, _PUNCTUAL * period
        self.pace = self.period = period  # `pace` changes in jumps; `period` fine-tunes it
        self.gaps: list[float] = []  # recent intervals between raw times
        self.jitter = 0.0  # usual error of a gap, in periods
        self.time = self.raw = -inf  # of the last sample that was placed
        self.undecided: list[float] = []  # raw times of the samples since then
        self.gaps_in_a_row = 0
        self.guesses = 0.0  # losses that could not be located, in about the last 100 samples

    @property
    def precise(self) -> bool:
        """Whether the jitter is so small that the raw times need no correction."""
        return self.jitter < _PRECISE

    @property
    def erratic(self) -> bool:
        """Whether delays and losses are so hard to tell apart that some readings will be wrong."""
        return self.guesses > _MOST_GUESSES

    @property
    def slower(self) -> bool:
        """Whether the source has slowed down, so that its long gaps no longer mean losses."""
        return self.gaps_in_a_row >= _SLOWER or self.period > (1 + _SLACK) * self._trained

    def is_punctual(self, raw: float) -> bool:
        """Accept a raw time that needs no correction. Else return False, and change nothing."""
        if self._steady and self.time > -inf:
            near = -self._near < raw - self.time - self.period < self._near
            if not near or self.undecided or self.jitter >= _PRECISE:
                return False
        self.time = self.raw = raw
        self.gaps_in_a_row, self.guesses, self.gaps = 0, 0.0, []
        return True

    def read(self, raw: float) -> list[Reading]:
        """Take a sample's raw time. Return readings for the oldest samples that lack one."""
        if self.is_punctual(raw):
            return [Reading(raw)]
        self._follow_pace(raw - (self.undecided[-1] if self.undecided else self.raw))
        return self._read(raw)

    def decide(self) -> list[Reading]:
        """Place the undecided samples with what is known."""
        readings = []
        while self.undecided:
            readings += self._accept_loss()
        return readings

    def restart(self) -> list[Reading]:
        """Place the undecided samples, and start a new line at the next sample."""
        readings, self.time = self.decide(), -inf
        return readings

    def _follow_pace(self, gap: float) -> None:
        """Take up a new pace when nearly all recent gaps are longer, or all are shorter."""
        self.gaps.append(gap)
        if len(self.gaps) >= _PACE_GAPS:
            gaps, self.gaps = sorted(self.gaps), []
            faster = gaps[-1] < (1 - _SLACK) * self.period and not self.undecided
            if faster or gaps[len(gaps) // 4] > (1 + _SLACK / 2) * self.period:
                self.pace = self.period = max(gaps[len(gaps) // 2], 1e-6)
                self.guesses = 0.0

    def _read(self, raw: float) -> list[Reading]:
        undecided, period = self.undecided, self.period
        lateness = raw - self.time - (len(undecided) + 1) * period
        if lateness < _LATE * period:
            return self._place(raw, lateness)
        caught_up = undecided and raw - undecided[-1] > _CATCHING_UP * period
        caught_up = caught_up or len(undecided) * self._trained > _MOST_UNDECIDED
        undecided.append(raw)
        patience = 1 if self.precise else max(4, _LONGEST_DELAY / period)
        return self._accept_loss() if caught_up and len(undecided) > patience else []

    def _place(self, raw: float, lateness: float) -> list[Reading]:
        """Put this sample and the undecided ones on the line: none was lost."""
        count, period, first = len(self.undecided) + 1, self.period, self.time
        error = raw - self.raw - count * period
        roughness = 1.0 if count > 1 else min(abs(error) / period, 1.0)
        # The jitter rises faster than it falls, so that a few delays make the source imprecise.
        self.jitter += (roughness - self.jitter) * (0.2 if roughness > self.jitter else _LEARNING)
        learned = period + _LEARNING * error
        least, most = sorted((self._trained, self.pace))
        if lateness > -period / 2 and (1 - _SLACK) * least < learned < (1 + _SLACK) * most:
            self.period = learned
        pull = _PULL * (1 - 0.8 * self.jitter)
        self.time = time = raw if lateness < 0 else raw - (1 - pull) ** count * lateness
        self.raw, self.gaps_in_a_row, self.guesses = raw, 0, 0.99 * self.guesses
        if count == 1:
            return [Reading(time)]
        self.undecided = []
        return [Reading(first + (time - first) * i / count) for i in range(1, count + 1)]

    def _accept_loss(self) -> list[Reading]:
        """Move the line up to the undecided samples: some were lost before them."""
        raws, self.undecided = self.undecided, []
        starts = [raw - i * self.period for i, raw in enumerate(raws)]
        start = min(starts)
        # The loss lies somewhere before the first sample that touches the new line.
        count = 1 + next(i for i, each in enumerate(starts) if each < start + self.period / 4)
        sure = count == 1 and self.precise
        lost = not self.slower
        self.gaps_in_a_row += 1
        self.guesses = 0.99 * self.guesses + (not sure)
        readings = [Reading(start + i * self.period, lost and not i, sure) for i in range(count)]
        self.time, self.raw = readings[-1].time, raws[count - 1]
        for raw in raws[count:]:
            readings += self._read(raw)
        return readings
