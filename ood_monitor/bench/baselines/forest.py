"""scikit-learn's isolation forest, scored without its cost of milliseconds a call."""

import numpy as np
from sklearn.ensemble import IsolationForest

from ood_monitor.robot.transitions import Floats


class Forest:
    """Gives minus `IsolationForest.score_samples`: 2^(-mean depth / depth expected by chance).

    Liu, Ting and Zhou, "Isolation Forest", ICDM 2008.
    """

    def __init__(self, points: Floats, seed: int, sample: int = 256) -> None:
        forest = IsolationForest(max_samples=min(sample, len(points)), random_state=seed)
        self._trees = [each.tree_ for each in forest.fit(points).estimators_]
        self._depths = [
            tree.compute_node_depths() - 1 + _expected_depth(tree.n_node_samples)
            for tree in self._trees
        ]
        self._chance = len(self._trees) * _expected_depth(np.array(forest.max_samples_))

    def __call__(self, points: Floats) -> Floats:
        """Return a score from 0 to 1 for each of (n, features) points."""
        single = np.ascontiguousarray(points, np.float32)
        pairs = zip(self._trees, self._depths, strict=True)
        return np.exp2(-sum(depths[tree.apply(single)] for tree, depths in pairs) / self._chance)


def _expected_depth(count: Floats) -> Floats:
    """Return the mean depth of a leaf in a random binary tree over `count` points."""
    harmonic = np.log(np.maximum(count - 1, 1)) + np.euler_gamma
    return np.where(count > 2, 2 * harmonic - 2 * (count - 1) / count, count - 1)
