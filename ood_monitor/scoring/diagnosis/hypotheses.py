"""Name a fault by undoing it: the one whose removal from the data makes the motion likely again.

The loss is the sum over rows of the residuals' norm. Each fault's size minimises it on linearised
residuals; its merit is the share of the loss that the models really shed once it is undone.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Finding, Shape
from ood_monitor.scoring.detectors.blame import SUSPECTS, largest_errors
from ood_monitor.scoring.detectors.motion import Motion, Prediction, Taps
from ood_monitor.scoring.diagnosis.faults import Fault, Faults

# A diagnosis delays the stop, so it looks at few rows and few sensors.
_ROWS = 16
_SENSORS = 10
_EARLIER = 4  # rows before the estimated onset that may hold the true one
_PLAUSIBLE, _CONVINCING, _DECISIVE = 0.01, 0.1, 0.4  # merits
_PROBE = 0.3  # the size at which a fault's effect is linearised
_COARSEST = 0.05  # added to the scales: off the data, the models are less sharp than they claim
_STUCK_ROWS = 4
_LOAD_ROWS = 12
_ONE_SIDED = 0.8  # mean sign of the inverse model's errors that shows a load

_Causes = tuple[float, list[tuple[int, str]]]  # the best merit, and each (column, words)


class Hypotheses:
    """Ranks single faults of an actuator or a sensor."""

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], taps: Taps, motion: Motion, shape: Shape
    ) -> None:
        self._taps, self._motion, self._shape = taps, motion, shape
        self._to_states, self._weights = arrays["to_states"], arrays["weights"]
        self._lively = np.flatnonzero(self._weights >= self._weights.max() / 10)
        # The inverse model's residuals in the commands' own units.
        commands = arrays["linear"][slice(*arrays["command_taps"]), shape.states : motion.size]
        self._to_commands = np.linalg.pinv(commands)
        self._faults = Faults(taps, arrays["signal_scale"], shape)

    def rank(self, rows: Floats, onset: int) -> list[Finding]:
        """Return the plausible causes, best first, then the states with the largest errors."""
        taps, states = self._taps.read_episode(rows), self._shape.states
        prediction = self._motion.predict(taps)
        residuals, scales = prediction.residuals[:, :states], prediction.scales[:, :states]
        measured = self._shape.split(rows)[2]
        expected = measured - residuals @ self._to_states
        spread = np.sqrt(scales**2 @ self._to_states**2)

        # The fault began where the loss starts to stay high.
        first = max(onset - _EARLIER, 0)
        loss = np.log1p((residuals / scales)[first:] ** 2 / 4) @ self._weights
        first += int(np.cumsum(np.append(0, loss[:-1] - loss.mean() / 2)).argmin())

        errors = np.abs((measured - expected) / spread)[first:]
        merit, causes = self._stuck(rows[first:]) or self._causes(rows, taps, errors, first)
        findings = self._loads(rows, prediction, onset) if merit < _DECISIVE else []
        for column, words in causes:
            if column < states:
                series = measured[:, column], expected[:, column], spread[:, column]
            else:
                series = self._command_felt(rows, taps, column)
            findings.append(Finding(column, words, *series, cause=True))
        return findings + largest_errors(measured, expected, spread, first, self._weights)

    def _stuck(self, rows: Floats) -> _Causes | None:
        """Name the few states that stopped changing, though in training they always did."""
        if len(rows) < _STUCK_ROWS:
            return None
        states, _, next_states = self._shape.split(rows[-max(_STUCK_ROWS, len(rows) // 2) :])
        restless = self._weights > 0.9
        stuck = np.flatnonzero(restless & (states == next_states).all(axis=0))
        if not 0 < len(stuck) <= restless.sum() / 2:
            return None
        return 1.0, [(int(at), f"is stuck at {states[0, at]:.4g}") for at in stuck[:SUSPECTS]]

    def _loads(self, rows: Floats, prediction: Prediction, onset: int) -> list[Finding]:
        """Name the command that stays on one side of what the motion usually takes."""
        states = self._shape.states
        if self._motion.size == states or len(rows) - onset < _LOAD_ROWS:
            return []
        extra = prediction.residuals[:, states:] @ self._to_commands
        spread = np.sqrt(prediction.scales[:, states:] ** 2 @ self._to_commands**2)
        ratios = (extra / spread)[(onset + len(rows)) // 2 :]
        at = int(np.abs(np.median(ratios, axis=0)).argmax())
        if abs(np.sign(ratios[:, at]).mean()) < _ONE_SIDED or abs(np.median(ratios[:, at])) < 1:
            return []
        size, sent = np.median(extra[-len(ratios) :, at]), rows[:, states + at]
        words = (
            f"has to be about {abs(size):.2g} {'higher' if size > 0 else 'lower'} than in training "
            "for the same motion, as under a changed load"
        )
        return [Finding(states + at, words, sent, sent - extra[:, at], spread[:, at], cause=True)]

    def _causes(self, rows: Floats, taps: Floats, errors: Floats, first: int) -> _Causes:
        # A bias in a flag that never moved would only soak up the models' own error.
        states, _, next_states = self._shape.split(rows)
        moved = np.union1d(self._lively, np.flatnonzero((states != next_states).any(axis=0)))
        suspicion = (np.log1p(errors).max(axis=0) * self._weights)[moved]
        sensors = moved[np.argsort(-suspicion)[:_SENSORS]]
        jumps = first + errors[:, sensors].argmax(axis=0)  # a bias that sets in shows as a jump
        chosen = np.union1d(np.linspace(first, len(rows) - 1, _ROWS).astype(int), jumps[:6])
        faults = list(self._faults.actuators(rows, taps, chosen))
        for sensor, jump in zip(sensors.tolist(), jumps.tolist(), strict=True):
            faults += [self._faults.bias(sensor, since, chosen) for since in sorted({first, jump})]
        # The best of many faults explains this much of a few rows of pure noise.
        chance = 2 * np.log(len(faults)) / (len(chosen) * len(self._lively))
        convincing = np.clip(chance, _CONVINCING, _DECISIVE)
        sizes, merits = self._undo(faults, taps[chosen], _COARSEST)
        if merits.max() < convincing:  # a joint that rests on its limit errs only on a fine scale
            sharp = self._undo(faults, taps[chosen], 0.0)
            sizes, merits = max((sizes, merits), sharp, key=lambda fit: fit[1].max())
        return float(merits.max()), [
            (
                faults[at].column,
                "probably " * bool(merits[at] < convincing) + faults[at].words(sizes[at]),
            )
            for at in np.argsort(-merits, kind="stable")[:SUSPECTS]
            if merits[at] >= max(_PLAUSIBLE, merits.max() / 2)
        ]

    def _undo(self, faults: list[Fault], taps: Floats, coarsest: float) -> tuple[Floats, Floats]:
        """Return each fault's size and merit."""
        directions = np.array([fault.direction for fault in faults])
        scales = self._scales(taps, coarsest)
        ratios = self._ratios(taps, scales)
        slopes = (ratios - self._ratios(taps - _PROBE * directions, scales)) / _PROBE
        # Each row's squared norm at size x is a - 2 b x + c x^2.
        a = (ratios**2).mean(axis=-1) + 1
        b, c = (ratios * slopes).mean(axis=-1), (slopes**2).mean(axis=-1)
        weights = np.ones_like(b)
        for _ in range(5):
            sizes = ((weights * b).sum(axis=1) / ((weights * c).sum(axis=1) + 1e-12))[:, None]
            weights = np.maximum(a - 2 * b * sizes + c * sizes**2, 1.0) ** -0.5
        undone = self._ratios(taps - sizes[..., None] * directions, scales)
        left = (np.sqrt((undone**2).mean(axis=-1) + 1) - 1).sum(axis=1)
        merits = 1 - left / ((np.sqrt(a) - 1).sum() + 1e-12)
        sizes = sizes[:, 0]
        return sizes, merits * [fault.weight(x) for fault, x in zip(faults, sizes, strict=True)]

    def _scales(self, taps: Floats, coarsest: float) -> Floats:
        return np.hypot(self._motion.predict(taps).scales[:, self._lively], coarsest)

    def _ratios(self, taps: Floats, scales: Floats) -> Floats:
        """Return the lively states' residuals over `scales`."""
        residuals = self._motion.predict(taps.reshape(-1, taps.shape[-1])).residuals
        return residuals[:, self._lively].reshape(*taps.shape[:-1], -1) / scales

    def _command_felt(
        self, rows: Floats, taps: Floats, column: int
    ) -> tuple[Floats, Floats, Floats]:
        """Return the command that each row's motion implies, the one sent, and the uncertainty.

        For a discrete action they are its strength, where 1 is as in training.
        """
        if self._shape.discrete:
            sent, unit, direction = np.ones(len(rows)), 1.0, self._faults.strength(taps, column)
        else:
            sent, unit = rows[:, column], float(rows[:, column].std()) or 1.0
            direction = unit * (self._faults.signals == column)
        scales = self._scales(taps, _COARSEST)
        ratios = self._ratios(taps, scales)
        slopes = (ratios - self._ratios(taps + _PROBE * direction, scales)) / _PROBE
        precision = (slopes**2).sum(axis=1) + 1.0
        felt = sent + unit * (ratios * slopes).sum(axis=1) / precision
        return felt, sent, unit / np.sqrt(precision)
