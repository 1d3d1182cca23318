"""Cluster the training states and commands, so that new ones can be told from them."""

import numpy as np
from scipy.cluster.vq import vq

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.novelty import Novelty
from ood_monitor.training.data import Data, robust_scale

_CENTRES, _SAMPLE, _ROUNDS = 256, 8000, 6
_FAMILIAR = 0.95  # share of the training rows
_FINEST = 0.3  # standard deviations: commands that take few values have no distance of their own


def fit_novelty(data: Data, rows: Flags, seed: int) -> Novelty:
    """Fit on the chosen `rows`. A discrete command is never new."""
    shape = data.shape
    values = sample(data, rows, seed)[:, : shape.states + shape.actions * (not shape.discrete)]
    middle, scale = robust_scale(data.rows[data.fit, : values.shape[1]])
    is_state = np.arange(len(middle)) < shape.states
    groups = np.array([is_state, ~is_state]) / scale
    centres, units = zip(*(cluster((values - middle) * each) for each in groups), strict=True)
    groups /= np.array(units)[:, None]
    scaled = np.array(centres) / np.array(units)[:, None, None]
    products = -2 * (scaled * groups[:, None]).reshape(-1, len(middle))
    return Novelty(middle, groups.T**2, products.T.copy(), (scaled**2).sum(axis=2).ravel())


def sample(data: Data, rows: Flags, seed: int) -> Floats:
    """Return enough of the chosen `rows` to cluster, in random order."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(rows))
    return np.asarray(data.rows[order[:_SAMPLE]])


def cluster(points: Floats) -> tuple[Floats, float]:
    """Return the centres of k-means, and how near most points lie to one."""
    centres = points[: min(_CENTRES, 1 + len(points) // 8)]
    for _ in range(_ROUNDS):
        nearest, sums = vq(points, centres)[0], centres.copy()  # so that none is left empty
        np.add.at(sums, nearest, points)
        centres = sums / (1 + np.bincount(nearest, minlength=len(centres)))[:, None]
    return centres, max(float(np.quantile(vq(points, centres)[1], _FAMILIAR)), _FINEST)
