"""From the peaks of healthy stretches to thresholds and a limit, and what they can be trusted for.

Runs differ more than steps do. So the unit of evidence is a *stretch*, a run or up to a minute of
one, and every limit is judged on folds of stretches that had no part in setting it.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.rule import Thresholds
from ood_monitor.training.data import Indices
from ood_monitor.training.settings import Settings

_PER_BUDGET = 0.05  # the power of the budget by which the least limit falls, from 1 at the default
_WARNED = 0.2  # share of healthy stretches that may warn
_ACCIDENTS = 3  # stretches at most, and a fifth of all: more are the robot's nature
_APART = 1.5  # how far an accident or a marked fault lies above every usual stretch
_CLEAR = 1.1  # the room that is left on either side of a threshold
_JUMP, _BEYOND = 4.5, 2.0  # of a command's bounds: times its largest jump; widths of its range
_ANYWHERE = 5.0  # widths, for a target
_SMOOTH = 0.2  # of its range: a command that never moves further in a step is a target


class Evidence(NamedTuple):
    """What each healthy stretch showed. It holds no recording."""

    peaks: Floats  # (stretches, times, 2 x channels): each window's highest
    commands: Floats  # (stretches, 3, commands): the largest jump, the least, the most. Or NaN.
    seconds: Floats
    fold: Indices
    usual: Flags  # false for an accident, which sets no limit

    def part(self, chosen: Flags) -> "Evidence":
        """Return the `chosen` stretches."""
        return Evidence(*(column[chosen] for column in self))  # type: ignore[arg-type]


def find_accidents(peaks: Floats, channels: Sequence[Channel], typical: Floats) -> Flags:
    """Mark the few stretches that stand far above the rest, as a shove or a fall does."""
    logs = np.log(peaks + 1e-9)
    middle, upper = np.quantile(logs, (0.5, 0.75), axis=0)
    tamed = np.exp(np.minimum(logs, middle + 3 * (upper - middle)))
    shares = _highest(peaks, Thresholds.of(channels, typical, tamed).stop)
    usual = np.sort(shares)[-1 - min(_ACCIDENTS, len(shares) // 5)]
    return np.asarray(shares > max(1.0, _APART * usual))


def set_thresholds(
    evidence: Evidence, channels: Sequence[Channel], typical: Floats, budget: float
) -> Thresholds:
    """Return thresholds whose `warning` and `stop` include their calibrated limits."""
    usual = evidence.part(evidence.usual | ~evidence.usual.any())
    plain = Thresholds.of(channels, typical, usual.peaks)
    shares = np.zeros((2, len(usual.peaks)))
    for fold in np.unique(usual.fold):
        held = usual.fold == fold
        others = Thresholds.of(channels, typical, usual.peaks[~held]) if not held.all() else plain
        shares[:, held] = [_highest(usual.peaks[held], each) for each in others[2:]]

    # Nothing is extrapolated beyond the stretches seen: a limit that pretended to would be blind.
    chance = min(max(budget * usual.seconds.mean() / 3600, 1 / (len(usual.peaks) + 1)), 0.5)
    middle, upper = np.log(np.quantile(shares[1], (0.5, 0.84)) + 1e-9)
    tail = np.exp(middle + (upper - middle) * NormalDist().inv_cdf(1 - chance))
    tail = min(tail, _CLEAR * shares[1].max())  # runs at rest would widen it without end
    limit = max(tail, (budget / Settings.false_stops_per_hour) ** -_PER_BUDGET)
    stop = np.maximum(plain.stop * limit, _CLEAR * usual.peaks.max(axis=0))
    warning = plain.warning * max(1.0, np.quantile(shares[0], 1 - _WARNED))
    return plain._replace(warning=np.minimum(warning, 0.9 * stop), stop=stop)


def catching(thresholds: Thresholds, healthy: Floats, faults: Floats, known: Flags) -> Thresholds:
    """Lower, for each of the `faults` that would pass, the window that tells it best from health.

    It must clear the `healthy` peaks by far or, failing that and if it is `known` to have stopped,
    at all.
    """
    stop, floor = thresholds.stop.copy(), np.maximum(healthy.max(axis=0), thresholds.reach)
    for peaks, stopped in zip(faults, known, strict=True):
        best = np.unravel_index((peaks / floor).argmax(), peaks.shape)
        most, least = peaks[best] / _CLEAR, _CLEAR * floor[best]
        if _highest(peaks[None], stop) < _CLEAR and most > least * (1.0 if stopped else _APART):
            stop[best] = min(stop[best], most, np.sqrt(_APART * least * most))
    return thresholds._replace(warning=np.minimum(thresholds.warning, 0.9 * stop), stop=stop)


def command_bounds(commands: Floats, followed: Flags) -> Floats:
    """Return (3, commands): the largest jump that is let through, and the least and most value."""
    commands = commands[np.isfinite(commands).all(axis=(1, 2))]
    free = np.tile([[np.inf], [-np.inf], [np.inf]], len(followed))
    if not commands.size:
        return free
    jump, low, high = commands[:, 0].max(0), commands[:, 1].min(0), commands[:, 2].max(0)
    width = high - low
    # A target may lead far, but not at once. Any other command must stay near its range.
    target = followed | (jump < _SMOOTH * width)
    if followed.any():  # a joint that hardly moved is no more delicate than the others
        jump[followed] = np.maximum(jump, np.median(jump[followed]))[followed]
    jump = np.maximum(_JUMP * jump, _SMOOTH * width)
    room = np.where(target, _ANYWHERE * np.maximum(width, np.median(width)), _BEYOND * width)
    bounds = np.array([jump, low - room, high + room])
    return np.where([target & (jump > 0), *[width > 0] * 2], bounds, free)


def held_out_stops(
    evidence: Evidence, channels: Sequence[Channel], typical: Floats, followed: Flags, budget: float
) -> Flags:
    """Mark the stretches that stop, or have a command refused, under limits set without them."""
    stopped = np.zeros(len(evidence.peaks), bool)
    for fold in np.unique(evidence.fold):
        held = evidence.fold == fold
        others, own = evidence.part(~held | held.all()), evidence.part(held)
        stop = set_thresholds(others, channels, typical, budget).stop
        jump, low, high = command_bounds(others.commands[others.usual], followed)
        largest, least, most = own.commands.swapaxes(0, 1)
        refused = ((largest > jump) | ((least < low) | (most > high)) & ~followed).any(axis=1)
        stopped[held] = refused | (_highest(own.peaks, stop) >= 1)
    return stopped


def _highest(peaks: Floats, thresholds: Floats) -> Floats:
    return np.asarray((peaks / thresholds).max(axis=(1, 2)))
