"""Fit the regime detector: which commands a motion usually takes, and which gaps a pose."""

import numpy as np

from ood_monitor.model.arrays import Files, pack
from ood_monitor.robot.transitions import Flags
from ood_monitor.scoring.detectors.regime import FILE
from ood_monitor.training.data import Data, ridge, robust_scale
from ood_monitor.training.novelty import cluster, sample
from ood_monitor.training.servos import are_joints, find_pairs

_PENALTY = 0.1  # strong, as a command is only loosely tied to the motion


def fit(data: Data, seed: int) -> tuple[Files, list[Files]]:
    """Return the fit on all rows, and for each fold the one that left it out."""
    shape = data.shape
    _, actions, readings = shape.split(data.rows[data.fit])
    pairs = find_pairs(readings, actions)
    targets, joints = np.isin(range(shape.actions), [*pairs]), are_joints(pairs, shape.actions)
    state, action, next_state = shape.split(np.eye(shape.width))
    pick = np.hstack((next_state, next_state - state, action))
    centre, scale = robust_scale(data.rows[data.fit] @ pick)
    inputs = 2 * shape.states
    if joints:  # one that hardly moved is no more delicate than the others
        own = inputs + np.flatnonzero(targets)
        scale[own] = np.maximum(scale[own], np.median(scale[own]))
    pick, shift = pick / scale, -centre / scale
    gaps = (action[:, targets] - next_state[:, [*pairs.values()]]) / scale[inputs:][targets]

    def fit_on(rows: Flags) -> Files:
        values = data.rows[rows] @ pick + shift
        weights = ridge(values[:, :inputs], values[:, inputs:], _PENALTY)
        to_errors = np.vstack((-weights[:-1], np.eye(shape.actions)))
        linear, offset = pick @ to_errors, shift @ to_errors - weights[-1]
        linear[:, targets] = gaps

        some = sample(data, rows, seed)
        poses = cluster(some @ pick[:, inputs:])[0] if joints else np.zeros((1, shape.actions))
        to_poses, pose_offset = -2 * pick[:, inputs:] @ poses.T, (poses**2).sum(axis=1)
        nearest = (some @ to_poses + pose_offset).argmin(axis=1)
        belongs = nearest == np.arange(len(poses))[:, None]
        offsets = np.tile(offset, (len(poses), 1))
        offsets[:, targets] = -(belongs @ some @ gaps) / belongs.sum(axis=1, keepdims=True).clip(1)
        usual = (some @ linear + offsets[nearest]).std(axis=0) + 1e-3
        arrays = {"linear": linear, "offset": offsets, "targets": targets}
        arrays |= {"to_poses": to_poses, "pose_offset": pose_offset}
        arrays |= {"spread": np.array([scale[inputs:], usual * scale[inputs:]])}
        return {FILE: pack(arrays | {"columns": shape.states + np.arange(shape.actions)})}

    return fit_on(data.fit), [fit_on(data.fit & (data.fold != fold)) for fold in data.folds]
