"""From the features' window means to *members*: a few statistics for each length of window.

A member is the largest deviation in one family of features, which finds one changed signal among
many, or the family's Mahalanobis distance, which finds signals that no longer agree.
"""

from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.features import Arrays, Columns
from ood_monitor.scoring.changes.sparse import linear_map
from ood_monitor.scoring.detectors.base import Shape

# What the robot is asked to do moves all levels together, so their distance would say little.
LEVELS = ("states", "commands")
_NO_DISTANCE = (*LEVELS, "stuck", "errors")
_ONE_SIDED = ("inverse_size", "forward_size", "stuck", "errors")  # too small is no fault
_CALM = 0.2  # of a signal's usual roughness: anything smoother counts as about this smooth
_LEAST_SIZE = 0.05
_DISTANCE = 2.0  # makes a root mean square about as large as the largest deviation


class Window(NamedTuple):
    """One way to look at the latest blocks."""

    span: int  # index into a model's `spans`: about 0.5, 2 and 5 s
    sudden: bool  # against the longest span, and not against training


# A new session shifts many features a little, and for good. A sudden window does not see that, so
# its limits can be tight where the others must leave room.
WINDOWS = (Window(0, True), Window(1, True), Window(1, False), Window(2, False))


class Member(NamedTuple):
    """One statistic of a window."""

    family: str  # a field of `Columns`
    columns: slice
    distance: bool


class Summaries:
    """Puts window means on scales where nominal ones vary evenly."""

    def __init__(self, arrays: Arrays, shape: Shape) -> None:
        columns = self.columns = Columns.of(shape, arrays)
        self._usual, self._zero = arrays["usual"], arrays["zero"]
        self._nominal = arrays["centre"][2:, None]  # of the lasting windows
        self._sizes = slice(columns.inverse_size.start, columns.roughness.stop)
        self._per_size = 1 / np.maximum(self._usual[self._sizes], _LEAST_SIZE)
        self._expected = linear_map(arrays["operating_point"])
        families = [(name, at) for name, at in columns._asdict().items() if at.stop > at.start]
        self.members = [Member(name, at, False) for name, at in families]
        self.members += [
            Member(name, at, True) for name, at in families if name not in _NO_DISTANCE
        ]
        self.floor = np.full(columns.errors.stop, -np.inf)  # of a feature's deviation
        for name in _ONE_SIDED:
            self.floor[getattr(columns, name)] = 0.0

    def operating_point(self, means: Floats) -> Floats:
        """Return what roughness may depend on: each signal's level, size, and root of that."""
        levels = means[:, : len(self._zero)]
        sizes = np.abs(levels - self._zero)
        return np.concatenate((levels, sizes, np.sqrt(sizes)), axis=1)

    def __call__(self, means: Floats, filled: Floats) -> Floats:
        """Return (WINDOWS, n, features) for (spans, n, features) means.

        `filled` is (spans, n, 1): the share of each span that has passed since the windows started.
        The rest of a lasting window counts as nominal, so an empty one shows nothing.
        """
        scaled = self.rescale(means / filled)
        lasting = self._nominal + filled[1:] * (scaled[1:] - self._nominal)
        return np.concatenate((scaled[:2] - scaled[2], lasting))

    def rescale(self, means: Floats) -> Floats:
        """Return `means` with roots of the errors' sizes, and log roughness less the expected."""
        shape, columns = means.shape, self.columns
        means = means.reshape(-1, shape[-1])
        summaries = means + self._usual
        sizes = summaries[:, self._sizes]
        np.multiply(np.abs(sizes), self._per_size, out=sizes)
        errors = summaries[:, columns.inverse_size.start : columns.forward_size.stop]
        np.sqrt(errors, out=errors)
        roughness = np.log(summaries[:, columns.roughness] + _CALM)
        summaries[:, columns.roughness] = roughness - self._expected(self.operating_point(means))
        return summaries.reshape(shape)


class Members:
    """Measures summaries against those of nominal windows of the same length."""

    def __init__(self, arrays: Arrays, summaries: Summaries) -> None:
        self._centre, self._per_spread = arrays["centre"][:, None], 1 / arrays["spread"][:, None]
        self._floor = summaries.floor
        self._firsts = [each.columns.start for each in summaries.members if not each.distance]
        # A squared distance is a weighted sum of squares: of the deviations, and of their
        # projections on the family's few main axes, whose weights are negative.
        self._axes, self._weights = arrays["axes"], arrays["weights"]

    def deviations(self, summaries: Floats) -> Floats:
        """Return (windows, n, features): each summary's deviation in units of its usual one."""
        return np.maximum((summaries - self._centre) * self._per_spread, self._floor)

    def __call__(self, deviations: Floats) -> Floats:
        """Return (n, windows, members)."""
        largest = np.maximum.reduceat(np.abs(deviations), self._firsts, axis=2)
        parts = np.concatenate((deviations, deviations @ self._axes), axis=2)
        distances = _DISTANCE * np.sqrt(np.abs((parts * parts) @ self._weights))
        return np.concatenate((largest, distances), axis=2).swapaxes(0, 1)


def window_means(blocks: Floats, spans: list[int]) -> Floats:
    """Return (spans, n, features) for `max(spans) - 1` earlier blocks, and then n blocks."""
    count, longest = len(blocks) - max(spans) + 1, max(spans)
    if count == 1:
        ages = np.arange(longest, 0, -1)
        lengths = np.array(spans)[:, None]
        return np.asarray(((ages <= lengths) / lengths).dot(blocks)[:, None])
    totals = np.cumsum(np.pad(blocks, ((1, 0), (0, 0))), axis=0, dtype=float)
    return np.array([(totals[longest:] - totals[longest - span : -span]) / span for span in spans])
