"""How often nominal evidence reaches a level: counted where the data can, extrapolated beyond."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks
from scipy.stats import chi2

from ood_monitor.robot.transitions import Floats

CONFIDENCE = 0.9
_PEAKS = 15  # the highest excursions, which the tail is fitted to
_LEAST_SUM = chi2.ppf(1 - CONFIDENCE, 2 * _PEAKS)  # twice their excess, in the tail's scale
_HEAVY = 0.12  # the highest peak grows as this power of the time watched


def excursion_peaks(evidence: NDArray[np.floating[Any]], spacing: int) -> Floats:
    """Return the heights, highest first, of peaks with a fall to half height between them."""
    padded = np.pad(evidence, 1)
    at, shape = find_peaks(padded, distance=spacing, prominence=0.0)
    heights = padded[at][shape["prominences"] >= padded[at] / 2]
    return np.asarray(np.sort(heights)[::-1])


@cache
def count_bound(count: int) -> float:
    """Return the upper confidence bound on a Poisson mean, having seen `count` events."""
    return float(chi2.ppf(CONFIDENCE, 2 * count + 2) / 2)


@dataclass(frozen=True)
class Tail:
    """An upper bound on how often one test's nominal excursions reach a level.

    It is the higher of two models. One is an exponential tail over the highest peaks, with its
    scale at the upper confidence bound. The other, for rare bursts that no fit can follow, is a
    power law from the single highest.
    """

    hours: float
    highest: float
    base: float  # the level that the fitted peaks exceed
    scale: float

    @classmethod
    def fit(cls, peaks: Floats, hours: float) -> "Tail":
        """Fit `peaks`, highest first, seen in `hours`."""
        heights = np.append(peaks, np.zeros(_PEAKS + 1))[: _PEAKS + 1]
        excess = heights[:-1] - heights[-1]
        scale = 2 * excess.sum() / _LEAST_SUM
        return cls(hours, float(heights[0]), float(heights[-1]), float(scale))

    def level(self, rate: float) -> float:
        """Return the level that is reached at most `rate` times an hour."""
        expected = rate * self.hours
        exponential = self.base + self.scale * max(np.log(_PEAKS / expected), 0.0)
        return float(max(exponential, self.highest * (count_bound(1) / expected) ** _HEAVY))
