"""Fit the features: the forward and inverse linear models, and every feature's scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.changes.features import Features, Terms, terms
from ood_monitor.training.changes.joints import find_structure
from ood_monitor.training.changes.regression import Moments, residual_map
from ood_monitor.training.data import Data, robust_scale
from ood_monitor.training.sessions import Indices

Fit = dict[str, NDArray[Any]]

_SAMPLE = 8000  # rows
_MOST_TERMS, _PRICE = 12, 0.04
_ROWS_A_TERM = 10.0  # with few rows, a term must explain this over their number, to beat chance
_WILD = 8.0  # deviations beyond which a row counts less
_RESOLUTION = 1e-3  # of a target's deviation: no finer error counts


def fit_features(
    data: Data,
    layout: Layout,
    rows: Indices,
    groups: Indices,
    values: Floats,
    channels: Sequence[int],
) -> list[Fit]:
    """Return a fit without each of the `groups`, and last a fit to all `rows`. They share scales.

    `groups` and the detectors' `values` have an entry for every row of the data.
    """
    shape = data.shape
    if len(rows) > _SAMPLE:
        rows = np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)
    before, now = data.rows[rows - 1], data.rows[rows]
    states, _, next_states = shape.split(now)
    shared = find_structure(states, next_states, layout)
    parts = terms(before, now, shape, shared)
    ends = np.cumsum([0, *(part.shape[1] for part in parts)])
    columns = dict(zip(Terms._fields, map(np.arange, ends, ends[1:]), strict=True))
    table = np.hstack(parts)
    centre, scale = robust_scale(table)
    table = (table - centre) / scale

    targets, allowed = _models(columns, shared["efforts"], shape.states)
    weights = 1 / np.maximum(np.abs(table[:, columns["signals"]]).max(axis=1) / _WILD, 1) ** 2
    weights /= np.maximum(np.abs(table[:, columns["steps"]]).max(axis=1) / _WILD, 1) ** 2
    everything, price = Moments.of(table, weights), max(_PRICE, _ROWS_A_TERM / len(rows))
    maps = []
    for group in range(groups.max() + 2):  # the last is no group, so it leaves nothing out
        held = groups[rows] == group
        held &= not held.all()
        moments = everything.without(Moments.of(table[held], weights[held]))
        maps.append(residual_map(moments, targets, allowed, _MOST_TERMS, price))
    errors = np.maximum(robust_scale(table @ maps[-1][0] + maps[-1][1])[1], _RESOLUTION)

    shared |= {
        "channels": np.array(channels, int),
        "errors": np.array(robust_scale(values[rows][:, list(channels)])).reshape(2, -1),
        "scales": np.array([scale[columns["signals"]], scale[columns["steps"]]]),
        "zero": -(centre / scale)[columns["signals"]],
        "units": np.append(scale[columns["signals"]], errors * scale[targets]),
    }
    fits = []
    for matrix, offset in maps:
        linear = matrix / errors / scale[:, None]
        own = _used_sums(linear, shared["joint_sums"]) | {
            "offset": offset / errors - centre @ linear
        }
        fits.append(shared | own)
    features = Features(fits[-1], shape).measure(before, now, values[rows])
    return [fit | {"usual": robust_scale(features)[0]} for fit in fits]


def _models(columns: dict[str, Indices], efforts: Indices, states: int) -> tuple[list[int], Flags]:
    """Return the targets, inverse and then forward, and the terms that each may be given."""
    signals, steps = columns["signals"], columns["steps"]
    motion = np.setdiff1d(np.arange(states), efforts)
    kinematic = "signals", "steps", "accelerations", "directions", "sizes"
    inverse = [*(columns[name][motion] for name in kinematic), columns["sines"], columns["cosines"]]
    past = [columns["previous"], columns["last_steps"]]
    inputs = (
        [inverse] * len(efforts)
        + [[*past, signals[states:], steps[states:]]] * states
        + [[*past, steps[:states]]] * (len(signals) - states)
    )
    allowed = np.zeros((len(inputs), sum(map(len, columns.values()))), bool)
    for row, parts in zip(allowed, inputs, strict=True):
        row[np.concatenate(parts)] = True
    return [*signals[efforts].tolist(), *steps.tolist()], allowed


def _used_sums(linear: Floats, sums: Floats) -> Fit:
    """Drop the sums of angles that no model took. Their sines and cosines are the last terms."""
    others = len(linear) - 2 * sums.shape[1]
    used = linear[others:].any(axis=1).reshape(2, -1).any(axis=0)
    kept = np.concatenate((np.ones(others, bool), used, used))
    return {"linear": linear[kept], "joint_sums": sums[:, used]}
