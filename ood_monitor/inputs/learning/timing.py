"""Periods, timeouts and tolerances from the times of nominal messages."""

from collections.abc import Sequence

import numpy as np

from ood_monitor.inputs.clock import Clock, Sample
from ood_monitor.inputs.frames import EARLY
from ood_monitor.robot.transitions import Floats

_LEAST_TIMEOUT = 0.5  # seconds; a busy computer or a radio link stalls for less
_EXAMINED = 20_000  # times of a recording
_FEW = 20
_WINDOW = 64  # messages; longer than a driver's bursts


def _is_regular(gaps: Floats) -> bool:
    """Say whether most gaps are near their median, and that is also the pace over longer spans."""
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
    if _is_regular(gaps):
        return float(gaps[np.abs(gaps - median) < 0.5 * median].mean())
    # With very coarse times the local period is zero, so fall back on the mean of all gaps.
    return float(gaps[gaps <= _WINDOW * _local_period(gaps)].mean() or gaps.mean())


def placed(times: Floats, period: float) -> Floats:
    """Give what a running `Clock` makes of a recording's first times."""
    clock, samples = Clock(period, steady=True), []
    for time in times[:_EXAMINED].tolist():
        samples.append(Sample((), time, 0, time, time))
        clock.read(samples)
    return np.array([sample.time for sample in samples])


def is_steady(runs: Sequence[Floats], period: float) -> bool:
    """Say whether the times are a fixed pace plus delays, with few samples lost."""
    gaps = np.concatenate([np.diff(placed(times, period)) for times in runs])
    if len(gaps) < _FEW or np.mean(np.abs(gaps - period) < 0.25 * period) < 0.85:
        return False
    # A delay lengthens one gap and shortens the next. A loop whose rate wanders never catches up.
    raw = np.concatenate([np.diff(times) for times in runs]) / period
    errors = (raw - np.median(raw)) * (raw < 1.7)
    wanders = errors[1:] @ errors[:-1] > -0.2 * errors @ errors
    return not (wanders and np.quantile(abs(errors), 0.75) > 0.03)


def fixed_place(runs: Sequence[Floats], leads: Sequence[Floats], grid: float) -> float | None:
    """Give the time from the lead's samples to a source's, modulo `grid`, if it hardly varies."""
    parts = [np.empty(0)]
    for times, lead in zip(runs, leads, strict=True):
        if len(lead):
            inside = times[(times >= lead[0]) & (times <= lead[-1])]
            parts.append(inside - lead[np.searchsorted(lead, inside + grid / 4) - 1])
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
    return float(f"{max(_LEAST_TIMEOUT, 4 * period, 2 * longest):.3g}")


def usual_longest(gaps: Floats, timeout: float) -> float:
    """Give the gap that 99% of the ordinary ones stay under."""
    ordinary = gaps[gaps <= timeout]
    return float(np.quantile(ordinary, 0.99)) if len(ordinary) else 0.0


def longest_step(gaps: Floats, period: float, timeout: float) -> float:
    """Give the gap beyond which a message is taken to be missing."""
    jitter = 0.0 if _is_regular(gaps) else 1.25 * usual_longest(gaps, timeout)
    return min(max(1.75 * period, jitter), timeout)


def longest_burst(runs: Sequence[Floats], period: float) -> float:
    """Give the most messages by which the source ever ran early, as `Frames` counts them."""
    totals = [np.cumsum(EARLY - gaps / period) for gaps in runs if len(gaps)]
    return max(float((x - np.minimum.accumulate(np.minimum(x, 0))).max()) for x in totals)
