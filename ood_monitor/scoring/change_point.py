"""The change-point test: it decides when a statistic that is over its limit has changed for good.

A test sees only the excess over the limit. So whichever is chosen, it stops no run that the
calibrated limit would let pass, and one budget covers them all.
"""

from typing import Any

from ood_monitor.errors import MonitorError

RULES = ("cusum", "page-hinkley", "adwin", "kswin")
_CUSUM = 0.05  # the sum of the excess, in limits, that is a change
_CALM = 100  # zeros that river's tests are shown first, as they need a past to compare with
_GAIN = 100.0  # river's settings are the EDSVM paper's, for scores in standard deviations


class ChangePoint:
    """Tests one unbroken excursion over the limit at a time."""

    def __init__(self, rule: str) -> None:
        if rule not in RULES:
            raise MonitorError(f"there is no rule `{rule}`. Choose one of {', '.join(RULES)}.")
        self._rule = rule
        self.excess: list[float] = []
        self._test = None if rule == "cusum" else _river(rule)  # importing it takes a second

    def update(self, statistic: float) -> bool:
        """Take the next value, as a share of the limit; say whether the change is certain."""
        if not statistic >= 1:
            self.excess = []
            return False
        if self._test is not None and not self.excess:
            self._test = _river(self._rule)
        self.excess.append(statistic - 1)
        if self._test is None:
            return sum(self.excess) >= _CUSUM or len(self.excess) >= _CALM
        self._test.update(_GAIN * self.excess[-1])
        return bool(self._test.drift_detected) or len(self.excess) >= _CALM


def _river(rule: str) -> Any:
    from river import drift

    tests: dict[str, Any] = {
        "page-hinkley": drift.PageHinkley(delta=0.005, alpha=0.9999, threshold=50.0, mode="up"),
        "adwin": drift.ADWIN(delta=0.002),
        "kswin": drift.KSWIN(alpha=0.005, window_size=_CALM, seed=0),
    }
    for _ in range(_CALM - 1):
        tests[rule].update(0.0)
    return tests[rule]
