"""Fit the regime detector: which commands a motion usually takes."""

import numpy as np

from ood_monitor.model.arrays import Files, pack
from ood_monitor.robot.transitions import Flags
from ood_monitor.scoring.detectors.regime import FILE
from ood_monitor.training.data import Data, ridge, robust_scale
from ood_monitor.training.servos import find_pairs

_PENALTY = 0.1  # strong, as a command is only loosely tied to the motion


def fit(data: Data) -> tuple[Files, list[Files]]:
    """Return the fit on all rows, and for each fold the one that left it out."""
    shape = data.shape
    _, actions, readings = shape.split(data.rows[data.fit])
    # A servo's target says where the task leads, not how hard the robot works.
    judged = np.setdiff1d(np.arange(shape.actions), [*find_pairs(readings, actions)]).astype(int)
    state, action, next_state = shape.split(np.eye(shape.width))
    pick = np.hstack((next_state, next_state - state, action))
    centre, scale = robust_scale(data.rows[data.fit] @ pick)
    pick, shift, inputs = pick / scale, -centre / scale, 2 * shape.states

    def fit_on(rows: Flags) -> Files:
        values = data.rows[rows] @ pick + shift
        weights = ridge(values[:, :inputs], values[:, inputs:], _PENALTY)
        to_errors = np.vstack((-weights[:-1], np.eye(shape.actions)))
        usual = (values @ to_errors - weights[-1]).std(axis=0) + 1e-3
        arrays = {"linear": pick @ to_errors, "offset": shift @ to_errors - weights[-1]}
        arrays |= {"spread": np.array([scale[inputs:], usual * scale[inputs:]])}
        return {FILE: pack(arrays | {"judged": judged, "columns": shape.states + judged})}

    return fit_on(data.fit), [fit_on(data.fit & (data.fold != fold)) for fold in data.folds]
