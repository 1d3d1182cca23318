"""What the model expected of each signal, beside what was measured."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ood_monitor.model.conditions import read_conditions
from ood_monitor.model.folder import Model
from ood_monitor.robot.encoding import Encoding
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.dynamics import Dynamics
from ood_monitor.scoring.detectors.regime import Regime
from ood_monitor.scoring.history import History
from ood_monitor.scoring.rows import Rows, Shape

_DEGREES = 180 / np.pi
_ROTATION = ("xx", "xy", "xz", "zx", "zy", "zz")  # the matrix entries that stand for a quaternion


class Residuals(NamedTuple):
    """Arrays of (transitions, columns), in the order of `Predictor.columns`."""

    measured: Floats  # in each signal's own unit
    expected: Floats
    residuals: Floats  # measured less expected, over the usual size of that difference


class Column(NamedTuple):
    """One predicted number."""

    name: str  # unique
    signal: str  # the model's name for the signal that it belongs to
    command: bool
    feature: int  # its column among the encoded states and commands
    cosine: int | None = None  # for an angle, whose `feature` is its sine
    radian: float = 1.0  # in an angle's own unit


class Predictor:
    """Predicts each next state from the commands, and each continuous command from the motion.

    Those are the `dynamics` and the `regime` detector's. A model without the first has no columns.
    """

    def __init__(self, model: Model) -> None:
        layout, names = model.layout, model.manifest.detectors
        self._rows, shape = Rows(layout), Shape.of(layout)
        self._history, self._states = History(shape), shape.states
        commands = "regime" in names and not layout.discrete
        models = {"": model} | {each.name: each.model for each in read_conditions(model)}
        self._models: dict[str, list[Dynamics | Regime]] = {
            name: [Dynamics(each.files, shape), *([Regime(each.files, shape)] if commands else [])]
            for name, each in models.items()
            if "dynamics" in names
        }
        columns = _columns(layout.state_features, layout.state_encoding, 0)
        if commands:
            columns += _columns(layout.action_features, layout.action_encoding, shape.states)
        self.columns = _unique(columns) if self._models else ()
        self.names = [column.name for column in self.columns]
        self._features = [column.feature for column in self.columns]
        self._angles = [at for at, column in enumerate(self.columns) if column.cosine is not None]
        self._cosines = [column.cosine for column in self.columns if column.cosine is not None]
        self._radians = np.array([column.radian for column in self.columns])

    def predict(self, batch: Transitions, condition: str = "") -> Residuals:
        """Return the residuals of valid transitions that continue those given before.

        `condition` names the accepted condition that the robot is in, if not the original one.
        """
        if not (self._models and len(batch)):
            nothing = np.empty((len(batch), len(self.columns)))
            return Residuals(nothing, nothing, nothing)
        models, parts = self._models.get(condition, self._models[""]), []
        for part in self._history.batches(self._rows.many(batch), batch.starts, batch.seconds):
            expected, usual = map(np.hstack, zip(*(x.expect(part) for x in models), strict=True))
            measured = np.roll(part.rows[:, self._states :], self._states, axis=1)
            parts.append(np.array([measured[:, : expected.shape[1]], expected, usual]))
            self._history.take(len(measured))
        return self._decode(np.concatenate(parts, axis=1))

    def _decode(self, features: Floats) -> Residuals:
        """Turn (3, n, features) of measured, expected and usual error into the columns."""
        values, cosines = features[..., self._features], features[..., self._cosines]
        measured, expected, usual = values
        sines = values[..., self._angles]
        seen, foreseen = np.arctan2(sines[:2], cosines[:2])
        measured[:, self._angles] = seen
        expected[:, self._angles] = seen - (seen - foreseen + np.pi) % (2 * np.pi) + np.pi
        usual[:, self._angles] = np.hypot(sines[2], cosines[2])
        residuals = (measured - expected) / np.maximum(usual, 1e-300)
        return Residuals(measured * self._radians, expected * self._radians, residuals)


def _columns(features: tuple[str, ...], encoding: Encoding, first: int) -> list[Column]:
    """Name encoded features: plain signals, sines, cosines, then rotations. Flags are left out."""
    entries = [entry for q in encoding.quaternions for entry in _ROTATION[0 if q.heading else 3 :]]
    angles = len(encoding.angles)
    plain = len(features) - 2 * angles - len(entries) - len(encoding.nullable)
    columns = [Column(name, name, first > 0, first + at) for at, name in enumerate(features)]
    sines = [
        sine._replace(
            cosine=sine.feature + angles, radian=_DEGREES if at in encoding.degrees else 1
        )
        for at, sine in zip(encoding.angles, columns[plain:], strict=False)
    ]
    rotations = [
        column._replace(name=f"{column.name}.{entry}")
        for entry, column in zip(entries, columns[plain + 2 * angles :], strict=False)
    ]
    return [*columns[:plain], *sines, *rotations]


def _unique(columns: list[Column]) -> tuple[Column, ...]:
    uses = Counter(column.name for column in columns)
    return tuple(
        column._replace(name=f"{column.name} (command)")
        if column.command and uses[column.name] > 1
        else column
        for column in columns
    )
