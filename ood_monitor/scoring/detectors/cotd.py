"""COTD: an ensemble of conditional VAEs reconstructs s' given s.

After Prashant, Easwaran, Das and Yuhas, "Guaranteeing Out-Of-Distribution Detection in Deep RL via
Transition Estimation", arXiv 2503.05238.
"""

from functools import cached_property

import numpy as np

from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, Channel, FusedDetector, Shape
from ood_monitor.scoring.detectors.blame import largest_errors
from ood_monitor.scoring.detectors.cotd_onnx import read_ensemble
from ood_monitor.scoring.fused.program import Program
from ood_monitor.scoring.fused.values import Inputs, Value, join

FILE = "cotd.onnx"


class Cotd(FusedDetector):
    """Scores the log of the least mean squared error among the members.

    That is calibrated on the errors of all members pooled, so its p-value is under 1 - confidence
    exactly when every member is above the pooled quantile: the paper's rule.

    The ensemble takes a row whose s and a are those of `step` - 1 transitions earlier.
    """

    def __init__(self, files: Files, shape: Shape) -> None:
        (self._weights, settings), self.shape = read_ensemble(files[FILE]), shape
        self._scale, self._spread = (
            np.array(settings[key].split(), float) for key in ("scale", "spread")
        )
        members = range(1, int(settings["members"]) + 1)
        self.channels = (
            Channel("reconstruction", 0.03, pooled=tuple(members)),
            *(Channel(f"member {member}", 0.0) for member in members),
        )
        self.lags: tuple[int, ...] = (int(settings["step"]) - 1,)

    def describe(self, inputs: Inputs) -> Value:
        """Return the least log error, then each member's."""
        squares = join(*(each.squared_length() for each in self._errors(inputs)))
        logs = (squares @ self._weights.average + self._weights.least).apply("log")
        return join(logs.reduce("min"), logs)

    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame the states that the ensemble reconstructs worst."""
        errors, measured = np.mean(self._members.outputs(rows), axis=0), self.shape.split(rows)[2]
        expected = measured + errors * self._scale
        return largest_errors(measured, expected, self._spread * self._scale, onset)

    def _errors(self, inputs: Inputs) -> list[Value]:
        """Return each member's standardised error. Their layers lie side by side."""
        net, columns = self._weights, np.arange(self.shape.width)
        row = inputs.taps((columns < self.shape.width - self.shape.states) * self.lags[0], columns)
        (members, units, _), condition = net.last.shape, row.split(net.from_condition.shape[1])[0]
        hidden = _relu(row @ np.hstack(list(net.encode)) + net.encode_bias.ravel())
        latent = hidden @ _apart(net.latent)
        hidden = condition @ np.hstack(list(net.from_condition)) + latent @ _apart(net.from_latent)
        hidden = _relu(hidden + net.decode_bias.ravel()) @ _apart(net.middle)
        hiddens = _relu(hidden + net.middle_bias.ravel()).split(*[units] * (members - 1))
        target = row @ net.target
        layers = zip(hiddens, net.last, net.last_bias, strict=True)
        return [each @ weight + bias[0] - target for each, weight, bias in layers]

    @cached_property
    def _members(self) -> Program:
        return Program(self._errors, self.shape.width)


def _relu(value: Value) -> Value:
    return value.apply("maximum", 0.0)


def _apart(matrices: Floats) -> Floats:
    """Return the block-diagonal matrix."""
    count, rows, _ = matrices.shape
    return np.asarray(np.einsum("mij,mn->minj", matrices, np.eye(count)).reshape(count * rows, -1))
