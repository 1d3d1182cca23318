"""The plainest explanation: the states that are furthest from what was expected."""

import numpy as np

from ood_monitor.detectors.base import Finding
from ood_monitor.signals.transitions import Floats

SUSPECTS = 3


def largest_errors(measured: Floats, expected: Floats, spread: Floats, onset: int) -> list[Finding]:
    """Blame the columns of (n, states) `measured` with the largest errors from row `onset` on."""
    spread = np.broadcast_to(spread, measured.shape)
    errors = np.abs((measured - expected) / spread)[onset:].mean(axis=0)
    return [
        Finding(
            int(column),
            f"is {errors[column]:.1f} times its usual error away from what was expected",
            measured[:, column],
            expected[:, column],
            spread[:, column],
        )
        for column in np.argsort(-errors)[:SUSPECTS]
    ]
