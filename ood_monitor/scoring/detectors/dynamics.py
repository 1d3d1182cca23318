"""Dynamics: whether the state moved as the commands predict, and took the usual commands."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.arrays import Files, unpack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, Channel, FusedDetector, Shape
from ood_monitor.scoring.detectors.blame import largest_errors
from ood_monitor.scoring.detectors.motion import Motion, Taps
from ood_monitor.scoring.fused.program import Program
from ood_monitor.scoring.fused.values import Inputs, Value, join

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
        self._arrays, self._states, self.motion = arrays, shape.states, Motion(arrays)
        inverse = self.motion.size - shape.states
        self.sizes = (shape.states + 1, shape.states, arrays["gains"].shape[1], inverse)

    def describe(self, taps: Value) -> tuple[Value, Value, Value]:
        """Return the errors in the order of their channels, the features, and the trust."""
        arrays, states = self._arrays, self._states
        weights = arrays["weights"]  # low for a state that seldom changes
        average = weights[:, None] / weights.sum()
        residuals, scales, linear, activity, leverage, hazard = self.motion.describe(taps)
        trust = activity / (activity + activity * leverage * leverage + 1.0)
        ratios = residuals / scales
        lengths = ratios * ratios + 1.0
        losses = lengths.take(range(states)).apply("log")
        worst = (losses * weights).reduce("max")
        errors = losses @ average, worst, worst * trust, worst / hazard, (linear + 1.0).apply("log")

        forward, inverse = (ratios / lengths.apply("sqrt")).split(states)
        squares = forward * forward
        # `effect` is (states, commands): the residual for a unit of command.
        pulls = (forward / scales.take(range(states))) @ arrays["effect"]
        gains = (pulls * taps.take(range(*arrays["command_taps"]))) @ arrays["gains"]
        features = squares, squares @ average, forward, gains.tanh(), inverse
        return join(*errors), join(*features), trust

    def measure(self, taps: Floats) -> list[Floats]:
        """Return the errors, the features and the trust for (n, taps)."""
        program = Program(lambda inputs: self.describe(inputs.row), taps.shape[1])
        return program.outputs(taps)


class Dynamics(FusedDetector):
    """Scores the residuals of this transition, and each group's most unusual window mean.

    Window means count on both sides: errors that stay too small are evidence too.
    """

    def __init__(self, files: Files, shape: Shape) -> None:
        arrays = self._arrays = unpack(files[FILE])
        self._taps = Taps(arrays, shape.width)
        self.lags = tuple(set(self._taps.lags.tolist()))
        self._symptoms = Symptoms(arrays, shape)
        self._weights = arrays["weights"]
        self.depth = self._taps.depth  # earlier rows that a prediction reads
        states, size = shape.states, self._symptoms.motion.size
        first = int(arrays["command_taps"][0])
        self.shape, self._commands = shape, slice(first, first + size - states)
        self._to_units = np.zeros((size, size))  # from the residuals to the signals' own units
        self._to_units[:states, :states] = arrays["to_states"]
        if size > states:
            inverse = arrays["linear"][self._commands, states:size]
            self._to_units[states:, states:] = np.linalg.pinv(inverse)
        spans = arrays["spans"].tolist()
        sizes = self._symptoms.sizes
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

    def describe(self, inputs: Inputs) -> Value:
        """Return the transition's errors, then the window statistics."""
        arrays = self._arrays
        errors, features, trust = self._symptoms.describe(self._taps.describe(inputs))
        trusted = (features - arrays["centre"]) * (trust * inputs.weight)
        windows, highest = inputs.window_sums(trusted, arrays["spans"].tolist()), []
        for sums, spread in zip(windows, arrays["spread"], strict=True):
            groups = (sums / spread).apply("fabs").split(*self._symptoms.sizes[:-1])
            highest += [group.reduce("max") for group in groups if group.width]
        return join(errors, *highest)

    def expect(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Return measured, expected and the usual error, for an episode's rows. Changes no history.

        Columns are the next state's features, then each continuous command, in their own units.
        """
        taps, to_units = self._taps.read_episode(rows), self._to_units
        residuals, scales = self._symptoms.motion.predict(taps)[:2]
        measured = np.hstack((self.shape.split(rows)[2], taps[:, self._commands]))
        return measured, measured - residuals @ to_units, np.sqrt(scales**2 @ to_units**2)

    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame the states that are furthest from their prediction."""
        measured, expected, spread = (part[:, : self.shape.states] for part in self.expect(rows))
        return largest_errors(measured, expected, spread, onset, self._weights)
