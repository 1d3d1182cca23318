"""What the model expected of each signal, beside what was measured."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ood_monitor.model.arrays import unpack
from ood_monitor.model.folder import Model
from ood_monitor.robot.encoding import Encoding
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.base import shape_of
from ood_monitor.scoring.detectors.dynamics import FILE
from ood_monitor.scoring.detectors.motion import Motion, Taps
from ood_monitor.scoring.rows import Rows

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


class Predictor:
    """Predicts each next state from the commands, and each continuous command from the motion.

    Only the dynamics detector predicts: a model without it has no columns.
    """

    def __init__(self, model: Model) -> None:
        layout = model.layout
        self._rows = Rows(layout)
        self._earlier: Floats = np.empty((0, len(self._rows.labels)))
        self._dynamics = _Dynamics(model) if "dynamics" in model.manifest.detectors else None
        columns = _columns(layout.state_features, layout.state_encoding, 0)
        if not layout.discrete:
            first = len(layout.state_features)
            columns += _columns(layout.action_features, layout.action_encoding, first)
        self.columns = _unique(columns) if self._dynamics else ()
        self.names = [column.name for column in self.columns]
        self._features = [column.feature for column in self.columns]
        self._angles = [at for at, column in enumerate(self.columns) if column.cosine is not None]
        self._cosines = [column.cosine for column in self.columns if column.cosine is not None]

    def predict(self, batch: Transitions) -> Residuals:
        """Return the residuals of valid transitions that continue those given before."""
        if not (self._dynamics and len(batch)):
            nothing = np.empty((len(batch), len(self.columns)))
            return Residuals(nothing, nothing, nothing)
        rows, parts = self._rows.many(batch), []
        for first, last in pairwise(sorted({0, *np.flatnonzero(batch.starts), len(rows)})):
            earlier = self._earlier[:0] if batch.starts[first] else self._earlier
            episode = np.concatenate((earlier, rows[first:last]))
            parts.append(np.array(self._dynamics.expect(episode))[:, len(earlier) :])
            self._earlier = episode[max(len(episode) - self._dynamics.depth, 0) :]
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
        return Residuals(measured, expected, (measured - expected) / np.maximum(usual, 1e-300))


def _columns(features: tuple[str, ...], encoding: Encoding, first: int) -> list[Column]:
    """Name encoded features: plain signals, sines, cosines, then rotations. Flags are left out."""
    angles, rotations = len(encoding.angles), len(_ROTATION) * len(encoding.quaternions)
    plain = len(features) - 2 * angles - rotations - len(encoding.nullable)
    columns = [Column(name, name, first > 0, first + at) for at, name in enumerate(features)]
    return [
        *columns[:plain],
        *(sine._replace(cosine=sine.feature + angles) for sine in columns[plain : plain + angles]),
        *(
            entry._replace(name=f"{entry.name}.{_ROTATION[at % len(_ROTATION)]}")
            for at, entry in enumerate(columns[plain + 2 * angles :][:rotations])
        ),
    ]


def _unique(columns: list[Column]) -> tuple[Column, ...]:
    uses = Counter(column.name for column in columns)
    return tuple(
        column._replace(name=f"{column.name} (command)")
        if column.command and uses[column.name] > 1
        else column
        for column in columns
    )


class _Dynamics:
    def __init__(self, model: Model) -> None:
        arrays, self._shape = unpack(model.files[FILE]), shape_of(model.layout)
        states = self._shape.states
        self._taps = Taps(arrays, 2 * states + self._shape.actions)
        self._motion, self.depth = Motion(arrays), self._taps.depth
        self._commands = slice(*arrays["command_taps"])
        inverse = arrays["linear"][self._commands, states : self._motion.size]
        inverse = inverse[: inverse.shape[1]]
        self._to_units = block_diag(arrays["to_states"], np.linalg.pinv(inverse))

    def expect(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        taps, states = self._taps.read_episode(rows), self._shape.states
        residuals, scales = self._motion.predict(taps)[:2]
        sent = taps[:, self._commands][:, : residuals.shape[1] - states]
        measured = np.hstack((self._shape.split(rows)[2], sent))
        return (
            measured,
            measured - residuals @ self._to_units,
            np.sqrt(scales**2 @ self._to_units**2),
        )
