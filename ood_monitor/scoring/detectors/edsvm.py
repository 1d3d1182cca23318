"""EDSVM: an RBF SVM tells nominal transitions from synthetically drifted ones.

After Fang and Zdun, "EDSVM: A Novel Approach for Environment Drift Detection in Reinforcement
Learning Using Synthetic Drifted Examples", ECAI 2025.
"""

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, Channel, Shape
from ood_monitor.scoring.detectors.blame import largest_errors
from ood_monitor.scoring.detectors.svm_pickle import read_svm

FILE = "edsvm.pkl"
_KERNEL_ENTRIES = 1 << 16  # at once, to stay in the cache
_LEAST_EXPONENT = -100.0  # below this a kernel value is nothing, and exp() is slow to say so


class Edsvm:
    """Scores minus the decision function f of the pipeline's input [s, s' - s, a].

    A real fault can push f either way, so +f is a channel too. With x the projected input,
    -gamma |x - v|^2 = [x, |x|^2, 1] . [2 gamma v, -gamma, -gamma |v|^2], so the kernel is one
    float64 matrix product: exact to rounding, with no vector dropped.
    """

    channels: tuple[Channel, ...] = (Channel("drifted side", 0.02), Channel("far side", 0.01))

    lags: tuple[int, ...] = ()

    def __init__(self, files: Files, shape: Shape) -> None:
        svm = self._svm = read_svm(files[FILE])
        self._shape = shape
        width = 2 * shape.states + shape.actions
        if len(svm.mean) != width:
            raise MonitorError(
                f"the pipeline takes {len(svm.mean)} values, but [s, s' - s, a] has {width} on "
                f"this robot ({shape.states} states, {shape.actions} actions). "
                "Use a pipeline that was fitted on the same signals."
            )
        spare = np.zeros((width, 2))
        self._project = np.hstack((svm_inputs(np.eye(width), shape) @ svm.projection, spare))
        self._offset = np.append(svm.offset, (0.0, 0.0))[None]
        lengths = (svm.vectors**2).sum(axis=1)
        self._kernel = svm.gamma * np.vstack((2 * svm.vectors.T, -np.ones_like(lengths), -lengths))
        self._weights = svm.weights[:, None] * (-1.0, 1.0)
        self._intercept = np.array([[-svm.intercept, svm.intercept]])
        self._ones = np.ones(len(self._kernel))
        self._batch = max(1, _KERNEL_ENTRIES // len(lengths))

    def forget(self) -> None:
        """Do nothing: there is no history."""

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:  # noqa: ARG002
        """Return -f and f."""
        if len(rows) > self._batch:
            firsts = range(0, len(rows), self._batch)
            return np.concatenate([self.score(rows[at : at + self._batch]) for at in firsts])
        points = rows.dot(self._project) + self._offset
        points[:, -2] = (points * points).dot(self._ones)
        points[:, -1] = 1.0
        kernel = points.dot(self._kernel)
        np.exp(np.maximum(kernel, _LEAST_EXPONENT, out=kernel), out=kernel)
        scores: Floats = kernel.dot(self._weights) + self._intercept
        return scores

    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame the states whose steps are furthest from their mean in training."""
        states, _, next_states = self._shape.split(rows)
        steps = slice(self._shape.states, 2 * self._shape.states)
        expected = states + self._svm.mean[steps]
        return largest_errors(next_states, expected, self._svm.scale[steps], onset)


def svm_inputs(rows: Floats, shape: Shape) -> Floats:
    """Return [s, s' - s, a] for rows of [s, a, s']."""
    states, actions, next_states = shape.split(rows)
    return np.hstack((states, next_states - states, actions))
