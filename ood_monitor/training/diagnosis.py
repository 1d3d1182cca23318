"""Learn what a diagnosis needs: how the robot moves, and which commands drive position servos."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ood_monitor.model.arrays import Files, pack
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.diagnosis.experts import FILE, smooth_terms
from ood_monitor.scoring.diagnosis.predictor import Indices
from ood_monitor.scoring.diagnosis.servos import Servos
from ood_monitor.training.data import Data
from ood_monitor.training.experts import Arrays, Problem
from ood_monitor.training.motion_inputs import Table, choose_plan, ridge

_MOST_VALUES = 4_000_000  # rows times taps
_MODAL = 0.4  # a state that keeps one value in more of the rows, such as a contact, is left out
_ROUGH_EXPERTS = 16  # enough to find the servos
# The cosine between the effects of a target and of minus its angle. An ankle that stands on the
# ground shows the lower one, which counts only on a robot whose other commands are servos too.
_OPPOSED, _PLAINLY_OPPOSED = 0.4, 0.8
_RATE, _LAW = 0.8, 0.9  # correlations that mark a joint's speed, and its effort
_LONGEST_LAG = 0.3  # seconds
_WAVES = 48
_CREEP = 0.03  # of a joint's usual speed: below it, friction has not yet taken its sign


class _Taps:
    """The sampled rows of taps, and where each signal is among them."""

    def __init__(self, data: Data) -> None:
        plan = replace(choose_plan(data), motion=0)
        table, self.shape = Table(data, plan), data.shape
        rows = np.flatnonzero(data.fit)
        rows = rows[:: 1 + len(rows) * table.values.shape[1] // _MOST_VALUES]
        self.arrays, self.values, self.held = (
            table.arrays,
            table.values[rows],
            data.validation(0.25)[rows],
        )
        self.columns, lags = self.arrays["columns"], self.arrays["lags"]
        states, commands = data.shape.states, data.shape.states + data.shape.actions
        self.is_state, self.is_next = self.columns < states, self.columns >= commands
        self.is_command = ~self.is_state & ~self.is_next
        self.now = np.flatnonzero(self.is_state & (lags == 0))
        self.next = np.flatnonzero(self.is_next)
        self.acting = np.flatnonzero(self.is_command & (lags == plan.delay))

    def problem(self, predicted: Indices, read: Indices) -> Problem:
        """Predict some states from the commands and the states that are `read`."""
        inputs = np.isin(self.columns, read)
        places = np.isin(np.arange(len(inputs)), self.now[read])
        return Problem(self.values, inputs | self.is_command, self.next[predicted], places)

    def pick(self, taps: Indices) -> Floats:
        """Return the matrix that selects `taps`, with a column of zeros for each -1."""
        return np.asarray(np.arange(len(self.columns))[:, None] == taps, float)


class _Joints(NamedTuple):
    commands: Indices  # counted from the first command
    angles: Indices
    speeds: Indices  # -1 where there is none
    efforts: Indices


def fit(data: Data) -> Files:
    """Return the diagnosis's file, or nothing if no state ever moves."""
    readings = data.shape.split(data.rows)[2]
    taps = _Taps(data)
    modal = [np.unique(each, return_counts=True)[1].max() for each in taps.values[:, taps.next].T]
    lively = np.flatnonzero(np.array(modal) < _MODAL * len(taps.values))
    if not len(lively) or taps.held.all() or not taps.held.any():
        return {}
    none = np.zeros((len(taps.columns), 0))
    terms = {"waves": none, "phases": np.zeros(0), "signs": none}
    rough = taps.problem(lively, lively).fit(taps.held, terms, taps.is_state, _ROUGH_EXPERTS)
    joints = _find_joints(taps, rough, lively)
    noise = _noise(readings[data.fit])
    noise[lively] = np.minimum(noise[lively], np.median(rough["spreads"], axis=0))
    body = np.setdiff1d(_forced(taps, lively), np.concatenate(joints[1:]))
    facts = {"noise": noise, "repeats": _repeats(readings), "body": body}
    if len(joints.commands):
        # An effort says what the servo did. As an input it would hide what the target does.
        problem = taps.problem(lively, np.setdiff1d(lively, joints.efforts))
        arrays = problem.fit(taps.held, _smooth_terms(taps, joints), taps.is_state)
        servos = _servos(taps, joints, arrays, problem.inputs & taps.is_state)
        facts |= {f"servo_{name}": value for name, value in servos._asdict().items()}
        facts |= taps.arrays | arrays | {"states": lively}
    return {FILE: pack(facts)}


def _forced(taps: _Taps, lively: Indices) -> Indices:
    """Return the states that a force can change at once: not those that sum up another's rate."""
    now, then = taps.values[:, taps.now[lively]], taps.values[:, taps.next[lively]]
    changes, rates = (then - now) * taps.shape.rate, (then + now) / 2
    covariance = np.abs(changes.T @ (rates - rates.mean(axis=0))) / len(rates)
    slopes, spreads = (
        covariance / rates.var(axis=0),
        np.outer(changes.std(axis=0), rates.std(axis=0)),
    )
    sums_up = ((np.abs(slopes - 1) < 0.3) & (covariance > 0.2 * spreads)).any(axis=1)
    return np.asarray(lively[~sums_up])


