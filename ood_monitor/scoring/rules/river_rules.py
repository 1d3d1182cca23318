"""river's change-point tests with the EDSVM paper's settings. No false-stop budget covers them."""

from collections import deque
from typing import Any

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.rules.base import Lead

_REACH = 10.0  # standard deviations: one glitch must stay under Page-Hinkley's threshold of 50
_REMEMBERED = 5000  # scores in a snapshot: river's tests have no portable state


def make_test(name: str) -> Any:
    """Return a fresh river drift detector."""
    try:
        from river import drift  # heavy, so only when one of its rules is selected
    except ModuleNotFoundError as error:
        raise MonitorError(f"the rule {name} needs river. Run: pip install river") from error
    if name == "page-hinkley":
        return drift.PageHinkley(delta=0.005, alpha=0.9999, threshold=50.0, mode="up")
    if name == "adwin":
        return drift.ADWIN(delta=0.002)
    return drift.KSWIN(alpha=0.005, window_size=100, seed=0)


class RiverRule:
    """Tests the weighted mean of the detectors' standardised scores. Evidence is 0 or 1.

    `standard` is (3, channels): each channel's nominal mean, its deviation, and its weight.
    """

    def __init__(self, name: str, standard: Floats) -> None:
        self._name = name
        self._mean, self._deviation, self._weights = standard
        self.clear()

    def clear(self) -> None:
        """Start a new test."""
        self._test = make_test(self._name)
        self._seen: deque[float] = deque(maxlen=_REMEMBERED)
        self._channel = 0

    def update(self, values: Floats, _surprise: Floats) -> float:
        """Take one transition; return 1 if the test reports a change."""
        parts = np.clip((values - self._mean) / self._deviation, -_REACH, _REACH) * self._weights
        self._channel = int(np.abs(parts).argmax())
        self._feed(float(parts.sum()))
        return float(self._test.drift_detected)

    def scan(self, values: Floats, surprise: Floats) -> Floats:
        """Update row by row, up to the first alarm."""
        evidence = []
        for row in zip(values, surprise, strict=True):
            evidence.append(self.update(*row))
            if evidence[-1]:
                break
        return np.array(evidence)

    def lead(self) -> Lead:
        """Name the detector that is furthest from its mean. These tests estimate no onset."""
        return Lead("drift", self._channel, 0)

    def snapshot(self) -> Any:
        """Return the latest standardised scores."""
        return list(self._seen)

    def restore(self, snapshot: Any) -> None:
        """Feed a snapshot's scores to a new test."""
        self.clear()
        for score in snapshot:
            self._feed(float(score))

    def _feed(self, score: float) -> None:
        self._seen.append(score)
        self._test.update(score)
