"""Periods, timeouts and tolerances from the times of nominal messages."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.inputs.clock import Clock, Reading
from ood_monitor.inputs.pacing import EARLY
from ood_monitor.robot.transitions import Floats

LEAST_TIMEOUT = 0.5  # seconds; a busy computer or a radio link stalls for less

_EXAMINED = 20_000  # times of a recording
_FEW = 20
_WINDOW = 64  # messages; longer than a driver's bursts


def is_regular(gaps: Floats) -> bool:
    """Whether most gaps are near their median, and that is also the pace over longer spans."""
    median = np.median(gaps)
    near = np.mean(np.abs(gaps - median) < 0.25 * median)
    return bool(near > 0.7 and _local_period(gaps) < 1.5 * median)


def _local_period(gaps: Floats) -> float:
    window = min(_WINDOW, len(gaps) // 4 + 1)
    return float(np.median(np.convolve(gaps, np.full(window, 1 / window), "valid")))


def usual_period(gaps: Floats, may_idle: bool) -> float:
    """Estimate the time between messages, unmoved by dropouts, silences and bursts."""
    median = np.median(gaps)
    if may_idle:
        return float(np.median(gaps[gaps > 0]))
    if is_regular(gaps):
        return float(gaps[np.abs(gaps - median) < 0.5 * median].mean())
    # With very coarse times the local period is zero, so fall back on the mean of all gaps.
    return float(gaps[gaps <= _WINDOW * _local_period(gaps)].mean() or gaps.mean())


def read_clock(times: Floats, period: float) -> list[Reading]:
    """Give what a running `Clock` makes of a recording's first times."""
    clock = Clock(period, steady=True)
    return [reading for time in times[:_EXAMINED].tolist() for reading in clock.read(time)]


def is_steady(runs: Sequence[Floats], period: float) -> bool:
    """Say whether the times are a fixed pace plus delays, with few samples lost."""
    readings = [read_clock(times, period) for times in runs]
    gaps = np.concatenate([np.diff([reading.time for reading in run]) for run in readings])
    return len(gaps) >= _FEW and bool(np.mean(np.abs(gaps - period) < 0.25 * period) > 0.85)


def is_multiple(rate: float, other: float) -> bool:
    """Say whether one rate is a whole multiple of the other."""
    ratio = max(rate, other) / min(rate, other)
    return abs(ratio - round(ratio)) < 0.01 * ratio


def fixed_place(runs: Sequence[ArrayLike], leads: Sequence[ArrayLike], grid: float) -> float | None:
    """Give the time from the lead's samples to a source's, modulo `grid`, if it hardly varies."""
    parts = [np.empty(0)]
    for times, lead in zip(map(np.asarray, runs), map(np.asarray, leads), strict=True):
        if len(lead):
            times = times[(times >= lead[0]) & (times <= lead[-1])]
            parts.append(times - lead[np.searchsorted(lead, times, side="right") - 1])
    turns = np.concatenate(parts) / grid
    if len(turns) < _FEW:
        return None
    middle = np.angle(np.exp(2j * np.pi * turns).mean()) / (2 * np.pi)
    errors = (turns - middle + 0.5) % 1 - 0.5
    return float(middle + np.median(errors)) * grid if np.mean(abs(errors) < 0.25) > 0.95 else None


def timeout_for(gaps: Floats, period: float, may_idle: bool) -> float:
    """Allow twice the longest ordinary gap. Longer ones are dropouts, or rest."""
    ordinary = 3 * period if may_idle else max(1.0, 10 * period)
    longest = gaps[gaps <= ordinary].max(initial=0.0)
    return float(f"{max(LEAST_TIMEOUT, 4 * period, 2 * longest):.3g}")


def longest_hold(gaps: Floats, period: float, timeout: float) -> float:
    """Give the age beyond which a sample should have been followed by another."""
    ordinary = gaps[gaps <= timeout]
    return max(1.25 * period, 1.1 * float(np.quantile(ordinary, 0.99)) if len(ordinary) else 0.0)


def longest_step(gaps: Floats, period: float, timeout: float) -> float:
    """Give the gap beyond which a message is taken to be missing."""
    jitter = 0.0 if is_regular(gaps) else 1.25 * float(np.quantile(gaps[gaps <= timeout], 0.99))
    return min(max(1.75 * period, jitter), timeout)


def longest_burst(runs: Sequence[Floats], period: float) -> float:
    """Give the most messages by which the source ever ran early, as the pacer counts them."""
    totals = [np.cumsum(EARLY - gaps / period) for gaps in runs if len(gaps)]
    return max(float((x - np.minimum.accumulate(np.minimum(x, 0))).max()) for x in totals)
