"""The calibrated rule: CUSUMs of every channel's surprise, and a run of extreme transitions.

Page, "Continuous Inspection Schemes", 1954, with thresholds from replayed nominal runs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.rules.base import Lead

RUN = 5  # one wild sample touches at most four transitions in a row
STEPS = np.array([[6.0], [30.0]])  # the most that one transition adds to the slow and the fast sum
_SCAN = 256  # rows at once. More would be wasted, since an alarm discards the rows after it.


class Limits(NamedTuple):
    """The rule's settings. An infinite limit turns a test off."""

    allowance: Floats  # (2, channels): surprise that adds nothing to the slow and the fast sum
    sums: Floats  # (2, channels): the sum that stops, with cause "drift"
    run: Floats  # (channels,): surprise that stops after RUN transitions, with cause "ood"


def cusum(surprise: Floats, allowance: Floats, before: Floats | float = 0.0) -> Floats:
    """Return the (n, 2, channels) sums S = max(0, S + min(surprise - allowance, STEPS))."""
    walk = before + np.minimum(surprise[:, None, :] - allowance, STEPS).cumsum(axis=0)
    sums: Floats = walk - np.minimum(np.minimum.accumulate(walk, axis=0), 0.0)
    return sums


def run_minimum(values: Floats) -> Floats:
    """Return the least of each RUN consecutive rows: RUN - 1 rows fewer than `values`."""
    least: Floats = sliding_window_view(values, RUN, axis=0).min(axis=-1)
    return least


class Cusum:
    """Evidence is the highest of all sums and of the run, each over its limit."""

    def __init__(self, limits: Limits) -> None:
        self._allowance = limits.allowance
        self._per_sum, self._per_run = 1 / limits.sums, 1 / limits.run
        self._steps = np.broadcast_to(STEPS, limits.sums.shape).copy()
        self.clear()

    def clear(self) -> None:
        """Drop all evidence."""
        self._sums = np.zeros_like(self._allowance)
        self._empty_at = np.zeros_like(self._allowance)  # the count when each sum was last zero
        self._count = 0
        self._run = np.zeros((RUN, len(self._per_run)))  # shares; count % RUN is the latest row
        self._run_share = 0.0
        self._top_sum = self._top_run = 0  # indices of the highest, for `lead`

    def update(self, _values: Floats, surprise: Floats) -> float:
        """Take one transition; return the evidence."""
        self._count += 1
        sums = self._sums
        sums += np.minimum(surprise - self._allowance, self._steps)
        empty = sums <= 0.0
        sums[empty], self._empty_at[empty] = 0.0, self._count
        np.multiply(surprise, self._per_run, out=self._run[self._count % RUN])
        shares, runs = sums * self._per_sum, np.minimum.reduce(self._run)
        self._top_sum, self._top_run = int(shares.argmax()), int(runs.argmax())
        self._run_share = runs.item(self._top_run)
        return max(shares.item(self._top_sum), self._run_share)

    def scan(self, _values: Floats, surprise: Floats) -> Floats:
        """Do what `update` does for each row, as array operations, up to the first alarm."""
        surprise = surprise[:_SCAN]
        sums = cusum(surprise, self._allowance, self._sums)
        shares = sums * self._per_sum
        extremes = np.vstack((self._latest()[1:], surprise * self._per_run))
        evidence: Floats = np.maximum(shares.max(axis=(1, 2)), run_minimum(extremes).max(axis=1))
        last = int((evidence >= 1).argmax()) if (evidence >= 1).any() else len(evidence) - 1
        counts = self._count + np.arange(1, last + 2)[:, None, None]
        self._empty_at = np.maximum(self._empty_at, (counts * (sums[: last + 1] <= 0)).max(axis=0))
        self._sums, self._count = sums[last].copy(), self._count + last + 1
        self._top_sum = int(shares[last].argmax())
        self._set_latest(extremes[last : last + RUN])
        return evidence[: last + 1]

    def lead(self) -> Lead:
        """Say which test is nearest to its limit."""
        top = self._top_sum
        if self._run_share > self._sums.item(top) * self._per_sum.item(top):
            return Lead("ood", self._top_run, RUN - 1)
        age = self._count - int(self._empty_at.item(top))
        return Lead("drift", top % len(self._per_run), max(age - 1, 0))

    def snapshot(self) -> Any:
        """Return the sums, their ages and the run."""
        ages = self._count - self._empty_at
        return {"sums": self._sums.tolist(), "ages": ages.tolist(), "run": self._latest().tolist()}

    def restore(self, snapshot: Any) -> None:
        """Go on from a snapshot."""
        self.clear()
        ages = np.array(snapshot["ages"], float).reshape(self._sums.shape)
        self._sums[:] = snapshot["sums"]
        self._count = int(ages.max())
        self._empty_at = self._count - ages
        # The first release kept one share a row, the highest. It stands for every channel.
        run = np.array(snapshot["run"], float).reshape(RUN, -1)
        self._set_latest(np.where(self._per_run > 0, run, 0.0))
        self._top_sum = int((self._sums * self._per_sum).argmax())

    def _latest(self) -> Floats:
        """Return the run's rows, oldest first."""
        return np.roll(self._run, -1 - self._count, axis=0)

    def _set_latest(self, rows: Floats) -> None:
        self._run, runs = np.roll(rows, 1 + self._count, axis=0), rows.min(axis=0)
        self._top_run, self._run_share = int(runs.argmax()), float(runs.max())
