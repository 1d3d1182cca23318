"""Set the rule's limits for all channels together, from held-out nominal runs.

Each test is first scaled by its own nominal peaks, so that a noisy channel does not deafen a quiet
one. One multiplier for all of them then comes from replays on which those scales were not fitted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ood_monitor.changepoint.cusum import RUN, STEPS, Limits, cusum, run_minimum
from ood_monitor.detectors.base import Channel
from ood_monitor.detectors.conformal import Surprise, fit_table
from ood_monitor.signals.transitions import Flags, Floats
from ood_monitor.training.data import folds
from ood_monitor.training.tail import excursion_peaks, level_for

_FOLDS = 12
_STRETCH = 8  # windows: so long a nominal stretch counts as a steady offset, not a burst
_TOP = 3  # peaks that give a test its scale
_LEAST_RUN = 12.0  # surprise
_USUAL_MULTIPLIER = 3.0


@dataclass(frozen=True)
class Scores:
    """Out-of-sample channel values of nominal runs, end to end."""

    values: Floats  # (n, channels)
    channels: Sequence[Channel]  # with `pooled` as columns of `values`
    lengths: Sequence[int]  # of the runs
    clean: Flags  # false for the rows that a glitch touches
    window: int
    rate: float

    @property
    def hours(self) -> float:
        """The time that the rows cover."""
        return len(self.values) / self.rate / 3600

    def tables(self, rows: Flags) -> Floats:
        """Return every channel's conformal table, from the clean ones of `rows`."""
        values = self.values[rows & self.clean]
        return np.array(
            [
                fit_table(values[:, channel.pooled or [at]], channel.span, channel.resolution)
                for at, channel in enumerate(self.channels)
            ]
        )

    def surprise(self, tables: Floats) -> Floats:
        """Return each row's surprise; none for a glitch."""
        return Surprise(tables)(self.values) * self.clean[:, None]


def set_limits(scores: Scores, budget: float) -> tuple[Limits, Floats]:
    """Return the limits, and the held-out excursions' peaks as shares of the multiplier."""
    everything = np.ones(len(scores.values), bool)
    evidence = np.zeros(len(scores.values))
    for held in folds(scores.lengths, _FOLDS):
        surprise = scores.surprise(scores.tables(~held))
        evidence[held] = _evidence(surprise[held], _scales(scores, surprise, ~held))
    peaks = excursion_peaks(evidence, scores.window)
    multiplier = max(level_for(peaks, scores.hours, budget), 1.0)

    scales = _scales(scores, scores.surprise(scores.tables(everything)), everything)
    least = _least(scores.channels)
    sums, run = (np.maximum(multiplier * scales[part], least[part]) for part in (1, 2))
    return Limits(scales.allowance, sums, run), peaks / multiplier


def _least(channels: Sequence[Channel]) -> Limits:
    """Return the lowest limits, which one glitch cannot reach."""
    spans = np.array([channel.span for channel in channels])
    off = np.array([0.0 if channel.share else np.inf for channel in channels])
    allowance = np.array([[2.0], [8.0]]) + (spans > 1)
    sums = np.maximum((RUN + 1) * STEPS, 2.0 * spans) + off
    return Limits(allowance, sums, np.where(spans > 1, np.inf, _LEAST_RUN) + off)


def _scales(scores: Scores, surprise: Floats, rows: Flags) -> Limits:
    """Return allowances above every steady nominal offset, and each test's nominal peak."""
    least = _least(scores.channels)
    runs = np.repeat(np.arange(len(scores.lengths)), scores.lengths)[rows]
    surprise = surprise[rows]
    steady = np.zeros(surprise.shape[1])
    for run in np.split(surprise, np.flatnonzero(np.diff(runs)) + 1):
        if len(run) >= 2 * scores.window:
            for stretch in np.array_split(run, max(1, len(run) // (_STRETCH * scores.window))):
                steady = np.maximum(steady, np.median(stretch, axis=0))
    allowance = np.maximum(least.allowance, steady + least.allowance / 4)

    def peak(values: Floats, floor: Floats) -> Floats:
        blocks = np.maximum.reduceat(values, np.arange(0, len(values), 4 * scores.window))
        return np.maximum(np.sort(blocks, axis=0)[-_TOP:].mean(axis=0), floor / _USUAL_MULTIPLIER)

    sums = peak(cusum(surprise, allowance), least.sums)
    return Limits(allowance, sums, peak(run_minimum(surprise), least.run))


def _evidence(surprise: Floats, limits: Limits) -> Floats:
    sums = (cusum(surprise, limits.allowance) / limits.sums).max(axis=(1, 2))
    extremes = np.pad((surprise / limits.run).max(axis=1), (RUN - 1, 0))
    evidence: Floats = np.maximum(sums, run_minimum(extremes))
    return evidence
