"""From rows to scores: every detector's channels, their surprise, and one combined p-value."""

from itertools import accumulate

import numpy as np

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.features import FILE as CHANGES
from ood_monitor.scoring.detectors.catalog import open_detectors
from ood_monitor.scoring.detectors.conformal import Surprise, handicaps


class Scorer:
    """A model's detectors side by side."""

    def __init__(self, model: Model) -> None:
        self.detectors, self._program = open_detectors(model)
        self.channels = [
            (name, channel)
            for name, detector in self.detectors.items()
            for channel in detector.channels
        ]
        self.lags = {lag for detector in self.detectors.values() for lag in detector.lags}
        self.lags |= {1} if CHANGES in model.files else set()  # the rule's windows read it
        counts = [len(detector.channels) for detector in self.detectors.values()]
        self.headlines = np.array([0, *accumulate(counts)][:-1])  # each detector's first channel
        self.surprise = Surprise(model.calibration["tables"])
        self.handicaps = handicaps([channel for _, channel in self.channels])
        self._scores, self._p_values = model.calibration["p_values"]

    def values(self, rows: Floats, weights: Floats | None = None) -> Floats:
        """Return (n, channels) for rows that continue the ones before."""
        return self._program.run(rows, weights)

    def p_value(self, score: Floats | float) -> Floats:
        """Return the share of nominal transitions that score at least as high."""
        return np.asarray(np.interp(score, self._scores, self._p_values))

    def forget(self) -> None:
        """Drop every detector's history."""
        self._program.restart()
