"""Conformal p-values: a value's rank among nominal ones, as surprise = -log p."""

from collections.abc import Sequence

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel

KNOTS = 96
MOST_SURPRISE = 1000.0


class Surprise:
    """Maps each column through its own piecewise linear table, in one interpolation.

    `tables` is (columns, 2, KNOTS): rising values, and their surprise.
    """

    def __init__(self, tables: Floats) -> None:
        values, surprise = tables[:, 0], tables[:, 1]
        self._low, self._high = values[None, :, 0].copy(), values[None, :, -1].copy()
        # Lay the tables end to end on one axis.
        widths = self._high - self._low + 1.0
        self._shift = widths.cumsum(axis=1) - widths - self._low
        self._values, self._surprise = (values + self._shift.T).ravel(), surprise.ravel()

    def __call__(self, values: Floats) -> Floats:
        """Return the surprise of (n, columns) values."""
        placed = np.minimum(np.maximum(values, self._low), self._high) + self._shift
        surprise: Floats = np.interp(placed, self._values, self._surprise)
        return surprise


def handicaps(channels: Sequence[Channel]) -> Floats:
    """Return what the combined score takes off each channel's surprise: -log of its share."""
    shares = np.array([channel.share for channel in channels])
    with np.errstate(divide="ignore"):
        return np.asarray(-np.log(shares / shares.max()))


def fit_table(nominal: Floats, span: int = 1, resolution: float = 0.0) -> Floats:
    """Return the (2, KNOTS) table of p(v) = (1 + nominal values >= v) / (1 + nominal values).

    Ranks are trusted down to three independent windows of `span` rows. Beyond that, surprise goes
    on rising at its mean slope since the median, so that stranger still scores higher.
    """
    ordered, count = np.sort(nominal, axis=None), nominal.size
    above = np.geomspace(count, min(3 * span, count / 10), KNOTS - 1)
    values = ordered[(count - np.ceil(above)).astype(int).clip(0)]
    surprise = -np.log((1 + count - np.searchsorted(ordered, values)) / (1 + count))
    median = ordered[count // 2]
    rise = surprise - np.log(2)
    values = np.where(rise > 0, np.maximum(values, median + resolution * rise), values)
    slope = max((values[-1] - median) / max(rise[-1], 1.0), resolution, 1e-6)
    last = values[-1] + slope * (MOST_SURPRISE - surprise[-1])
    return np.array([np.append(values, last), np.append(surprise, MOST_SURPRISE)])
