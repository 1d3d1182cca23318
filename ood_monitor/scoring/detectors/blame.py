"""The plainest explanation: the states that are furthest from what was expected."""

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame

SUSPECTS = 3
_NOTABLE = 2.0  # usual errors; only the first suspect may be under it


def largest_errors(
    measured: Floats, expected: Floats, spread: Floats, onset: int, weights: Floats | float = 1.0
) -> list[Blame]:
    """Blame the columns of (n, states) `measured` with the largest errors from row `onset` on."""
    spread = np.broadcast_to(spread, measured.shape)
    ratios = np.abs((measured - expected) / spread)[onset:]
    errors, lasting = ratios.mean(axis=0), np.median(ratios, axis=0)
    # A state of low weight has rare, huge errors by nature: only a lasting one counts in full.
    ranked = np.argsort(-np.maximum(np.log1p(ratios).mean(axis=0) * weights, np.log1p(lasting)))
    return [
        Blame(
            int(column),
            f"differs from what was expected by {errors[column]:.3g} times its usual error",
            measured[:, column],
            expected[:, column],
            spread[:, column],
        )
        for place, column in enumerate(ranked[:SUSPECTS])
        if not place or errors[column] >= _NOTABLE
    ]
