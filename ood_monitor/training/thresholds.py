"""Set the rule's limits for all channels together, from held-out nominal runs.

The budget is shared equally among the tests, so their sum keeps it however they are correlated,
and a noisy channel does not deafen a quiet one. Each test's limit comes from its own excursions,
replayed on rows that neither the detectors, nor the tables, nor the allowances were fitted on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.detectors.conformal import Surprise, fit_table
from ood_monitor.scoring.rules.cusum import RUN, STEPS, Limits, cusum, run_minimum
from ood_monitor.training.data import folds
from ood_monitor.training.tail import Tail, count_bound, excursion_peaks

_FOLDS = 12
_STRETCH = 8  # windows: so long a nominal stretch counts as a steady offset, not a burst
_LEAST_RUN = 12.0  # surprise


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


class Thresholds:
    """The limits that keep any budget."""

    def __init__(self, scores: Scores) -> None:
        self._least, self._hours = _least(scores), scores.hours
        # A window gathers a small, steady misfit into a large value; one transition does not.
        self._exposed = np.array([1.0 if each.span > 1 else 0.5 for each in scores.channels])
        everything = np.ones(len(scores.values), bool)
        self.tables = scores.tables(everything)
        self._allowance = _allowance(scores, scores.surprise(self.tables), everything)
        # Each test's statistic: for every channel the slow sum, the fast sum and the run.
        self._replay = np.zeros((len(everything), 3, len(scores.channels)), np.float32)
        for held in folds(scores.lengths, _FOLDS, scores.window):
            surprise = scores.surprise(scores.tables(~held))
            self._replay[held, :2] = cusum(surprise[held], _allowance(scores, surprise, ~held))
            self._replay[held, 2] = run_minimum(np.pad(surprise[held], ((RUN - 1, 0), (0, 0))))
        self._window, self._floor = scores.window, np.vstack((self._least.sums, self._least.run))
        self._tails = {
            (test, at): Tail.fit(
                excursion_peaks(self._replay[:, test, at], self._window), scores.hours
            )
            for test, at in np.argwhere(np.isfinite(self._floor))
        }

    def levels(self, budget: float) -> Floats:
        """Return the (3, channels) limits of the slow sum, the fast sum and the run."""
        levels = self._floor.copy()
        for test, tail in self._tails.items():
            levels[test] = max(levels[test], tail.level(budget / len(self._tails)))
        return levels

    def limits(self, budget: float) -> Limits:
        """Return the rule's settings for `budget` false stops an hour."""
        levels = self.levels(budget)
        # The budget may reach F times further than the data. A nominal regime that is F times rarer
        # than any seen surprises by log F more, and lasts, so no limit on a sum would outwait it.
        margin = np.log1p(count_bound(0) / (budget * self._hours)) * self._exposed
        allowance = np.maximum(self._allowance, self._allowance[0] + margin)
        return Limits(allowance, levels[:2], levels[2])

    def share(self, rate: float, budget: float) -> float:
        """Return the share of `budget`'s limits that is reached at most `rate` times an hour."""
        levels, each = self.levels(budget), rate / len(self._tails)
        return float(max(tail.level(each) / levels[test] for test, tail in self._tails.items()))

    def peaks(self, budget: float) -> Floats:
        """Return the held-out excursions of all tests together, as shares of their limits."""
        return excursion_peaks((self._replay / self.levels(budget)).max(axis=(1, 2)), self._window)


def _least(scores: Scores) -> Limits:
    """Return the lowest limits, which one glitch cannot reach."""
    channels, seconds = scores.channels, 3600 * scores.hours
    spans = np.array([channel.span for channel in channels])
    off = np.array([0.0 if each.share and each.needs <= seconds else np.inf for each in channels])
    allowance = np.array([[2.0], [8.0]]) + (spans > 1)
    sums = np.maximum((RUN + 1) * STEPS, 2.0 * spans) + off
    return Limits(allowance, sums, np.where(spans > 1, np.inf, _LEAST_RUN) + off)


def _allowance(scores: Scores, surprise: Floats, rows: Flags) -> Floats:
    """Return allowances above every steady nominal offset, which a sum would turn into a stop."""
    least = _least(scores).allowance
    runs = np.repeat(np.arange(len(scores.lengths)), scores.lengths)[rows]
    steady = np.zeros(surprise.shape[1])
    for run in np.split(surprise[rows], np.flatnonzero(np.diff(runs)) + 1):
        if len(run) >= 2 * scores.window:
            for stretch in np.array_split(run, max(1, len(run) // (_STRETCH * scores.window))):
                steady = np.maximum(steady, np.median(stretch, axis=0))
    return np.asarray(np.maximum(least, steady + least / 4))
