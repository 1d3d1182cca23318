"""Store the range of each state, by which a stop is degraded or critical."""

from ood_monitor.model.arrays import Files, pack
from ood_monitor.scoring.severity import FILE
from ood_monitor.training.data import Data


def fit(data: Data) -> Files:
    """Return the ranges' file."""
    states = data.shape.split(data.rows[data.fit])[2]
    return {FILE: pack({"ranges": [states.min(axis=0), states.max(axis=0)]})}
