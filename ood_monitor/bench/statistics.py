"""AUCs, and 95% intervals by resampling."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.robot.transitions import Floats

_TAILS = (0.025, 0.975)
_RESAMPLES = 1000


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def auc(nominal: ArrayLike, faulty: ArrayLike) -> float:
    """Return the chance that a faulty score is above a nominal one. A tie counts half."""
    ordered, faulty = np.sort(nominal, axis=None), np.ravel(faulty)
    below, up_to = (np.searchsorted(ordered, faulty, side) for side in ("left", "right"))
    return float((below + up_to).mean() / (2 * len(ordered)))


def bootstrap(statistic: Callable[..., float], samples: Sequence[ArrayLike]) -> Estimate:
    """Return `statistic(*samples)` with a percentile interval, resampling each along axis 0."""
    random, arrays = np.random.default_rng(0), [np.asarray(sample) for sample in samples]
    values = [
        statistic(*(array[random.integers(len(array), size=len(array))] for array in arrays))
        for _ in range(_RESAMPLES)
    ]
    low, high = np.quantile(values, _TAILS)
    return Estimate(float(statistic(*arrays)), float(low), float(high))


def nested_mean(records: Floats) -> Estimate:
    """Return the mean of (models, runs) records. The interval resamples models, then their runs.

    Runs of one model share its luck, so treating all records as independent would be too narrow.
    """
    random, (models, runs) = np.random.default_rng(0), records.shape
    chosen = random.integers(models, size=(_RESAMPLES, models, 1))
    means = records[chosen, random.integers(runs, size=(_RESAMPLES, models, runs))].mean((1, 2))
    low, high = np.quantile(means, _TAILS)
    return Estimate(float(records.mean()), float(low), float(high))
