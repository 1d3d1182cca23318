"""Dynamics: did the state move as these commands predict, and were they the usual ones for it?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.detectors.base import Channel, Files, Finding, Shape, unpack
from ood_monitor.detectors.history import History, WindowSums
from ood_monitor.detectors.hypotheses import Hypotheses
from ood_monitor.detectors.motion import Motion, Taps
from ood_monitor.signals.transitions import Floats

FILE = "dynamics.npz"
_GROUPS = {"error size": 0.1, "error bias": 0.05, "actuator gain": 0.1, "command bias": 0.03}


class Symptoms:
    """Bounded features of one transition, whose mean over a window reveals a small fault.

    With z a residual over its scale and b = z / sqrt(1 + z^2), they are, group after group:
    b^2 for each state, and its mean; b for each state; the residuals' projection on each
    command's effect, and on all together; b for each command in the inverse model.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]], shape: Shape) -> None:
        self.motion = Motion(arrays)
        states, inverse = shape.states, self.motion.size - shape.states
        self._states = states
        self._effect = arrays["effect"]  # (states, commands): residual for a unit of command
        self._commands = slice(*arrays["command_taps"])
        self._gains = arrays["gains"]  # (commands, commands + 1): each, then all, scaled
        self._average = np.full((states, 1), 1 / states)
        self.sizes = (states + 1, states, self._gains.shape[1], inverse)

    def measure(self, taps: Floats) -> tuple[Floats, Floats]:
        """Return log(1 + z^2) for each state, and the features."""
        residuals, scales = self.motion.residuals(taps)
        ratios = residuals / scales
        lengths = ratios * ratios + 1.0
        bounded = ratios / np.sqrt(lengths)
        forward, inverse = bounded[:, : self._states], bounded[:, self._states :]
        squares = forward * forward
        pulls = (forward / scales[:, : self._states]).dot(self._effect) * taps[:, self._commands]
        gains = np.tanh(pulls.dot(self._gains))
        features = (squares, squares.dot(self._average), forward, gains, inverse)
        return np.log(lengths[:, : self._states]), np.concatenate(features, axis=1)


class Dynamics:
    """Scores the residuals of this transition, and each group's most unusual window mean.

    Window means count on both sides: errors that stay too small are evidence too.
    """

    def __init__(self, files: Files, shape: Shape) -> None:
        arrays, width = unpack(files[FILE]), 2 * shape.states + shape.actions
        self._taps = Taps(arrays, width)
        self._symptoms = Symptoms(arrays, shape)
        self._hypotheses = Hypotheses(arrays, self._taps, self._symptoms.motion, shape)
        self._history = History(self._taps.depth, width)
        self._centre = arrays["centre"][None]
        self._per_spread = 1 / arrays["spread"][:, None, :]
        spans = arrays["spans"].tolist()
        self._sums = WindowSums(spans, self._centre.shape[1])
        sizes = np.array(self._symptoms.sizes)
        self._groups = (sizes.cumsum() - sizes)[sizes > 0]
        self._average = np.full((shape.states, 1), 1 / shape.states)
        groups = [group for group, size in zip(_GROUPS.items(), sizes, strict=True) if size]
        self.channels = (
            Channel("error", 0.1, resolution=0.02),
            Channel("worst signal", 0.1, resolution=0.2),
            *(
                Channel(f"{name}, {length} window", share * part, span, resolution=0.25)
                for length, span, part in zip(("long", "short"), spans, (1.0, 0.5), strict=True)
                for name, share in groups
            ),
        )

    def forget(self) -> None:
        """Drop the history."""
        self._history.restart()
        self._sums.restart()

    def score(self, rows: Floats) -> Floats:
        """Return the mean and the largest log(1 + z^2), then the window statistics."""
        if not self._history.seen:
            self._history.restart(rows[0])
        errors, features = self._symptoms.measure(self._taps.read(self._history.extend(rows)))
        unusual = np.abs(self._sums.extend(features - self._centre) * self._per_spread)
        windows = np.maximum.reduceat(unusual, self._groups, axis=2)
        worst = np.maximum.reduce(errors, axis=1, keepdims=True)
        return np.concatenate((errors.dot(self._average), worst, windows[0], windows[1]), axis=1)

    def explain(self, rows: Floats, onset: int) -> list[Finding]:
        """Blame the actuator or sensor whose fault accounts best for the residuals."""
        return self._hypotheses.rank(rows, onset)
