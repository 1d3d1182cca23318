"""EDSVM: an RBF SVM tells nominal transitions from synthetically drifted ones.

After Fang and Zdun, "EDSVM: A Novel Approach for Environment Drift Detection in Reinforcement
Learning Using Synthetic Drifted Examples", ECAI 2025.
"""

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.detectors.svm_pickle import read_svm
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.rows import Shape

FILE = "edsvm.pkl"
_REACH = 10.0  # minus the exponent past which the kernel is as good as zero


class Edsvm:
    """Scores minus the decision function of the pickled pipeline, whose input is [s, s' - s, a].

    With x the projected input, -|x - v|^2 = 2 x . v - |v|^2 - |x|^2, so the kernel is one matrix
    product: exact to rounding, with no vector dropped.
    """

    channels: tuple[Channel, ...] = (
        Channel("how much its steps resemble EDSVM's drift", warn=1.5),
    )

    def __init__(self, files: Files, shape: Shape) -> None:
        svm = self._svm = read_svm(files[FILE])
        if len(svm.mean) != shape.width:
            raise MonitorError(
                f"the pipeline takes {len(svm.mean)} values, but [s, s' - s, a] has {shape.width} "
                f"on this robot ({shape.states} states, {shape.actions} actions). "
                "Use a pipeline that was fitted on the same signals."
            )
        root = np.sqrt(svm.gamma)
        self._project = svm_inputs(np.eye(shape.width), shape) @ svm.projection * root
        self._offset = svm.offset * root
        self._vectors = np.ascontiguousarray(2 * root * svm.vectors.T)
        self._lengths = svm.gamma * (svm.vectors**2).sum(axis=1)

    def measure(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the error, and minus the decision function, from which it differs only far out."""
        points = batch.rows.dot(self._project) + self._offset
        exponents = points.dot(self._vectors)
        exponents -= self._lengths
        exponents -= np.add.reduce(points * points, 1, keepdims=True)
        # Far from all vectors the function is flat, and a gross fault would look like no fault.
        beyond = np.sqrt(np.maximum(-_REACH - exponents.max(axis=1), 0.0))
        # Far below this, exp makes denormal numbers, which are a hundred times slower.
        kernel = np.exp(np.maximum(exponents, -60.0, out=exponents), out=exponents)
        score = -self._svm.intercept - kernel.dot(self._svm.weights)
        return (score + beyond)[:, None], score


def svm_inputs(rows: Floats, shape: Shape) -> Floats:
    """Return [s, s' - s, a] for rows of [s, a, s']."""
    states, actions, next_states = shape.split(rows)
    return np.hstack((states, next_states - states, actions))
