"""Guess the structure of an arm: which signals are efforts, and which are joint angles.

A wrong guess costs little. The inverse model takes a term only if it explains the data.
"""

import re
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats

_EFFORT = re.compile(r"effort|torque|current|(?<![a-z])tau(?![a-z])", re.IGNORECASE)
_FASTEST = 10.0  # a joint's usual speed, in deviations of its angle a second
_VELOCITY = 0.8  # correlation of a state with another's step
_TURNS = 2.0  # the widest range of a joint
_CHAIN = 3  # joints in one sum: a shoulder, an elbow and a wrist turn about parallel axes
_MOST_JOINTS = 32


def find_structure(states: Floats, next_states: Floats, layout: Layout) -> dict[str, NDArray[Any]]:
    """Return the efforts among the signals, and the sums of angles that gravity may depend on."""
    names, encoding = layout.state_features, layout.state_encoding
    efforts = [at for at, name in enumerate(names) if _EFFORT.search(name)]
    # The features begin with the plain signals, the declared angles' sines, and their cosines.
    declared = len(encoding.angles)
    plain = len(layout.state_names) - declared - 4 * len(encoding.quaternions)
    if declared:
        joints, unit = len(names) + np.arange(declared), 1.0
    else:
        joints, unit = _angles(states[:, :plain], next_states[:, :plain], efforts, layout.rate)
    joints = joints[:_MOST_JOINTS]
    sums = []
    for first, length in product(range(len(joints)), range(1, _CHAIN + 1)):
        if first + length <= len(joints):
            for signs in product((1, -1), repeat=length - 1):
                sums.append(np.zeros(len(names) + declared))
                sums[-1][joints[first : first + length]] = unit * np.array((1, *signs))
    return {
        "efforts": np.append(efforts, len(names) + np.arange(len(layout.action_features))).astype(
            int
        ),
        "encoded_angles": plain + np.arange(2 * declared).reshape(2, declared),
        "joint_sums": np.reshape(sums, (len(sums), len(names) + declared)).T,
    }


def _angles(
    states: Floats, next_states: Floats, efforts: list[int], rate: float
) -> tuple[NDArray[np.intp], float]:
    """Return the smooth states that are no other's velocity, and the radians in their unit."""
    levels, steps = (part - part.mean(axis=0) for part in (next_states, next_states - states))
    spread, pace = levels.std(axis=0) + 1e-30, steps.std(axis=0) + 1e-30
    likeness = np.abs((levels / spread).T @ (steps / pace)) / len(levels)
    ranges = np.ptp(levels, axis=0)
    joints = (pace * rate < _FASTEST * spread) & (likeness.max(axis=1, initial=0) < _VELOCITY)
    joints &= (ranges > 0) & (ranges < 360 * _TURNS) & ~np.isin(np.arange(len(ranges)), efforts)
    radians = joints & (ranges < 2 * np.pi * _TURNS)
    if 2 * radians.sum() >= joints.sum():
        return np.flatnonzero(radians), 1.0
    return np.flatnonzero(joints), np.pi / 180
