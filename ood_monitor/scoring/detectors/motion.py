"""The two learned models behind the dynamics detector, run as one network of plain arrays.

Forward: where the state goes, given the state and the commands. Inverse: which command this
motion usually takes. Each is a linear map plus a perceptron that predicts the mean and the scale
of what the linear map leaves. All in float64, because scales reach 1e-5 of a signal.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.fused.program import Program
from ood_monitor.scoring.fused.values import Inputs, Value, join

REACH = 6.0  # the perceptron sees inputs clipped to this many standard deviations
_CALM = 0.5  # the least hazard


class Taps:
    """The values that the models read: (lag, column) pairs of the rows, then one-hot actions."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], width: int) -> None:
        self.lags, self.columns = arrays["lags"], arrays["columns"]
        self.depth = int(self.lags.max())
        self._width = width
        # A discrete action is tapped once for each choice; NaN marks the other taps.
        self._choices = arrays["choices"]
        self._plain = int(np.isnan(self._choices).sum())

    def describe(self, inputs: Inputs) -> Value:
        """Return one transition's taps."""
        plain, chosen = inputs.taps(self.lags, self.columns).split(self._plain)
        return join(plain, chosen.apply("equal", self._choices[self._plain :]))

    def read_episode(self, rows: Floats) -> Floats:
        """Return (n, taps) for n rows, the first of which also stands for the time before."""
        return self._program.outputs(rows)[0]

    @cached_property
    def _program(self) -> Program:
        return Program(lambda inputs: [self.describe(inputs)], self._width)


class Prediction(NamedTuple):
    """What the models make of n transitions, as arrays or as values of a program."""

    residuals: Any  # (n, size): each state's, then each continuous command's
    scales: Any  # (n, size): predicted for the residuals
    linear: Any  # (n, 1): mean square of the linear maps' own residuals; nominally about 1
    activity: Any  # (n, 1): mean square of the step s' - s; under 1 is as good as still
    leverage: Any  # (n, 1): distance from the training inputs; over 1 is unfamiliar
    hazard: Any  # (n, 1): how large the worst error gets here, as at an impact; about 1 if calm


class Motion:
    """Runs both models. Residual i is the surprise in signal i given the signals before it."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays, self.size = arrays, len(arrays["floor"])

    def describe(self, taps: Value) -> Prediction:
        """Run the models on one transition's taps."""
        arrays, size, depth = self._arrays, self.size, int(self._arrays["depth"])
        *layers, last = ((arrays[f"weight{at}"], arrays[f"bias{at}"]) for at in range(depth))
        values = taps @ arrays["linear"] + arrays["offset"]
        targets, hidden, _scaled_step = values.split(size, len(layers[0][0]))
        linear, activity = ((values * values) @ arrays["mean_squares"]).split(1)

        hidden = hidden.clip(-REACH, REACH)
        for weight, bias in layers:
            hidden = hidden @ weight + bias
            hidden = hidden + hidden * hidden.tanh()  # SiLU of twice the input
        means, logs, whitened = (hidden @ last[0] + last[1]).split(size, size + 1)
        scales, hazard = (logs.apply("exp") + np.append(arrays["floor"], _CALM)).split(size)
        leverage = whitened.squared_length()
        return Prediction(targets - means, scales, linear, activity, leverage, hazard)

    def predict(self, taps: Floats) -> Prediction:
        """Run the models on (n, taps)."""
        return Prediction(*self._program.outputs(taps))

    @cached_property
    def _program(self) -> Program:
        width = len(self._arrays["linear"])
        return Program(lambda inputs: self.describe(inputs.row), width)
