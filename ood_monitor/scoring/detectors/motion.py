"""The two learned models behind the dynamics detector, run as one network of plain arrays.

Forward: where the state goes, given the state and the commands. Inverse: which command this
motion usually takes. Each is a linear map plus a perceptron that predicts the mean and the scale
of what the linear map leaves. All in float64, because scales reach 1e-5 of a signal.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats

REACH = 6.0  # the perceptron sees inputs clipped to this many standard deviations
_CALM = 0.5  # the least hazard
_CACHED = 50_000  # entries of a matrix


class Taps:
    """The values that the models read: (lag, column) pairs of the rows, then one-hot actions."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], width: int) -> None:
        self.lags, self.columns = arrays["lags"], arrays["columns"]
        self.depth = int(self.lags.max())
        self._width = width
        self._offsets = ((self.depth - self.lags) * width + self.columns)[None]
        # A discrete action is tapped once for each choice; NaN marks the other taps.
        self._choices = arrays["choices"]
        self._discrete = int(np.isnan(self._choices).sum())

    def read(self, window: Floats) -> Floats:
        """Return (n, taps) for a window of `depth` earlier rows and then n rows."""
        offsets, count = self._offsets, len(window) - self.depth
        if count > 1:
            offsets = offsets + self._width * np.arange(count)[:, None]
        values: Floats = window.take(offsets)
        if self._discrete < len(self._choices):
            chosen = values[:, self._discrete :]
            chosen[:] = chosen == self._choices[self._discrete :]
        return values

    def read_episode(self, rows: Floats) -> Floats:
        """Return (n, taps) for n rows, the first of which also stands for the time before."""
        return self.read(np.vstack((np.repeat(rows[:1], self.depth, axis=0), rows)))


class Prediction(NamedTuple):
    """What the models make of n transitions."""

    residuals: Floats  # (n, size): each state's, then each continuous command's
    scales: Floats  # (n, size): predicted for the residuals
    linear: Floats  # (n, 1): mean square of the linear maps' own residuals; nominally about 1
    activity: Floats  # (n, 1): mean square of the step s' - s; under 1 is as good as still
    leverage: Floats  # (n, 1): distance from the training inputs; over 1 is unfamiliar
    hazard: Floats  # (n, 1): how large the worst error gets here, as at an impact; about 1 if calm


def linear_map(matrix: Floats, dense: int) -> Callable[[Floats], Floats]:
    """Return x -> x @ matrix, for a matrix whose columns after the first `dense` are nearly empty.

    With hundreds of signals it outgrows the cache, so those columns are gathered, not multiplied.
    """
    if matrix.size <= _CACHED:
        return lambda values: values.dot(matrix)
    full, rest = matrix[:, :dense].copy(), matrix[:, dense:]
    rows = np.argsort(rest == 0, axis=0)[: np.count_nonzero(rest, axis=0).max()]
    weights = np.take_along_axis(rest, rows, axis=0)
    return lambda values: np.concatenate(
        (values.dot(full), (values.take(rows, axis=1) * weights).sum(axis=1)), axis=1
    )


class Motion:
    """Runs both models. Residual i is the surprise in signal i given the signals before it."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.size = len(arrays["floor"])
        # Columns of the linear part: targets, the network's inputs, then the scaled step.
        self._linear, self._offset = linear_map(arrays["linear"], self.size), arrays["offset"][None]
        self._mean_squares = arrays["mean_squares"]
        self._floor = np.append(arrays["floor"], _CALM)[None]
        self._layers = [
            (arrays[f"weight{depth}"].astype(float), arrays[f"bias{depth}"].astype(float)[None])
            for depth in range(int(arrays["depth"]))
        ]
        self._inputs = slice(self.size, self.size + len(self._layers[0][0]))
        # Columns of the last layer: means, log scales, log hazard, then the whitened hidden layer.
        self._last = self._layers.pop()
        self._ones = np.ones((self._last[0].shape[1] - 2 * self.size - 1, 1))

    def predict(self, taps: Floats) -> Prediction:
        """Run the models on (n, taps)."""
        size = self.size
        values = self._linear(taps)
        values += self._offset
        hidden = np.minimum(np.maximum(values[:, self._inputs], -REACH), REACH)
        for weight, bias in self._layers:
            hidden = hidden.dot(weight)
            hidden += bias
            hidden += hidden * np.tanh(hidden)  # SiLU of twice the input
        output = hidden.dot(self._last[0])
        output += self._last[1]
        squares, reach = (values * values).dot(self._mean_squares), output[:, 2 * size + 1 :]
        scales = np.exp(output[:, size : 2 * size + 1]) + self._floor
        return Prediction(
            values[:, :size] - output[:, :size],
            scales[:, :size],
            squares[:, :1],
            squares[:, 1:],
            (reach * reach).dot(self._ones),
            scales[:, size:],
        )
