"""Start a motion model from the hidden layers of an earlier one, which had more data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ood_monitor.robot.transitions import Flags, Floats

Layer = tuple[Floats, Floats]  # weights and biases

_SHRINKAGE = 3.0  # rows' worth of belief that a hidden unit does not matter
_LOG_SCALE = 0.5  # the mean of log(scale / |residual|), for the Student-t of the loss


class Start(NamedTuple):
    """An earlier perceptron, as far as it does not depend on the order or number of signals."""

    first: Floats  # (rows, units): its first layer on the new rows, before the activation
    middle: Sequence[Layer]  # its other hidden layers

    def parameters(self, x: Floats, y: Floats, training: Flags) -> tuple[list[Layer], Floats]:
        """Return the layers and the mixing of a density that reads `x` and predicts `y`.

        The first layer is solved to give what the earlier one gave. The last is a regression on
        the earlier hidden units, for the means and then for the log scales.
        """
        layers = [_regress(x[training], self.first[training], 1e-3), *self.middle]
        hidden, y = x[training], y[training]
        for weight, bias in layers:
            hidden = hidden @ weight + bias
            hidden *= expit(hidden)
        weight, bias = _regress(hidden, y, _SHRINKAGE)
        left = y - hidden @ weight - bias
        factor = np.linalg.cholesky(left.T @ left / len(left) + 1e-6 * np.eye(y.shape[1]))
        mixing = (np.linalg.inv(factor) * factor.diagonal()[:, None]).T
        sizes = np.log(np.abs(left @ mixing) + 1e-6) + _LOG_SCALE
        scale_weight, scale_bias = _regress(hidden, sizes, 30 * _SHRINKAGE)
        last = np.hstack((weight @ mixing, scale_weight)), np.append(bias @ mixing, scale_bias)
        return [*layers, last], mixing


def _regress(inputs: Floats, targets: Floats, shrinkage: float) -> Layer:
    middle, centre = inputs.mean(axis=0), targets.mean(axis=0)
    inputs = inputs - middle
    gram = inputs.T @ inputs + shrinkage * (inputs.var() + 1e-12) * np.eye(inputs.shape[1])
    weight = np.linalg.solve(gram, inputs.T @ (targets - centre))
    return weight, centre - middle @ weight
