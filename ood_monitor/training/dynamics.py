"""Fit the dynamics detector: its servos, and a next-state model for each fold."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ood_monitor.model.arrays import Files, pack
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.dynamics import (
    CLIP,
    EFFECT,
    FILE,
    SERVO_EFFECT,
    features,
)
from ood_monitor.training.data import Data, ridge, robust_scale
from ood_monitor.training.networks import Stack, draw, optimise, seeded, to_numpy, to_tensor
from ood_monitor.training.novelty import fit_novelty
from ood_monitor.training.servos import fit_servos
from ood_monitor.training.settings import Settings

_LAGS = 0.05, 0.2  # seconds: the earlier commands that are read
_WIDE = 100  # states, beyond which the last step is no input: it would double the cost of a step
_PENALTY = 1e-6
_HORIZON = 0.2  # seconds within which an error must add up to one that matters
_HIDDEN, _BATCH, _EPOCHS = 64, 128, 10
_DEGREES = 4.0  # of the Student-t loss: impacts must not steer the fit
_RESOLUTION = 1e-3  # of a state's usual step: no finer error counts
# Of the least error that matters: no smaller one is expected. The effect is counted in usual
# errors, and hundreds of them would hide any fault where a larger error is expected.
_SLIGHT = 0.1
_HELPS = 0.8  # of the linear map's error: a perceptron must leave less, on runs it has not seen


def fit(data: Data, settings: Settings) -> tuple[Files, list[Files]]:
    """Return the ensemble, and for each fold the same with only the member that left it out."""
    shape, rows = data.shape, data.fit
    states, actions, next_states = shape.split(data.rows)
    lags = {max(round(seconds * shape.rate), 1) for seconds in _LAGS} if shape.actions else ()
    arrays: dict[str, Any] = {
        "lags": np.array(sorted(lags), int),
        "last_step": shape.states <= _WIDE,
        "choices": np.unique(actions) if shape.discrete else np.empty(0),
    }
    widths = np.ptp(np.quantile(states[rows], (0.001, 0.999), axis=0), axis=0)
    servos, widths = fit_servos(data, widths, SERVO_EFFECT)
    inputs = data.apply(lambda batch: features(batch, shape, arrays))[rows]
    centre, scale = arrays["centre"], arrays["scale"] = robust_scale(inputs)
    inputs = (inputs - centre) / scale
    # A servo's effort and speed follow from its angle and its target. As inputs they would predict
    # themselves, and hide a weak joint.
    own = np.setdiff1d(np.arange(shape.states), servos.states) if servos.joints else np.arange(0)
    unread = np.append(own, own + len(scale) - shape.states if arrays["last_step"] else own)
    inputs[:, unread] = 0.0
    steps = (next_states - states)[rows]
    steps[:, own] = next_states[rows][:, own] - centre[own]

    # Most rows have their past. Where episodes are so short that few do, all must serve.
    whole = (np.arange(len(rows)) - data.earlier(len(rows)) >= max([1, *lags]))[rows]
    whole |= whole.mean() < 0.5
    left_out = data.fold[rows][whole] == np.array(data.folds)[:, None]
    arrays |= _fit_members(inputs[whole], steps[whole], left_out, settings)
    now = shape.states + (len(arrays["choices"]) or shape.actions)
    bare = arrays["bare"] = ridge(inputs[:, :now], steps, _PENALTY)
    missed = np.abs(steps - inputs[:, :now] @ bare[:-1] - bare[-1])
    arrays["weight0"][:, unread] = 0.0
    arrays["linear"][:, own, own] = bare[own, own] = -scale[own]

    adds_up = _persistence(bare, scale, shape.rate)
    usual = arrays["usual"] = np.maximum(arrays["usual"], _SLIGHT * EFFECT * widths / adds_up)
    arrays["bare_usual"] = np.maximum(np.quantile(missed, 0.9, axis=0), usual)
    units = usual * adds_up
    units[servos.states] = servos.unit * EFFECT / SERVO_EFFECT
    arrays |= {f"servo_{name}": value for name, value in servos._asdict().items()}
    # A switch, such as a foot's contact, flips when it will. No error of it is known to matter.
    switch = ((states == states.min(axis=0)) | (states == states.max(axis=0))).all(axis=0)
    switch[servos.states] = False
    arrays |= {
        "effect": EFFECT * widths / units * ~switch,
        "widths": widths,
        "repeats": _repeats(states),
    }
    count = len(data.folds)
    variants = np.full(count, 1 / count), *np.eye(count)
    files: list[Files] = []
    for fold, members in enumerate(variants, -1):
        novelty = fit_novelty(data, rows & (data.fold != fold), settings.seed)
        parts = {f"novelty_{name}": value for name, value in novelty._asdict().items()}
        files.append({FILE: pack(arrays | parts | {"members": members})})
    return files[0], files[1:]


def _fit_members(
    inputs: Floats, steps: Floats, left_out: Flags, settings: Settings
) -> dict[str, Any]:
    """Fit a linear map, then a perceptron for the mean and the size of what that leaves."""
    members, states = len(left_out), steps.shape[1]
    seen = [np.flatnonzero(~each | each.all()) for each in left_out]
    linear = np.array([ridge(inputs[each], steps[each], _PENALTY) for each in seen])
    errors = steps - (inputs @ linear[:, :-1] + linear[:, -1:])
    finest = _RESOLUTION * robust_scale(steps)[1]
    unit = np.maximum(robust_scale(errors[0])[1], finest)
    x, y = to_tensor(inputs.clip(-CLIP, CLIP)), to_tensor(errors / unit)
    floor, pools = to_tensor(np.maximum(3e-3, finest / unit)), list(map(torch.as_tensor, seen))

    def predict(values: Tensor) -> tuple[Tensor, Tensor]:
        means, logs = network(values).chunk(2, -1)
        return means, logs.clamp(max=20).exp() + floor

    def loss() -> Tensor:
        batch = torch.stack([draw(pool, _BATCH) for pool in pools])
        means, sizes = predict(x[batch])
        misses = (y[torch.arange(members)[:, None], batch] - means) / sizes
        return (sizes.log() + (_DEGREES + 1) / 2 * torch.log1p(misses**2 / _DEGREES)).mean()

    with seeded(settings.seed):
        network = Stack(members, (x.shape[1], _HIDDEN, _HIDDEN, 2 * states), nn.functional.silu)
        count = settings.effort * np.clip(_EPOCHS * len(x) / _BATCH, 400, 1500)
        optimise(network, loss, max(int(count), 20), decay=0.05)
        with torch.no_grad():
            means, sizes = (to_numpy(part)[left_out] for part in predict(x.expand(members, -1, -1)))
    before, usual = np.abs(errors[left_out]).mean(axis=0), sizes.mean(axis=0) * unit
    after = np.abs(errors[left_out] - means * unit).mean(axis=0)

    *hidden, (weight, bias) = network.layers()
    # Away from its training data a perceptron is too sure of itself, so only half of the log of its
    # size counts, and no size is under the usual one.
    factor, shift = np.append(unit, np.full(states, 0.5)), np.log(unit * usual) / 2
    last = weight * factor, bias * factor + np.append(np.zeros(states), shift)
    arrays = {"linear": linear[:, :-1], "offset": linear[:, -1:], "usual": usual}
    for depth, (weight, bias) in enumerate([*((w / 2, b / 2) for w, b in hidden), last]):
        arrays |= {f"weight{depth}": weight.astype("f4"), f"bias{depth}": bias.astype("f4")}
    return arrays | {"bent": after < _HELPS * before}


def _persistence(bare: Floats, scale: Floats, rate: float) -> Floats:
    """Return how many times over a steady error of each state adds up, as a speed's does.

    The map must lack the last step: with it, a speed would seem to follow from a position alone.
    """
    kept = np.clip(1 + bare.diagonal() / scale[: bare.shape[1]], 0, 1)
    return np.asarray((kept[:, None] ** np.arange(max(1, round(_HORIZON * rate)))).sum(axis=1))


def _repeats(states: Floats) -> Floats:
    """Return, for each state, the most rows in a row that had one value."""
    edges = (np.flatnonzero(np.diff(each, prepend=np.nan, append=np.nan)) for each in states.T)
    return np.array([np.diff(each).max() for each in edges], float)
