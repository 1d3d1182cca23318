"""What a command means while it is silent, as far as the recordings show."""

import math
from collections.abc import Sequence

import numpy as np

from ood_monitor.proposal.behaviour import Signal

_LEAST = 0.5  # seconds; the shortest timeout that training gives
_LONG = 3.0  # seconds; longer than a base waits for its next command
_ZERO = "Silence counts as a command of zero. Remove `idle` to stop on silence."


def idle_keys(
    command: Sequence[Signal], velocity: bool, late: bool, speeds: Sequence[Signal]
) -> tuple[dict[str, object], str]:
    """Return the keys for a command that may fall silent, and the reason.

    `late` says that it is missing at either end of a run. `speeds` are the measured velocities.
    """
    silences = busy = 0  # all, and those after a command that was not zero
    held: list[float] = []  # the lengths of those that the robot kept moving through
    for run, (times, _) in command[0].traces.items():
        gaps = np.diff(times)
        usual = float(np.median(gaps)) if len(gaps) else 0.0
        usual *= bool(usual < _LEAST or np.ptp(gaps) < usual)  # none, if it is sent only on change
        for row in np.flatnonzero(gaps > max(_LEAST, 3 * usual))[:1000]:
            silences, moments = silences + 1, np.linspace(times[row], times[row + 1], 11)[:-1]
            if any(signal.at(run, moments)[0] for signal in command):
                scaled = [each.at(run, moments) / np.abs(each.finite).max() for each in speeds]
                speed = np.sqrt(np.nansum(np.square(scaled), axis=0)) if speeds else np.ones(1)
                busy, held = busy + 1, held + [float(gaps[row])] * int(speed[-1] > speed.max() / 2)
    # Most bases halt when commands cease. Choose `hold` only if this one clearly kept moving.
    if velocity and len(held) > 0.8 * busy and (len(held) >= 5 or max(held) > _LONG):
        return {"idle": "hold"}, f"The robot kept moving through {len(held)} silences."
    if velocity and held and len(held) == busy:
        waits = f" The robot kept moving through a silence of {max(held):.2g} s."
        return {"idle": 0, "timeout": math.ceil(max(held) * 20) / 20}, _ZERO + waits
    if velocity or (silences and busy <= 0.2 * silences):
        return {"idle": 0}, _ZERO
    return {"idle": "hold"} if silences or late else {}, "Its last command holds through a silence."
