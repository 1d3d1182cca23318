"""The stop rule, whole: errors in, one statistic out.

1. *Glitches.* An error counts only up to the fourth largest of its last twelve. One wild sample
   touches three transitions at most, so it never gets through, and a fault that lasts does.
2. *Windows.* Each error, with its sign and without, is averaged over three lengths of time.
3. *Thresholds.* A window's *reach* is how high it gets in a healthy run that its detector has not
   seen. Its threshold is a margin times its reach, plus the least effect that matters.
4. *Novelty.* A model errs where it has not been, so there a stop takes more: each window is divided
   by a power of the last seconds' novelty. A fault that throws the robot off its path shows first.
5. *The statistic* is the largest window over its threshold, and `evidence` is that over the one
   calibrated limit. The change-point test stops the robot once it stays above 1.

A warning and `score` read the same windows against lower thresholds, and make no such allowance.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import NOVELTY, Channel

TIMES = np.array([0.1, 0.5, 2.5])  # seconds: the windows' time constants
RECENT, RANK = 12, 4  # of the glitch filter
SCORE, WARNING, EVIDENCE = range(3)  # the columns of a reading
_DEVIATIONS = 2.0  # of a run's log peak, by which the reach lies above the mean one
_CLEAR = 1.1  # by which a threshold clears every peak that is known to be healthy
_ALONE = 1.25  # the margin of a detector that must stop the robot, as no other can
_GROSS = 30.0  # expected errors: novelty raises no threshold past this
_LARGEST = 1e9  # error


class Windows:
    """Exponential moving averages of each error and of its size: (times, 2 x channels)."""

    def __init__(self, channels: int, rate: float) -> None:
        self._gains = 1 - np.exp(-1 / np.maximum(TIMES * rate, 1.0))[:, None]
        self.means = np.zeros((len(TIMES), 2 * channels))
        self.sizes = np.zeros((RECENT - 1, channels))  # of the latest errors, unfiltered

    def clear(self) -> None:
        """Forget all errors."""
        self.means, self.sizes = np.zeros_like(self.means), np.zeros_like(self.sizes)

    def peek(self, errors: Floats) -> tuple[Floats, Floats]:
        """Return the windows after each of n errors, and the sizes for `take`. Change nothing."""
        sizes = np.concatenate((self.sizes, np.minimum(np.abs(errors), _LARGEST)))
        recent = sizes.T[None] if len(errors) == 1 else sliding_window_view(sizes, RECENT, axis=0)
        kept = np.minimum(sizes[RECENT - 1 :], np.sort(recent)[..., -RANK])
        values = np.concatenate((np.copysign(kept, errors), kept), axis=1)
        if len(errors) == 1:
            return (self.means + self._gains * (values - self.means))[None], sizes
        from scipy.signal import lfilter  # slow to import, and the robot needs no batches

        means = [
            lfilter([gain], [1, gain - 1], values, axis=0, zi=(1 - gain) * last[None])[0]
            for gain, last in zip(self._gains[:, 0], self.means, strict=True)
        ]
        return np.stack(means, axis=1), sizes

    def take(self, means: Floats, sizes: Floats, count: int) -> None:
        """Keep the first `count` of the errors that `peek` was shown."""
        self.means, self.sizes = means[count - 1], sizes[count : count + RECENT - 1]


class Thresholds(NamedTuple):
    """For each window: what is typical, and what makes a score of 1, a warning and a stop."""

    typical: Floats
    reach: Floats
    warning: Floats
    stop: Floats

    @classmethod
    def of(cls, channels: Sequence[Channel], typical: Floats, peaks: Floats) -> "Thresholds":
        """Set them from the (runs, times, 2 x channels) `peaks` of healthy runs."""
        alone = all(each.stop is None for each in channels)
        warn, stop, least, effect = np.tile(
            [
                [each.warn for each in channels],
                [each.stop or (_ALONE * each.warn if alone else np.inf) for each in channels],
                [each.least for each in channels],
                [each.effect for each in channels],
            ],
            2,
        )
        logs = np.log(peaks + 0.1 * effect + 1e-3 * peaks.mean(axis=0) + 1e-9)
        reach = np.exp(logs.mean(axis=0) + _DEVIATIONS * logs.std(axis=0, ddof=len(logs) > 1))
        reach = np.maximum(reach, 1.01 * typical)
        # Some runs never meet a window's cause, so its logs scatter far beyond any real peak.
        highest = peaks.max(axis=0) + 0.1 * effect + 1e-9
        reach = np.minimum(reach, np.maximum(2 * highest, 1.01 * typical))
        stops = np.maximum(np.maximum(stop * reach, _CLEAR * highest) + effect, least)
        return cls(typical, reach, np.minimum(warn * reach + effect, stops), stops)


class Rule:
    """Reads windows against thresholds."""

    def __init__(self, thresholds: Thresholds, channels: Sequence[Channel]) -> None:
        self._powers = -np.tile([each.doubt for each in channels], 2 * len(TIMES))
        self._novelty = channels.index(NOVELTY) if NOVELTY in channels else None
        typical, reach, warning, stop = (each.ravel() for each in thresholds)
        self._least_trust = np.minimum(stop / _GROSS, 1.0)
        self._slopes = 1 / np.array([reach - typical, warning, stop])
        self._offsets = np.zeros_like(self._slopes)
        self._offsets[SCORE] = typical * self._slopes[SCORE]

    def shares(self, means: Floats) -> Floats:
        """Return (n, 3, windows): each window as a share of its three thresholds."""
        shares: Floats = np.abs(means).reshape(len(means), 1, -1) * self._slopes - self._offsets
        if self._novelty is not None and means[:, -1, self._novelty].max() > 1:
            shares[:, EVIDENCE] *= self.trust(means)
        return shares

    def trust(self, means: Floats) -> Floats:
        """Return (n, windows): the share of each that counts towards a stop."""
        novelty = np.ones(len(means)) if self._novelty is None else means[:, -1, self._novelty]
        trust = np.maximum(novelty, 1.0)[:, None] ** self._powers
        return np.asarray(np.maximum(trust, self._least_trust))

    def read(self, means: Floats) -> Floats:
        """Return (n, 3): the score, and the statistics of a warning and of a stop."""
        return np.asarray(self.shares(means).max(axis=2))
