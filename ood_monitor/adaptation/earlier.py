"""The earlier model's dynamics, read on the new robot's rows."""

from dataclasses import replace

import numpy as np

from ood_monitor.adaptation.matching import Match
from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.dynamics import Dynamics
from ood_monitor.scoring.rows import Shape
from ood_monitor.training.data import Data

_SAMPLE = 5000  # rows


class Earlier:
    """Translates the new robot's features to the model's. An absent one keeps its old mean."""

    def __init__(self, model: Model, layout: Layout, run: Transitions, match: Match) -> None:
        if "dynamics" not in model.manifest.detectors:
            raise MonitorError(
                f"{model.origin}: it has no dynamics detector, by which `adapt` compares two "
                "robots. Train afresh, on recordings of all that the robot should do."
            )
        self.layout, self.dynamics = model.layout, Dynamics(model.files, Shape.of(model.layout))
        self.means, self.spreads = model.calibration["signals"]
        every, count = 1 + len(run) // _SAMPLE, len(self.layout.state_features)
        states, actions = run.states[::every], run.actions[::every]
        old = np.hstack(
            (
                self.layout.encode_states(_pick(states, match.states)),
                self.layout.encode_actions(_pick(actions, match.actions)),
            )
        )
        self.present = np.asarray(np.isfinite(old).all(axis=0))
        old = np.where(self.present, old, self.means)
        self._states = _translation(layout.encode_states(states), old[:, :count])
        self._actions = _translation(layout.encode_actions(actions), old[:, count:])

    def translate(self, data: Data) -> Data:
        """Return the new robot's `data` as the model would have seen it."""
        maps = self._states, self._actions, self._states
        parts = zip(data.shape.split(data.rows), maps, strict=True)
        rows = np.hstack([values @ matrix[:-1] + matrix[-1] for values, matrix in parts])
        if self.layout.discrete:
            rows[:, len(self._states.T)] = data.rows[:, data.shape.states]  # free of round-off
        return replace(data, rows=rows, shape=Shape.of(self.layout))


def _pick(values: Floats, columns: list[int | None]) -> Floats:
    padded = np.column_stack((values, np.full(len(values), np.inf)))
    return padded[:, [-1 if column is None else column for column in columns]]


def _translation(new: Floats, old: Floats) -> Floats:
    """Return M such that [new, 1] @ M is `old`.

    Mostly that only reorders. It is a fit because one robot's description may give as an angle,
    and so as a sine and a cosine, what the other's takes as a plain number.
    """
    inputs = np.column_stack((new, np.ones(len(new))))
    matrix = np.linalg.lstsq(inputs, old, rcond=None)[0]
    for column, values in enumerate(old.T):
        if len(same := np.flatnonzero((inputs == values[:, None]).all(axis=0))):
            matrix[:, column] = np.arange(len(matrix)) == same[0]
    return np.asarray(matrix)
