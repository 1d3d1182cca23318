"""AUCs, means and rates, each with its 95% interval."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ood_monitor.signals.transitions import Floats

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


def mean_interval(values: ArrayLike) -> Estimate:
    """Return the mean of independent values with Student's interval. One value has no width."""
    values = np.asarray(values, float).ravel()
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Estimate(mean, mean, mean)
    reach = float(stats.t.ppf(_TAILS[1], count - 1) * values.std(ddof=1) / np.sqrt(count))
    return Estimate(mean, mean - reach, mean + reach)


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


def share_interval(hits: int, trials: int) -> Estimate:
    """Return the share of independent trials that hit, with Clopper and Pearson's interval."""
    low, high = stats.binomtest(hits, trials).proportion_ci(_TAILS[1] - _TAILS[0])
    return Estimate(hits / trials, float(low), float(high))


def rate_interval(events: int, exposure: float) -> Estimate:
    """Return events for each unit of `exposure`, with the exact Poisson interval."""
    low = stats.gamma.ppf(_TAILS[0], events) if events else 0.0
    high = stats.gamma.ppf(_TAILS[1], events + 1)
    return Estimate(events / exposure, float(low / exposure), float(high / exposure))
