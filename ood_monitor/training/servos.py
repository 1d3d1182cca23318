"""Find the states that follow a command, and how closely."""

from collections.abc import Mapping

import numpy as np

from ood_monitor.robot.tracking import followers
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.servos import Servos
from ood_monitor.training.data import Data, Indices

_SPAN = 0.1, 0.5  # seconds: the least and the most for which a target counts as recent
_LAGS = 1.5  # of the servos' lag, in a span
_SAG = 0.1  # of its range: a joint that is usually further off is gripping something
_BRISK = 0.25  # of the fastest motion in training


def find_pairs(states: Floats, actions: Floats) -> dict[int, int]:
    """Map commands to the states that follow them, with those of joints that hardly moved.

    A joint that rested in training may move tomorrow. Its state is then found by its place.
    """
    pairs = followers(states, actions)
    if 2 * len(pairs) < actions.shape[1] or len(pairs) < 2:
        return pairs
    commands, places = np.array(sorted(pairs.items())).T
    usual = np.median(actions[:, commands].std(axis=0))
    stride = (places[1] - places[0]) / (commands[1] - commands[0])
    for command in set(range(actions.shape[1])) - set(pairs):
        nearest = np.abs(commands - command).argmin()
        state = round(places[nearest] + stride * (command - commands[nearest]))
        free = 0 <= state < states.shape[1] and state not in pairs.values()
        if free and np.abs(states[:, state] - actions[:, command]).mean() < 0.5 * usual:
            pairs[command] = state
    return dict(sorted(pairs.items()))


def are_joints(pairs: Mapping[int, int], commands: int) -> bool:
    """Say whether most commands are targets: the robot is driven by position or by speed."""
    return 2 * len(pairs) > commands


def find_followers(runs: Mapping[str, Transitions], data: Data) -> Indices:
    """Return, for each raw command, the raw state that follows it, or -1."""
    run = Transitions.join([*runs.values()])
    pairs = find_pairs(run.next_states[data.fit], run.actions[data.fit])
    return np.array([pairs.get(at, -1) for at in range(run.actions.shape[1])], np.intp)


def fit_servos(data: Data, widths: Floats, effect: float) -> tuple[Servos, Floats]:
    """Return the servos, and the `widths` of the states by which an `effect` is measured."""
    shape = data.shape
    _, actions, readings = shape.split(data.rows)
    pairs = {} if shape.discrete else find_pairs(readings[data.fit], actions[data.fit])
    commands, states = np.array([*pairs], np.intp), np.array([*pairs.values()], np.intp)
    joints, widths = are_joints(pairs, shape.actions), widths.copy()
    if not pairs:
        return Servos(commands, states, 2, np.ones(0), np.ones(0), np.ones(0), joints), widths
    if joints:  # one that hardly moved is no more delicate than the others
        widths[states] = np.maximum(widths[states], np.median(widths[states]))
    width = np.maximum(widths[states], 1e-9)

    def misses(lag: int) -> float:
        gaps = (readings[:, states] - actions[:, commands][data.earlier(lag)])[data.fit]
        return float((np.abs(gaps - np.median(gaps, axis=0)) / width).mean())

    lags = np.unique(np.geomspace(1, _SPAN[1] * shape.rate + 1, 16).astype(int) - 1).tolist()
    seconds = np.clip(_LAGS * (min(lags, key=misses) + 1) / shape.rate, *_SPAN)
    span = max(2, round(seconds * shape.rate))
    moves = np.abs(readings[:, states] - data.rows[:, states][data.earlier(span - 1)])[data.fit]
    brisk = _BRISK * width * (np.quantile(moves, 0.999, axis=0) / width).max()
    sag = np.median((readings[:, states] - actions[:, commands])[data.fit], axis=0)
    sag, ones = sag * (np.abs(sag) < _SAG * width), np.ones(len(states))
    servos = Servos(commands + shape.states, states, span, sag, ones, brisk, joints)
    usual = np.abs(data.apply(lambda batch: servos.gaps(batch, shape))[data.fit]).mean(axis=0)
    return servos._replace(unit=usual + effect * width), widths
