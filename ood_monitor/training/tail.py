"""How often nominal evidence reaches a level: counted where the data can, extrapolated beyond."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks
from scipy.stats import chi2

from ood_monitor.signals.transitions import Floats

CONFIDENCE = 0.9
_PEAKS = 15  # the highest excursions, which the tail is fitted to
_POWER = 0.5  # level ** _POWER has an exponential tail: heavier than a CUSUM's under independence


def excursion_peaks(evidence: Floats, spacing: int) -> Floats:
    """Return the heights, highest first, of peaks with a fall to half height between them."""
    padded = np.pad(evidence, 1)
    at, shape = find_peaks(padded, distance=spacing, prominence=0.0)
    heights = padded[at][shape["prominences"] >= padded[at] / 2]
    return np.asarray(np.sort(heights)[::-1])


def count_bound(count: int) -> float:
    """Return the upper confidence bound on a Poisson mean, having seen `count` events."""
    return float(chi2.ppf(CONFIDENCE, 2 * count + 2) / 2)


@dataclass(frozen=True)
class Tail:
    """An upper bound on excursions an hour: `rate` at `base`, falling by e for each `scale`."""

    base: float
    rate: float
    scale: float

    @classmethod
    def fit(cls, peaks: Floats, hours: float) -> "Tail":
        """Fit the highest of `peaks`, and take the upper confidence bound of the scale."""
        heights = np.append(peaks, (0.0, 0.0))[: max(1, min(_PEAKS, len(peaks))) + 1] ** _POWER
        excess = heights[:-1] - heights[-1]
        scale = 2 * excess.sum() / chi2.ppf(1 - CONFIDENCE, 2 * len(excess))
        return cls(float(heights[-1]), len(excess) / hours, max(float(scale), 1e-9))

    def level(self, rate: float) -> float:
        """Return the level that is reached at most `rate` times an hour."""
        return float((self.base + self.scale * max(np.log(self.rate / rate), 0.0)) ** (1 / _POWER))


def level_for(peaks: Floats, hours: float, rate: float) -> float:
    """Return the lowest level whose rate of excursions is, with confidence, at most `rate`."""
    allowed = sum(count_bound(count) <= rate * hours for count in range(_PEAKS + 1))
    level = Tail.fit(peaks, hours).level(rate)
    # Whatever the fit says, no more peaks may lie above the level than the count allows.
    highest = np.append(peaks, np.zeros(_PEAKS + 1))[max(allowed - 1, 0)]
    return max(level, 1.05 * float(highest))
