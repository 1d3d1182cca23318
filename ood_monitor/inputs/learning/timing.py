"""Periods, timeouts and tolerances from the times of nominal messages."""

from collections.abc import Sequence
from math import nan

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.clock import Clock, Sample
from ood_monitor.inputs.counts import CHECK_TIMES
from ood_monitor.robot.schema import Feed
from ood_monitor.robot.transitions import Floats

_LEAST_TIMEOUT = 0.5  # seconds; a busy computer or a radio link stalls for less
_EXAMINED = 20_000  # times of a recording
_FEW = 20
_WINDOW = 64  # messages; longer than a driver's bursts


class Times:
    """One source's (arrival, stamp) rows in each recording, less duplicates and late messages."""

    def __init__(self, feed: Feed, runs: list[Floats], stamped: bool, may_idle: bool) -> None:
        advancing = sum(np.sum(np.diff(run[:, 1]) > 0) for run in runs)
        self.by_stamp = bool(stamped and advancing > 0.25 * sum(map(len, runs)))
        self.may_idle, key = may_idle, int(self.by_stamp)
        steps = [np.diff(run[:, key], prepend=-np.inf) for run in runs]
        fresh = [step > 0 if key else step >= 0 for step in steps]
        self._runs = [run[kept] for run, kept in zip(runs, fresh, strict=True)]
        gaps = np.concatenate([step[kept] for step, kept in zip(steps, fresh, strict=True)])
        self._gaps = gaps = gaps[gaps < np.inf]
        if not (gaps.any() or may_idle):
            on_change = "If it is sent only on change, give it `idle: hold`."
            raise MonitorError(
                f"{feed.key} has no two messages at different times, so its rate is unknown. "
                + (on_change if feed.topic else CHECK_TIMES)
            )
        self.period, self.regular = _usual_period(gaps, may_idle) if gaps.any() else (1.0, False)
        placed = np.concatenate([np.diff(run) for run in self._series(self.by_stamp, True)])
        even = len(placed) >= _FEW and np.mean(abs(placed / self.period - 1) < 0.25) > 0.85
        self.steady = bool(even) and not _wanders(gaps / self.period)

    def timeout(self, others: Sequence[float]) -> float:
        """Allow twice the longest ordinary gap. Longer ones are dropouts, or rest."""
        gaps = np.concatenate([self._gaps, others, *(np.diff(run[:, 0]) for run in self._runs)])
        ordinary = 3 * self.period if self.may_idle else max(1.0, 10 * self.period)
        longest = gaps[gaps <= ordinary].max(initial=0.0)
        return float(f"{max(_LEAST_TIMEOUT, 4 * self.period, 2 * longest):.3g}")

    def usual_longest(self, timeout: float) -> float:
        """Give the gap that 99% of the ordinary ones stay under."""
        return float(np.quantile([0.0, *self._gaps[self._gaps <= timeout]], 0.99))

    def skew_from(self, lead: "Times") -> float:
        """Give the median of how far its stamps run ahead of the lead's; NaN without stamps."""
        skews = [np.empty(0)]
        for own, other in zip(self._runs, lead._runs, strict=True):
            if len(other):
                ahead = np.interp(own[:, 0], other[:, 0], other[:, 1] - other[:, 0])
                skews.append(own[:, 1] - own[:, 0] - ahead)
        known = np.concatenate(skews)
        return float(np.nanmedian(known)) if np.isfinite(known).any() else nan

    def place_after(self, lead: "Times", by_stamp: bool) -> float | None:
        """Give the time from the lead's samples to its own, modulo a period, if it is fixed."""
        grid = min(self.period, lead.period)
        for smooth in {False, self.steady}:  # delays can hide the place in the raw times
            parts = [np.empty(0)]
            pairs = zip(self._series(by_stamp, smooth), lead._series(by_stamp, smooth), strict=True)
            for own, other in pairs:
                inside = own[(own >= other[0]) & (own <= other[-1])] if len(other) else own[:0]
                parts.append(inside - other[np.searchsorted(other, inside + grid / 4) - 1])
            if len(turns := np.concatenate(parts) / grid) >= _FEW:
                middle = np.angle(np.exp(2j * np.pi * turns).mean()) / (2 * np.pi)
                errors = (turns - middle + 0.5) % 1 - 0.5
                if np.mean(abs(errors) < 0.25) > 0.95:
                    return float(middle + np.median(errors)) * grid
        return None

    def _series(self, by_stamp: bool, smooth: bool) -> list[Floats]:
        """Give each recording's first times, raw or as a running clock places them."""
        series = []
        for run in self._runs:
            clock, samples = Clock(self.period, smooth), []
            times = run[:_EXAMINED, int(by_stamp)]
            for time in times[times >= np.fmax.accumulate(times)].tolist():
                samples.append(Sample((), time, 0, time, time))
                clock.read(samples)
            series.append(np.array([sample.time for sample in samples]))
        return series


def _usual_period(gaps: Floats, may_idle: bool) -> tuple[float, bool]:
    """Estimate the period, unmoved by dropouts and bursts, and say if most gaps are near it."""
    if may_idle:
        return float(np.median(gaps[gaps > 0])), False
    median, window = np.median(gaps), min(_WINDOW, len(gaps) // 4 + 1)
    local = np.median(np.convolve(gaps, np.full(window, 1 / window), "valid"))
    if np.mean(abs(gaps - median) < 0.25 * median) > 0.7 and local < 1.5 * median:
        return float(gaps[abs(gaps - median) < 0.5 * median].mean()), True
    # With very coarse times the local period is zero, so fall back on the mean of all gaps.
    return float(gaps[gaps <= _WINDOW * local].mean() or gaps.mean()), False


def _wanders(gaps: Floats) -> bool:
    """Tell real unevenness from delays, which lengthen one gap and shorten the next."""
    errors = (gaps - np.median(gaps)) * (gaps < 1.7)
    catches_up = errors[1:] @ errors[:-1] < -0.2 * errors @ errors
    return bool(not catches_up and np.quantile(abs(errors), 0.75) > 0.03)
