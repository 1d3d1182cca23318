"""What a command means while it is silent, as far as the recordings show."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.proposal.behaviour import Signal
from ood_monitor.robot.transitions import Floats

_LEAST = 0.5  # seconds; the shortest timeout that training gives
_LONG = 3.0  # seconds; longer than a base waits for its next command


class Silence(NamedTuple):
    """A gap in a command."""

    run: int
    start: float
    end: float
    after_zero: bool


def is_silence(gap: float | Floats, usual: float) -> Any:
    """Tell a silence from the `usual` gap between commands."""
    return gap > max(_LEAST, 3 * usual)


def silences_in(signals: Sequence[Signal]) -> list[Silence]:
    """Find the gaps in the columns of one command."""
    found = []
    for run, (times, _) in signals[0].traces.items():
        gaps = np.diff(times)
        for row in np.flatnonzero(is_silence(gaps, np.median(gaps) if len(gaps) else 0)):
            zero = not any(signal.at(run, times[row : row + 1])[0] for signal in signals)
            found.append(Silence(run, times[row], times[row + 1], zero))
    return found


def idle_keys(
    silences: Sequence[Silence], velocity: bool, late: bool, speeds: Sequence[Signal]
) -> tuple[dict[str, Any], str]:
    """Return the keys for a command that may fall silent, and the reason.

    `late` says that it is missing at either end of a run. `speeds` are the measured velocities.
    """
    busy = [each for each in silences if not each.after_zero]
    zero = "Silence counts as a command of zero. Remove `idle` to stop on silence."
    if velocity:
        # Most bases halt when commands cease. Choose `hold` only if this one clearly kept moving.
        held = [each.end - each.start for each in busy if _keeps_moving(each, speeds)]
        longest = max(held, default=0.0)
        if len(held) > 0.8 * len(busy) and (len(held) >= 5 or longest > _LONG):
            return {"idle": "hold"}, f"The robot kept moving through {len(held)} silences."
        if held and len(held) == len(busy):
            waits = f" The robot kept moving through a silence of {longest:.2g} s."
            return {"idle": 0, "timeout": math.ceil(longest * 20) / 20}, zero + waits
        return {"idle": 0}, zero
    if silences and len(busy) <= 0.2 * len(silences):
        return {"idle": 0}, zero
    if silences or late:
        return {"idle": "hold"}, "It falls silent at times. Its last command is taken to hold."
    return {}, ""


def _keeps_moving(silence: Silence, speeds: Sequence[Signal]) -> bool:
    times = np.linspace(silence.start, silence.end, 11)[:-1]
    scaled = [each.at(silence.run, times) / np.abs(each.finite).max() for each in speeds]
    speed = np.sqrt(np.nansum(np.square(scaled), axis=0)) if speeds else np.ones(1)
    return bool(speed[-1] > 0.5 * speed.max())
