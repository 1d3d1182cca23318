"""The plain baseline: the Mahalanobis distance of every signal's mean over two seconds."""

from collections.abc import Sequence

import numpy as np
from sklearn.covariance import LedoitWolf

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Floats, Transitions

_WINDOW = 2.0  # seconds


class PlainBaseline:
    """Its limit lets as many training runs stop, each left out in turn, as the budget allows."""

    def __init__(self, runs: Sequence[Transitions], layout: Layout, per_hour: float) -> None:
        self._layout, self._span = layout, round(_WINDOW * layout.rate)
        means = [self._means(run) for run in runs]
        pooled = np.vstack(means)
        self._scale = np.maximum(pooled.std(axis=0), 1e-6)
        peaks = [
            self._fit(means[:at] + means[at + 1 :]).mahalanobis(own / self._scale).max()
            for at, own in enumerate(means)
        ]
        allowed = int(per_hour * sum(map(len, runs)) / layout.rate / 3600)
        self._limit = sorted(peaks, reverse=True)[min(allowed, len(peaks) - 1)]
        self._covariance = self._fit(means)

    def stops(self, run: Transitions) -> Flags:
        """Mark the rows at which it is over its limit."""
        over = self._covariance.mahalanobis(self._means(run) / self._scale) > self._limit
        return np.pad(over, (len(run) - len(over), 0))

    def _means(self, run: Transitions) -> Floats:
        layout, span = self._layout, min(self._span, len(run))
        signals = np.hstack(
            (layout.encode_states(run.next_states), layout.encode_actions(run.actions))
        )
        totals = np.pad(signals, ((1, 0), (0, 0))).cumsum(axis=0)
        return np.asarray((totals[span:] - totals[:-span]) / span)

    def _fit(self, means: Sequence[Floats]) -> LedoitWolf:
        # The estimate of the shrinkage takes its rows as independent.
        return LedoitWolf().fit(
            np.vstack([each[:: self._span // 4] for each in means]) / self._scale
        )
