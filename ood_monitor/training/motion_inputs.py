"""Choose what the motion models read: how late commands act, and whether the past matters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats
from ood_monitor.training.data import Data, robust_scale

_LONGEST_DELAY = 0.5  # seconds
_MOTION = 0.1  # seconds of motion from which the inverse model infers the command
_WORTHWHILE = 0.5  # fall in the median log residual for which the last step becomes an input
_RIDGE = 1e-6
_SEARCH_ROWS = 8000


@dataclass(frozen=True)
class Plan:
    """Which transitions before the present one the models look at."""

    delay: int  # from a command to its main effect
    last_step: bool  # s minus the s before it: a velocity, for robots that report only positions
    motion: int
    choices: Floats  # of a discrete action; empty otherwise

    @property
    def command_lags(self) -> list[int]:
        """The lags of the commands that the forward model reads."""
        return sorted({0, self.delay - 1, self.delay, self.delay + 1}) if self.delay else [0]


class Table:
    """The taps of every row, and matrices that pick parts of them: `values @ part`."""

    def __init__(self, data: Data, plan: Plan) -> None:
        states, actions = data.shape.states, data.shape.actions
        state_lags = sorted({0, int(plan.last_step), plan.motion})
        taps = [(lag, column, np.nan) for lag in state_lags for column in range(states)]
        taps += [(0, states + actions + column, np.nan) for column in range(states)]
        for lag in plan.command_lags:
            if data.shape.discrete:
                taps += [(lag, states, choice) for choice in plan.choices]
            else:
                taps += [(lag, states + column, np.nan) for column in range(actions)]
        lags, columns, choices = (np.array(part) for part in zip(*taps, strict=True))
        self.arrays: dict[str, NDArray[Any]] = {
            "lags": lags,
            "columns": columns,
            "choices": choices,
        }
        self.values = np.empty((len(data.rows), len(taps)))
        for lag in np.unique(lags):
            self.values[:, lags == lag] = data.rows[np.ix_(data.earlier(lag), columns[lags == lag])]
        discrete = ~np.isnan(choices)
        self.values[:, discrete] = self.values[:, discrete] == choices[discrete]

        pick, is_command = np.eye(len(taps)), (columns >= states) & (columns < states + actions)
        state = {lag: pick[:, (lags == lag) & (columns < states)] for lag in state_lags}
        commands = {lag: pick[:, (lags == lag) & is_command] for lag in plan.command_lags}
        self.step = pick[:, columns >= states + actions] - state[0]
        self.command = commands[plan.delay]
        last_step = [state[0] - state[1]] if plan.last_step else []
        self.forward = np.hstack((state[0], *commands.values(), *last_step))
        motion = [state[0] - state[plan.motion]] if plan.motion else []
        self.inverse = np.hstack((state[0], self.step, *motion))


def ridge(inputs: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return the weights and intercept of a barely regularised fit to standardised inputs."""
    middle, centre = inputs.mean(axis=0), targets.mean(axis=0)
    inputs = inputs - middle
    gram = inputs.T @ inputs + _RIDGE * len(inputs) * np.eye(inputs.shape[1])
    weights = np.linalg.solve(gram, inputs.T @ (targets - centre))
    return weights, centre - middle @ weights


def choose_plan(data: Data) -> Plan:
    """Pick the delay, then the last step, by how well a linear model predicts held-out steps."""
    states, actions, next_states = data.shape.split(data.rows)
    choices = np.unique(actions) if data.shape.discrete else np.empty(0)
    commands = (actions == choices).astype(float) if data.shape.discrete else actions
    rows = np.flatnonzero(data.fit)
    rows = rows[:: 1 + len(rows) // _SEARCH_ROWS]
    held, steps = data.validation()[rows], next_states[rows] - states[rows]
    floor = 1e-3 * robust_scale(steps)[1]
    moving = np.ptp(steps, axis=0) > 0

    def log_errors(*more: Floats) -> Floats:
        inputs = np.hstack((states[rows], *more))
        centre, scale = robust_scale(inputs)
        inputs = (inputs - centre) / scale
        weights, intercept = ridge(inputs[~held], steps[~held])
        errors = np.abs(steps[held] - inputs[held] @ weights - intercept).mean(axis=0)
        return np.log(errors + floor)[moving] if moving.any() else np.zeros(1)

    most = min(int(_LONGEST_DELAY * data.shape.rate), data.window // 4) if actions.size else 0
    delays = np.unique(np.geomspace(1, most + 1, 16).round().astype(int) - 1)
    errors = [log_errors(commands[data.earlier(delay)[rows]]) for delay in delays]
    best = int(np.argmin([error.mean() + 0.01 * (at > 0) for at, error in enumerate(errors)]))
    delay = int(delays[best])
    last_step = states[rows] - states[data.earlier(1)[rows]]
    gain = np.median(errors[best] - log_errors(commands[data.earlier(delay)[rows]], last_step))
    motion = min(int(_MOTION * data.shape.rate), data.window // 4)
    return Plan(delay, bool(gain > _WORTHWHILE) and data.window > 2, motion, choices)
