"""Novelty: how far the robot is from all that it did in training."""

from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Floats


class Novelty(NamedTuple):
    """The distance to the nearest cluster centre: of the states or, if larger, of the commands.

    Its unit is the distance within which 95% of the training rows lie.
    """

    middle: Floats  # of [s, a]
    weights: Floats  # ([s, a], 2): each signal's inverse squared unit, in its group
    products: Floats  # ([s, a], 2 x centres): -2 c, weighted
    lengths: Floats  # (2 x centres): |c|^2, weighted

    def distances(self, rows: Floats) -> Floats:
        """Return (n, 2), squared: |x - c|^2 = |x|^2 - 2 x . c + |c|^2."""
        points = rows[:, : len(self.middle)] - self.middle
        nearest = (points.dot(self.products) + self.lengths).reshape(len(rows), 2, -1).min(axis=2)
        return np.asarray(nearest + (points * points).dot(self.weights))

    def measure(self, rows: Floats) -> Floats:
        """Return each row's novelty."""
        return np.asarray(np.sqrt(self.distances(rows).max(axis=1, initial=0.0)))
