"""Dynamics: whether each state moved as the commands lead one to expect.

A state that follows a command is judged by its `Servos` gap. Any other is judged by an ensemble of
next-state models, each a linear map plus a perceptron, and each fitted without some of the runs.
Where they disagree, no training run has been, and a larger error is expected.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.arrays import Files, unpack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import NOVELTY, Channel
from ood_monitor.scoring.detectors.novelty import Novelty
from ood_monitor.scoring.detectors.servos import Servos
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.rows import Shape

Arrays = Mapping[str, NDArray[Any]]

FILE = "dynamics.npz"
CLIP = 6.0  # the perceptrons see inputs clipped to this many standard deviations
# A fitted model errs on new motions and on other days, most of all in the efforts of an arm.
SERVO = Channel("how closely it follows its targets", warn=1.0, stop=1.5, doubt=0.5)
MODEL = Channel("how it answers its commands", warn=1.2, stop=2.0, doubt=0.75, least=1.5)
MODEL_ON_JOINTS = MODEL._replace(warn=2.0, stop=5.0, doubt=0.25)
# The least error that matters, as a share of the state's range: in a model's step, and in a gap.
EFFECT, SERVO_EFFECT = 0.0125, 0.015
_DISAGREEMENT = 0.4  # of the range of the predictions: about their standard deviation


def features(batch: Batch, shape: Shape, arrays: Arrays) -> Floats:
    """Return s, a, how a differed some rows ago, and perhaps the step that led to s."""

    def commands(rows: Floats) -> Floats:
        actions = rows[:, shape.states : shape.states + shape.actions]
        return (actions == arrays["choices"]).astype(float) if shape.discrete else actions

    rows = batch.rows
    states, now = rows[:, : shape.states], commands(rows)
    parts = [states, now, *(commands(batch.earlier(lag)) - now for lag in arrays["lags"].tolist())]
    if arrays["last_step"]:
        parts.append(states - batch.earlier(1)[:, : shape.states])
    return np.concatenate(parts, axis=1)


class Dynamics:
    """Gives each state's error over its expected size, then their mean log size, and novelty."""

    def __init__(self, files: Files, shape: Shape) -> None:
        arrays = self.arrays = unpack(files[FILE])
        self._shape = shape
        self.servos = Servos(
            arrays["servo_commands"],
            arrays["servo_states"],
            int(arrays["servo_span"]),
            arrays["servo_sag"],
            arrays["servo_unit"],
            arrays["servo_brisk"],
            bool(arrays["servo_joints"]),
        )
        self._novelty = Novelty(*(arrays[f"novelty_{name}"] for name in Novelty._fields))
        self.depth = max([*arrays["lags"].tolist(), int(arrays["last_step"])])
        self._layers = [
            (arrays[f"weight{at}"].astype(float), arrays[f"bias{at}"].astype(float))
            for at in range(3)
        ]
        self._mean = np.full(shape.states, 1 / shape.states)
        self.channels = (
            *(self._channel(at, effect) for at, effect in enumerate(arrays["effect"].tolist())),
            MODEL._replace(warn=2.0, stop=None, effect=0.05),
            NOVELTY,
        )

    def _channel(self, state: int, effect: float) -> Channel:
        if state in self.servos.states:
            return SERVO._replace(column=state, effect=effect)
        kind = MODEL_ON_JOINTS if self.servos.joints else MODEL
        # A state that never moved, or only flipped, has no range by which to say what matters.
        return kind._replace(column=state, stop=kind.stop if effect else None, effect=effect)

    def measure(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the errors, and their mean log(1 + z^2)."""
        shape, servos = self._shape, self.servos
        errors = np.empty((len(batch.table) - batch.depth, shape.states + 2))
        each = errors[:, :-2]
        if len(servos.states) < shape.states:
            expected, spread = self.expect(batch)
            np.divide(batch.rows[:, -shape.states :] - expected, spread, out=each)
        if len(servos.states):
            each[:, servos.states] = servos.gaps(batch, shape)
        score = errors[:, -2] = np.log1p(each * each).dot(self._mean)
        errors[:, -1] = self._novelty.measure(batch.rows)
        return errors, score

    def expect(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the next states that the ensemble predicts, and the error to expect of them."""
        arrays, states = self.arrays, self._shape.states
        inputs = (features(batch, self._shape, arrays) - arrays["centre"]) / arrays["scale"]
        hidden = np.minimum(np.maximum(inputs, -CLIP), CLIP)
        for weight, bias in self._layers[:-1]:
            hidden = hidden @ weight + bias
            hidden += hidden * np.tanh(hidden)  # SiLU of twice the input
        outputs = hidden @ self._layers[-1][0] + self._layers[-1][1]  # (members, n, 2 states)
        linear, bends = inputs @ arrays["linear"] + arrays["offset"], outputs[..., :states]
        both, weights = linear + bends, arrays["members"]
        step = weights.dot((linear + bends * arrays["bent"]).swapaxes(0, 1))
        size = np.exp(np.minimum(weights.dot(outputs[..., states:].swapaxes(0, 1)), 50.0))
        spread = np.maximum(size, arrays["usual"]) + _DISAGREEMENT * (both.max(0) - both.min(0))

        # Rows whose past is unknown get a map without it.
        if (early := max(self.depth - batch.age, int(batch.after_loss))) > 0:
            bare = arrays["bare"]
            step[:early] = inputs[:early, : len(bare) - 1] @ bare[:-1] + bare[-1]
            spread[:early] = arrays["bare_usual"] + _DISAGREEMENT * np.ptp(bends[:, :early], axis=0)
        if isinstance(batch.stretch, np.ndarray) or batch.stretch:
            spread += batch.stretch * (np.abs(step) + spread)
        return batch.rows[:, :states] + step, spread
