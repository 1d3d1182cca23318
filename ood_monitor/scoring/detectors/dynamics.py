"""Dynamics: whether the state moved as the commands predict, and took the usual commands."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.arrays import Files, unpack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, Channel, Shape
from ood_monitor.scoring.detectors.blame import largest_errors
from ood_monitor.scoring.detectors.history import History, WindowSums
from ood_monitor.scoring.detectors.motion import Motion, Taps

FILE = "dynamics.npz"
_GROUPS = (
    Channel("error size", 0.1, resolution=0.25),
    Channel("error bias", 0.05, resolution=0.25),
    Channel("actuator gain", 0.1, resolution=0.4),
    Channel("command bias", 0.03, resolution=0.25),
)


class Symptoms:
    """What one transition shows: five errors, and features whose window means reveal small faults.

    With z a residual over its scale and b = z / sqrt(1 + z^2), the features are, group by group:
    b^2 for each state, and its mean; b for each state; the residuals' projection on each command's
    effect, and on all together; b for each command in the inverse model. All are bounded.

    `trust` falls from 1 to 0 where the inputs are unlike training, or the robot is still. There a
    small error is the model's own, and seeing it again and again is no evidence.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]], shape: Shape) -> None:
        self.motion = Motion(arrays)
        states, inverse = shape.states, self.motion.size - shape.states
        self._states = states
        self._effect = arrays["effect"]  # (states, commands): residual for a unit of command
        self._commands = slice(*arrays["command_taps"])
        self._gains = arrays["gains"]  # from the pulls to the scaled gain features
        self._weights = arrays["weights"][None]  # low for a state that seldom changes
        self._average = self._weights.T / self._weights.sum()
        self.sizes = (states + 1, states, self._gains.shape[1], inverse)

    def measure(self, taps: Floats) -> tuple[tuple[Floats, ...], Floats, Floats]:
        """Return the (n, 1) errors in the order of their channels, the features, and the trust."""
        residuals, scales, linear, activity, leverage, hazard = self.motion.predict(taps)
        trust = activity / (activity + activity * leverage * leverage + 1.0)
        ratios = residuals / scales
        lengths = ratios * ratios + 1.0
        losses = np.log(lengths[:, : self._states])
        worst = np.maximum.reduce(losses * self._weights, axis=1, keepdims=True)
        errors = losses.dot(self._average), worst, worst * trust, worst / hazard, np.log1p(linear)

        bounded = ratios / np.sqrt(lengths)
        forward, inverse = bounded[:, : self._states], bounded[:, self._states :]
        squares = forward * forward
        pulls = (forward / scales[:, : self._states]).dot(self._effect) * taps[:, self._commands]
        gains = np.tanh(pulls.dot(self._gains))
        features = squares, squares.dot(self._average), forward, gains, inverse
        return errors, np.concatenate(features, axis=1), trust


class Dynamics:
    """Scores the residuals of this transition, and each group's most unusual window mean.

    Window means count on both sides: errors that stay too small are evidence too.
    """

    def __init__(self, files: Files, shape: Shape) -> None:
        arrays, width = unpack(files[FILE]), 2 * shape.states + shape.actions
        self._taps = Taps(arrays, width)
        self.lags = tuple(set(self._taps.lags.tolist()))
        self._symptoms = Symptoms(arrays, shape)
        self._weights = arrays["weights"]
        self.depth = self._taps.depth  # earlier rows that a prediction reads
        self._history = History(self.depth, width)
        states, size = shape.states, self._symptoms.motion.size
        first = int(arrays["command_taps"][0])
        self._shape, self._commands = shape, slice(first, first + size - states)
        self._to_units = np.zeros((size, size))  # from the residuals to the signals' own units
        self._to_units[:states, :states] = arrays["to_states"]
        if size > states:
            inverse = arrays["linear"][self._commands, states:size]
            self._to_units[states:, states:] = np.linalg.pinv(inverse)
        self._centre = arrays["centre"][None]
        self._per_spread = 1 / arrays["spread"][:, None, :]
        spans = arrays["spans"].tolist()
        self._sums = WindowSums(spans, self._centre.shape[1])
        sizes = np.array(self._symptoms.sizes)
        self._groups = (sizes.cumsum() - sizes)[sizes > 0]
        groups = [group for group, size in zip(_GROUPS, sizes, strict=True) if size]
        self.channels = (
            Channel("error", 0.1, resolution=0.02),
            Channel("worst signal", 0.1, resolution=0.2),
            Channel("trusted error", 0.1, resolution=0.2),
            Channel("error in context", 0.1, resolution=0.2),
            Channel("linear error", 0.03, resolution=0.1),
            *(
                group._replace(name=f"{group.name}, {length}", share=group.share * part, span=span)
                for length, span, part in zip(
                    ("long window", "short window"), spans, (1.0, 0.5), strict=True
                )
                for group in groups
            ),
        )

    def forget(self) -> None:
        """Drop the history."""
        self._history.restart()
        self._sums.restart()

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:
        """Return the transition's errors, then the window statistics."""
        if not self._history.seen:
            self._history.restart(rows[0])
        errors, features, trust = self._symptoms.measure(
            self._taps.read(self._history.extend(rows))
        )
        if weights is not None:
            trust = trust * weights
        sums = self._sums.extend((features - self._centre) * trust)
        windows = np.maximum.reduceat(np.abs(sums * self._per_spread), self._groups, axis=2)
        return np.concatenate((*errors, windows[0], windows[1]), axis=1)

    def expect(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Return measured, expected and the usual error, for an episode's rows. Changes no history.

        Columns are the next state's features, then each continuous command, in their own units.
        """
        taps, to_units = self._taps.read_episode(rows), self._to_units
        residuals, scales = self._symptoms.motion.predict(taps)[:2]
        measured = np.hstack((self._shape.split(rows)[2], taps[:, self._commands]))
        return measured, measured - residuals @ to_units, np.sqrt(scales**2 @ to_units**2)

    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame the states that are furthest from their prediction."""
        measured, expected, spread = (part[:, : self._shape.states] for part in self.expect(rows))
        return largest_errors(measured, expected, spread, onset, self._weights)
