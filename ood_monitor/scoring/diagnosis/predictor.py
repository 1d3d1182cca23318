"""What a diagnosis needs from a model of the motion, and the dynamics detector's as one."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.detectors.motion import Motion, Taps

Arrays = Mapping[str, NDArray[Any]]
Indices = NDArray[np.intp]
_COARSEST = 0.002  # added to the network's scales: off its data, it is less sharp than it claims
_PROBE = 0.1  # of a signal's deviation: the change at which a slope is measured


class Errors(NamedTuple):
    """For n transitions and each predicted state."""

    white: Floats  # decorrelated, and of about unit size in training
    raw: Floats  # measured - expected, in the state's own units
    spread: Floats  # the usual size of `raw`


class Predictor(Protocol):
    """Predicts some of the next states from `taps`: single values of the latest rows."""

    taps: Taps
    states: Indices

    def errors(self, values: Floats) -> Errors:
        """Return the errors for (n, taps) values."""

    def slopes(self, values: Floats) -> Floats:
        """Return (n, states, taps): how each white error changes with each value."""


class Network:
    """The dynamics detector's forward model. It serves models that have no file for diagnosis."""

    def __init__(self, arrays: Arrays, shape: Shape) -> None:
        self.taps = Taps(arrays, 2 * shape.states + shape.actions)
        self.states = np.flatnonzero(arrays["weights"] >= arrays["weights"].max() / 10)
        self._motion, self._to_states = Motion(arrays), arrays["to_states"]
        self._probes = _PROBE * arrays["signal_scale"]

    def errors(self, values: Floats) -> Errors:
        """Return the errors for (n, taps) values."""
        residuals, scales = self._motion.predict(values)[:2]
        count, to_states = len(self._to_states), self._to_states[:, self.states]
        return Errors(
            (residuals / np.hypot(scales, _COARSEST))[:, self.states],
            residuals[:, :count] @ to_states,
            np.sqrt(scales[:, :count] ** 2 @ to_states**2),
        )

    def slopes(self, values: Floats) -> Floats:
        """Return (n, states, taps), by probing one tap at a time."""
        slopes = np.empty((len(values), len(self.states), values.shape[1]))
        probes = np.vstack((np.zeros(values.shape[1]), np.diag(self._probes)))
        for row, slope in zip(values, slopes, strict=True):
            residuals, scales = self._motion.predict(row + probes)[:2]
            changes = (residuals[1:] - residuals[0]) / np.hypot(scales[0], _COARSEST)
            slope[:] = changes[:, self.states].T / self._probes
        return slopes
