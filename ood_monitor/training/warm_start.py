"""Start a motion model from the hidden layers of an earlier one, which had more data."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ood_monitor.robot.transitions import Flags, Floats

Layer = tuple[Floats, Floats]  # weights and biases

_SHRINKAGE = 1000.0  # rows' worth of belief that a hidden unit's weight has not changed
_LOG_SCALE = 0.5  # the mean of log(scale / |residual|), for the Student-t of the loss


class Start(NamedTuple):
    """An earlier perceptron, in a form that does not depend on how its inputs were laid out."""

    first: Floats  # (rows, units): its first layer on the new rows, before the activation
    middle: Layer  # its second hidden layer
    means: Floats  # (units, targets): what that layer added to each target, in the target's unit
    scales: Floats  # (units, targets): what it added to each target's log scale
    hazard: Floats  # (units,): and to the log hazard. Both know rare events, such as hard landings.

    def bends(self, rows: Flags) -> Floats:
        """Return what the earlier perceptron adds to the linear model in `rows`."""
        return self._hidden(self.first[rows]) @ self.means

    def parameters(
        self, x: Floats, y: Floats, whiten: Floats, training: Flags
    ) -> tuple[list[Layer], Floats]:
        """Return the layers and the mixing of a density that predicts `y` from `x`.

        `y` is what the linear model leaves of the targets, times `whiten`. The first layer is
        solved to give what the earlier one gave. The last is corrected by regression.
        """
        first = _regress(x[training], self.first[training], 1e-3)
        hidden, y = self._hidden(x[training] @ first[0] + first[1]), y[training]
        weight, bias = _regress(hidden, y - hidden @ self.means @ whiten, _SHRINKAGE)
        weight += self.means @ whiten
        left = y - hidden @ weight - bias
        factor = np.linalg.cholesky(left.T @ left / len(left) + 1e-6 * np.eye(y.shape[1]))
        mixing = (np.linalg.inv(factor) * factor.diagonal()[:, None]).T
        sizes = np.log(np.abs(left @ mixing) + 1e-6) + _LOG_SCALE
        scale_weight, scale_bias = _regress(hidden, sizes - hidden @ self.scales, 10 * _SHRINKAGE)
        scale_weight += self.scales
        last = np.hstack((weight @ mixing, scale_weight)), np.append(bias @ mixing, scale_bias)
        return [first, self.middle, last], mixing

    def _hidden(self, first: Floats) -> Floats:
        second = (first * expit(first)) @ self.middle[0] + self.middle[1]
        return np.asarray(second * expit(second))


def _regress(inputs: Floats, targets: Floats, shrinkage: float) -> Layer:
    middle, centre = inputs.mean(axis=0), targets.mean(axis=0)
    inputs = inputs - middle
    gram = inputs.T @ inputs + shrinkage * (inputs.var() + 1e-12) * np.eye(inputs.shape[1])
    weight = np.linalg.solve(gram, inputs.T @ (targets - centre))
    return weight, centre - middle @ weight
