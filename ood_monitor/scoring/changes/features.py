"""What one transition shows, signal by signal. Every feature is near 1 in size on nominal data.

*Signals* are the next state's features, then the commands. Two sparse linear models explain them:
the forward model predicts each signal's step, and the inverse model predicts each command and
effort from the motion alone. Neither discounts an error for being in an unfamiliar state.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.sparse import linear_map
from ood_monitor.scoring.detectors.base import Shape

Arrays = Mapping[str, NDArray[Any]]

FILE = "changes.npz"
EARLIER = 11  # rows that are checked to tell a lone wild row from a lasting fault
_RECENT = np.arange(EARLIER + 1)
_GLITCH = 5  # rows that one wild sample can touch
_WILD = 4.0
_REACH = 200.0


class Terms(NamedTuple):
    """What the linear models choose from, each with a row a transition."""

    signals: Floats
    previous: Floats  # the signals one transition earlier
    steps: Floats  # signals - previous
    last_steps: Floats  # the states' steps one transition earlier
    accelerations: Floats  # the states' steps - last_steps
    directions: Floats  # the sign of the states' steps, for dry friction
    sizes: Floats  # the states without their signs
    sines: Floats  # of joint angles and their sums, for gravity
    cosines: Floats


def terms(before: Floats, rows: Floats, shape: Shape, arrays: Arrays) -> Terms:
    """Return the terms of `rows`, each of which follows the same row of `before`."""
    states, actions, next_states = shape.split(rows)
    old_states, old_actions, _ = shape.split(before)
    signals = np.concatenate((next_states, actions), axis=1)
    previous = np.concatenate((states, old_actions), axis=1)
    steps, last_steps = signals - previous, states - old_states
    moves, joints = steps[:, : shape.states], next_states
    if arrays["encoded_angles"].size:
        sines, cosines = next_states.T[arrays["encoded_angles"]]
        joints = np.concatenate((next_states, np.arctan2(sines, cosines).T), axis=1)
    angles = joints.dot(arrays["joint_sums"])
    return Terms(
        signals,
        previous,
        steps,
        last_steps,
        moves - last_steps,
        np.sign(moves),
        np.abs(next_states),
        np.sin(angles),
        np.cos(angles),
    )


class Columns(NamedTuple):
    """Where each family of features lies. The first four have a sign; the next three are sizes."""

    states: slice
    commands: slice
    inverse: slice  # residual of each command and effort
    forward: slice  # residual of each state's step
    inverse_size: slice
    forward_size: slice  # the commands' steps too
    roughness: slice  # the size of each signal's step
    stuck: slice  # the step that was due, where a state has not changed at all
    errors: slice  # the detectors' channels that judge one transition

    @classmethod
    def of(cls, shape: Shape, arrays: Arrays) -> "Columns":
        """Lay out the features of a model."""
        states, signals, efforts = shape.states, shape.states + shape.actions, arrays["efforts"]
        widths = states, shape.actions, len(efforts), states, len(efforts), signals, signals, states
        ends = np.cumsum([0, *widths, len(arrays["channels"])]).tolist()
        return cls(*map(slice, ends, ends[1:]))


class Features:
    """Turns transitions into features, less their nominal means."""

    def __init__(self, arrays: Arrays, shape: Shape) -> None:
        self._arrays, self._shape = arrays, shape
        self._residuals = linear_map(arrays["linear"])  # the inverse ones, then the forward
        self._per_signal, self._per_step = 1 / arrays["scales"]
        self._error_centre, self._error_scale = arrays["errors"]

    def measure(self, before: Floats, rows: Floats, values: Floats) -> Floats:
        """Return the features as they are. `values` are the detectors' channels."""
        arrays, efforts = self._arrays, len(self._arrays["efforts"])
        forward = slice(efforts, efforts + self._shape.states)
        parts = terms(before, rows, self._shape, arrays)
        residuals = self._residuals(np.concatenate(parts, axis=1)) + arrays["offset"]
        sizes = np.abs(residuals)
        features = (
            parts.signals * self._per_signal + arrays["zero"],
            residuals[:, : forward.stop],
            sizes,
            np.abs(parts.steps) * self._per_step,
            sizes[:, forward] * ((parts.directions == 0) & (parts.last_steps == 0)),
            (values[:, arrays["channels"]] - self._error_centre) / self._error_scale,
        )
        return np.concatenate(features, axis=1)

    def tame(self, features: Floats, earlier: Floats) -> tuple[Floats, Floats]:
        """Centre `features`, and fade out a wild row unless it is one of many.

        So one wild sample moves no window, while a fault that lasts counts in full. `earlier` are
        the largest features of the `EARLIER` rows before; the same is returned for the next call.
        """
        features = features - self._arrays["usual"]
        largest = np.concatenate((earlier, np.abs(features).max(axis=1)))
        if largest[EARLIER:].max() > _WILD:
            recent = np.sort(largest[np.arange(len(features))[:, None] + _RECENT], axis=1)
            allowed = np.maximum(recent[:, -1 - _GLITCH], _WILD)
            weights = (allowed / np.maximum(largest[EARLIER:], allowed)) ** 2
            features = np.minimum(np.maximum(features * weights[:, None], -_REACH), _REACH)
        return features, largest[-EARLIER:]
