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
from ood_monitor.training.sessions import Indices
from ood_monitor.training.tail import Tail, count_bound, excursion_peaks

_STRETCH = 8  # windows: a nominal excess that lasts this long is a steady offset
_LEAST_RUN = 12.0  # surprise


@dataclass(frozen=True)
class Scores:
    """Out-of-sample channel values of nominal runs, end to end."""

    values: Floats  # (n, channels)
    channels: Sequence[Channel]  # with `pooled` as columns of `values`
    lengths: Sequence[int]  # of the runs
    groups: Indices  # for each row: the rows of a group are left out together
    clean: Flags  # false for the rows of a glitch or an unusual stretch
    counted: Flags  # false for an episode's first rows, which the rule is not given
    window: int
    rate: float

    @property
    def hours(self) -> float:
        """The time that the rows cover."""
        return len(self.values) / self.rate / 3600

    def tables(self, rows: Flags) -> Floats:
        """Return every channel's conformal table, from the clean ones of `rows`."""
        values = self.values[rows & self.clean if (rows & self.clean).any() else rows]
        return np.array(
            [
                fit_table(values[:, channel.pooled or [at]], channel.span, channel.resolution)
                for at, channel in enumerate(self.channels)
            ]
        )

    def surprise(self, tables: Floats) -> Floats:
        """Return each row's surprise; none for one that is not clean."""
        return Surprise(tables)(self.values) * self.clean[:, None]


class Thresholds:
    """The limits that keep any budget, from all groups of rows or from all but one."""

    def __init__(self, scores: Scores, part: float = 1.0) -> None:
        """Let the sums use this `part` of any budget."""
        self._scores, self._part, least = scores, part, _least(scores)
        self._floor = np.vstack((least.sums, least.run))
        self._tests = [(test, at) for test, at in np.argwhere(np.isfinite(self._floor)).tolist()]
        # A window gathers a small, steady misfit into a large value; one transition does not.
        self._exposed = np.array([1.0 if each.span > 1 else 0.5 for each in scores.channels])
        self._tables, self._allowances, self._peaks = {}, {}, {}
        for group in (None, *np.unique(scores.groups).tolist()):
            known = scores.groups != group
            self._tables[group] = scores.tables(known)
            surprise = scores.surprise(self._tables[group])
            self._allowances[group] = _allowance(scores, surprise, known)
            if len(held := surprise[~known & scores.counted]):
                runs = run_minimum(np.pad(held, ((RUN - 1, 0), (0, 0))))
                replay = np.concatenate((cusum(held, self._allowances[group]), runs[:, None]), 1)
                self._peaks[group] = [
                    excursion_peaks(replay[:, test, at], scores.window) for test, at in self._tests
                ]
        self._tails = {group: self._fit_tails(group) for group in self._tables}

    def tables(self, without: int | None = None) -> Floats:
        """Return the channels' conformal tables."""
        return self._tables[without]

    def limits(self, budget: float, without: int | None = None) -> Limits:
        """Return the rule's settings for `budget` false stops an hour."""
        levels, allowance = self._levels(budget, without), self._allowances[without]
        # The budget may reach F times further than the data. Then a nominal regime may come that is
        # F times rarer than any seen. Its surprise is higher by log F for as long as it lasts, and
        # would take a sum past any limit, so the allowance must cover it.
        margin = np.log1p(count_bound(0) / (budget * self._hours(without))) * self._exposed
        return Limits(np.maximum(allowance, allowance[0] + margin), levels[:2], levels[2])

    def share(self, rate: float, budget: float) -> float:
        """Return the share of `budget`'s limits that is reached at most `rate` times an hour."""
        levels, each = self._levels(budget, None), self._part * rate / len(self._tests)
        tails = zip(self._tests, self._tails[None], strict=True)
        return float(max(tail.level(each) / levels[test] for test, tail in tails))

    def _hours(self, without: int | None) -> float:
        return float(self._scores.hours * (self._scores.groups != without).mean())

    def _fit_tails(self, without: int | None) -> list[Tail]:
        groups = [peaks for group, peaks in self._peaks.items() if group != without]
        return [
            Tail.fit(
                -np.sort(-np.hstack([0.0, *(each[at] for each in groups)])), self._hours(without)
            )
            for at in range(len(self._tests))
        ]

    def _levels(self, budget: float, without: int | None) -> Floats:
        """Return the (3, channels) limits of the slow sum, the fast sum and the run."""
        levels = self._floor.copy()
        for test, tail in zip(self._tests, self._tails[without], strict=True):
            levels[test] = max(levels[test], tail.level(self._part * budget / len(self._tests)))
        return levels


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
