"""The earlier model's dynamics, read on the new robot's rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.adaptation.matching import Match
from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import unpack
from ood_monitor.model.folder import Model
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.base import shape_of
from ood_monitor.scoring.detectors.dynamics import FILE
from ood_monitor.scoring.detectors.motion import Taps
from ood_monitor.training import dynamics
from ood_monitor.training.data import Data, Fitter
from ood_monitor.training.motion_inputs import choose_plan
from ood_monitor.training.settings import Settings

_SAMPLE = 5000  # rows
_EFFORT = 0.5  # share of the training time of a fit from scratch


class Earlier:
    """Translates the new robot's features to the model's. An absent one keeps its old mean."""

    def __init__(self, model: Model, layout: Layout, run: Transitions, match: Match) -> None:
        check_dynamics(model)
        self.layout, self.arrays = model.layout, unpack(model.files[FILE])
        self.means, self.spreads = _inputs(self.arrays, self.layout)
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
        return replace(data, rows=rows, shape=shape_of(self.layout))

    def prepare(self, data: Data, settings: Settings) -> Fitter:
        """Return the function that fits the dynamics detector, starting from the model's."""
        starts = dynamics.starts_from(self.arrays, read_taps(self.arrays, self.translate(data)))
        starts = [
            start._replace(
                means=start.means @ np.linalg.pinv(matrix[:-1]),
                scales=start.scales @ (matrix[:-1] == 1).T,
            )
            for start, matrix in zip(starts, (self._states, self._actions), strict=False)
        ]
        settings = replace(settings, effort=_EFFORT * settings.effort)
        return partial(dynamics.fit, plan=choose_plan(data), settings=settings, starts=starts)


def check_dynamics(model: Model) -> None:
    """Refuse a model that has nothing to carry over."""
    if FILE not in model.files:
        raise MonitorError(
            f"{model.origin}: it has no dynamics detector, which is what `adapt` starts from. "
            "Train afresh, on recordings of all that the robot should do."
        )


def read_taps(arrays: dict[str, NDArray[Any]], data: Data) -> Floats:
    """Return what a dynamics detector's models read of each row."""
    taps, episodes = Taps(arrays, data.rows.shape[1]), np.flatnonzero(data.starts)[1:]
    return np.vstack([taps.read_episode(rows) for rows in np.split(data.rows, episodes)])


def _inputs(arrays: dict[str, NDArray[Any]], layout: Layout) -> tuple[Floats, Floats]:
    """Recover the training mean and spread of [s, a] from how the network scales its inputs.

    A discrete action's are those of its first choice, and mean nothing.
    """
    columns = len(arrays["floor"]) + np.arange(len(layout.state_features + layout.action_features))
    spreads = 1 / arrays["linear"][:, columns].max(axis=0)
    return -arrays["offset"][columns] * spreads, spreads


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