def _find_joints(taps: _Taps, arrays: Arrays, lively: Indices) -> _Joints:
    """Find the servos: raising the target does to the motion what lowering the angle does."""
    shape, values = taps.shape, taps.values
    to_steps = arrays["linear"].copy()
    to_steps[:, taps.now[lively], np.arange(len(lively))] += 1.0
    effects = np.hstack(list(to_steps @ arrays["whiten"]))
    columns = np.append(lively, np.arange(shape.states, shape.states + shape.actions))
    effects = (taps.columns == columns[:, None]) @ effects
    effects /= np.linalg.norm(effects, axis=1, keepdims=True) + 1e-300
    opposed = -effects[len(lively) :] @ effects[: len(lively)].T
    best = opposed.argmax(axis=1)
    mutual = opposed.argmax(axis=0)[best] == np.arange(len(best)) if len(best) else best
    cosines = opposed.max(axis=1) * mutual * (not shape.discrete)
    plain = cosines > _PLAINLY_OPPOSED
    commands = np.flatnonzero(cosines > _OPPOSED if 3 * plain.sum() > len(plain) else plain)
    angles = lively[best[commands]]
    now, then = values[:, taps.now], values[:, taps.next]
    others = np.setdiff1d(lively, angles)
    speeds = [_best_fit((then - now)[:, [angle]], (now + then), others, _RATE) for angle in angles]
    others = np.setdiff1d(others, speeds)
    efforts = [
        _best_fit(values @ _law_inputs(taps, *joint), then, others, _LAW) if joint[2] >= 0 else -1
        for joint in zip(commands.tolist(), angles.tolist(), speeds, strict=True)
    ]
    return _Joints(commands, angles, np.array(speeds, np.intp), np.array(efforts, np.intp))


def _law_inputs(taps: _Taps, command: int, angle: int, speed: int) -> Floats:
    """Return the (taps, 2) matrix that gives target - angle, and the speed, after the step."""
    target, position, rate = taps.pick(
        np.array([taps.acting[command], *taps.next[[angle, speed]]])
    ).T
    return np.column_stack((target - position, rate))


def _best_fit(inputs: Floats, states: Floats, among: Indices, least: float) -> int:
    """Return the state that is most nearly linear in `inputs`, or -1 if none correlates enough."""
    inputs, targets = inputs - inputs.mean(axis=0), states[:, among] - states[:, among].mean(axis=0)
    explained = inputs @ np.linalg.lstsq(inputs, targets, rcond=None)[0]
    correlations = explained.std(axis=0) / (targets.std(axis=0) + 1e-300)
    return int(among[correlations.argmax()]) if (correlations > least).any() else -1


def _smooth_terms(taps: _Taps, joints: _Joints) -> Arrays:
    random = np.random.default_rng(0)
    angles = taps.pick(taps.now[joints.angles])
    speeds = taps.pick(taps.now[joints.speeds[joints.speeds >= 0]])
    frequencies = random.normal(0, len(joints.angles) ** -0.5, (len(joints.angles), _WAVES))
    return {
        "waves": angles / (taps.values @ angles).std(axis=0) @ frequencies,
        "phases": random.uniform(0, 2 * np.pi, _WAVES),
        "signs": speeds / (_CREEP * (taps.values @ speeds).std(axis=0)),
    }


def _servos(taps: _Taps, joints: _Joints, arrays: Arrays, read: Flags) -> Servos:
    values, first = taps.values, taps.shape.states
    before, after = taps.pick(taps.now[joints.angles]), taps.pick(taps.next[joints.angles])
    error = taps.pick(taps.acting[joints.commands]) - (before + after) / 2
    speed = (after - before) * taps.shape.rate
    errors, speeds = values @ error, values @ speed
    speeds -= speeds.mean(axis=0)
    lags = np.clip((errors * speeds).sum(axis=0) / (speeds**2).sum(axis=0), 0, _LONGEST_LAG)

    effort = taps.pick(np.where(joints.efforts >= 0, taps.next[joints.efforts], -1))
    law, torque = np.zeros_like(effort), -1.0 * (taps.columns[:, None] == first + joints.commands)
    for at in np.flatnonzero(joints.efforts >= 0):
        inputs = _law_inputs(taps, joints.commands[at], joints.angles[at], joints.speeds[at])
        stiffness, damping = np.linalg.lstsq(values @ inputs, values @ effort[:, at], rcond=None)[0]
        law[:, at], lags[at] = inputs @ (stiffness, damping), -damping / stiffness
        torque[:, at] -= stiffness * effort[:, at]  # the servo's own effort is not part of it

    drive, terms = error - lags * speed, smooth_terms(arrays, values)
    used = np.concatenate((np.ones(terms.shape[1] - len(read) - 1, bool), read, [False]))
    scale = terms[:, used].std(axis=0) + 1e-12
    usual = np.zeros((len(used), len(lags)))
    weights, usual[-1] = ridge(terms[:, used] / scale, values @ drive)
    usual[used] = weights / scale[:, None]
    return Servos(first + joints.commands, joints.angles, drive, usual, torque, effort, law)


def _noise(readings: Floats) -> Floats:
    """Return the deviation of each reading's noise, or a third of its quantum if that is more.

    A fourth difference of white noise has 70 times its variance, and little is left of the motion.
    """
    white = np.quantile(np.abs(np.diff(readings, 4, axis=0)), 0.25, axis=0) / (0.319 * 70**0.5)
    gaps = np.diff(np.sort(readings, axis=0), axis=0)
    quantum = np.where(gaps > 0, gaps, np.ptp(readings, axis=0)).min(axis=0)
    return np.asarray(np.maximum(white, quantum / 3))


def _repeats(readings: Floats) -> Floats:
    """Return, for each state, the most rows in a row that had one value."""
    edges = (np.flatnonzero(np.diff(each, prepend=np.nan, append=np.nan)) for each in readings.T)
    return np.array([np.diff(each).max() for each in edges], float)
