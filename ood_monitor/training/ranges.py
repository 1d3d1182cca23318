"""Store the range of each state, by which a stop is degraded or critical."""

import numpy as np

from ood_monitor.model.arrays import Files, pack
from ood_monitor.scoring.severity import FILE
from ood_monitor.training.data import Data, robust_scale


def fit(data: Data) -> Files:
    """Return the ranges' file. A state that never changed still gets a narrow range."""
    states = data.shape.split(data.rows[data.fit])[2]
    low, high = states.min(axis=0), states.max(axis=0)
    margin = np.maximum(robust_scale(states)[1] - (high - low), 0) / 2
    return {FILE: pack({"ranges": [low - margin, high + margin]})}
