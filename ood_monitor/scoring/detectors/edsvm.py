"""EDSVM: an RBF SVM tells nominal transitions from synthetically drifted ones.

After Fang and Zdun, "EDSVM: A Novel Approach for Environment Drift Detection in Reinforcement
Learning Using Synthetic Drifted Examples", ECAI 2025.
"""

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, Channel, FusedDetector, Shape
from ood_monitor.scoring.detectors.blame import largest_errors
from ood_monitor.scoring.detectors.svm_pickle import read_svm
from ood_monitor.scoring.fused.values import Inputs, Value

FILE = "edsvm.pkl"


class Edsvm(FusedDetector):
    """Scores minus the decision function f of the pipeline's input [s, s' - s, a].

    A real fault can push f either way, so +f is a channel too. With x the projected input,
    -|x - v|^2 = 2 x . v - |v|^2 - |x|^2, so the kernel is one matrix product: exact to rounding,
    with no vector dropped.
    """

    channels: tuple[Channel, ...] = (Channel("drifted side", 0.02), Channel("far side", 0.01))

    lags: tuple[int, ...] = ()

    def __init__(self, files: Files, shape: Shape) -> None:
        svm = self._svm = read_svm(files[FILE])
        self.shape = shape
        width = shape.width
        if len(svm.mean) != width:
            raise MonitorError(
                f"the pipeline takes {len(svm.mean)} values, but [s, s' - s, a] has {width} on "
                f"this robot ({shape.states} states, {shape.actions} actions). "
                "Use a pipeline that was fitted on the same signals."
            )

    def describe(self, inputs: Inputs) -> Value:
        """Return -f and f."""
        svm = self._svm
        project = svm_inputs(np.eye(self.shape.width), self.shape) @ svm.projection
        point = inputs.row @ project + svm.offset
        near = (point * (2 * svm.gamma)) @ svm.vectors.T - svm.gamma * (svm.vectors**2).sum(axis=1)
        kernel = (near - point.squared_length() * svm.gamma).apply("exp")
        decision: Value = (kernel * svm.weights).reduce("sum") + svm.intercept
        return decision * (-1.0, 1.0)

    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame the states whose steps are furthest from their mean in training."""
        states, _, next_states = self.shape.split(rows)
        steps = slice(self.shape.states, 2 * self.shape.states)
        expected = states + self._svm.mean[steps]
        return largest_errors(next_states, expected, self._svm.scale[steps], onset)


def svm_inputs(rows: Floats, shape: Shape) -> Floats:
    """Return [s, s' - s, a] for rows of [s, a, s']."""
    states, actions, next_states = shape.split(rows)
    return np.hstack((states, next_states - states, actions))
