"""Fit the dynamics detector: the motion models, then what their symptoms are on nominal data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.arrays import Files, pack
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.detectors.dynamics import FILE, Symptoms
from ood_monitor.scoring.detectors.motion import REACH, Motion
from ood_monitor.training import motion
from ood_monitor.training.data import Data, Fitter, robust_scale
from ood_monitor.training.motion_inputs import Plan, Table, choose_plan
from ood_monitor.training.networks import BATCH, seed_torch
from ood_monitor.training.settings import Settings
from ood_monitor.training.warm_start import Start

_FORWARD, _INVERSE = (128, 128), (32, 32)
_LEAST_WEIGHT = 0.005
_EPOCHS = 55
_SAMPLE = 40_000  # rows from which the symptoms' nominal size is estimated
_LEAST_SPREAD = 0.3  # of one feature in one transition


def prepare(data: Data, settings: Settings) -> Fitter:
    """Choose the inputs once; return the function that fits the detector."""
    return partial(fit, plan=choose_plan(data), settings=settings)


def starts_from(arrays: Mapping[str, NDArray[Any]], taps: Floats) -> list[Start]:
    """Split an earlier detector's network into its models, as they act on new rows' `taps`."""
    # The stored layers are halved: see `motion.export`.
    (weight, bias), (middle, middle_bias) = (
        (2.0 * arrays[f"weight{depth}"], 2.0 * arrays[f"bias{depth}"]) for depth in (0, 1)
    )
    columns = len(arrays["floor"]) + np.arange(len(weight))
    inputs = taps @ arrays["linear"][:, columns] + arrays["offset"][columns]
    first = np.clip(inputs, -REACH, REACH) @ weight + bias
    states, size = len(arrays["to_states"]), len(arrays["floor"])
    forward, inverse = slice(_FORWARD[0]), slice(_FORWARD[0], None)
    means = [arrays["weight2"][forward, :states] @ arrays["to_states"]]
    if size > states:
        mixed = arrays["linear"][slice(*arrays["command_taps"]), states:size]
        means.append(arrays["weight2"][inverse, states:size] @ np.linalg.inv(mixed))
    scales, hazard = arrays["weight2"][:, size : 2 * size], arrays["weight2"][:, 2 * size]
    parts = zip((forward, inverse), (slice(states), slice(states, None)), means, strict=False)
    return [
        Start(
            first[:, units],
            (middle[units, units], middle_bias[units]),
            last,
            scales[units, targets],
            hazard[units],
        )
        for units, targets, last in parts
    ]


def fit(data: Data, plan: Plan, settings: Settings, starts: Sequence[Start] = ()) -> Files:
    """Train both models, afresh or from `starts`, and measure their symptoms."""
    forward, inverse, *_ = *starts, None, None
    table = Table(data, plan)
    # A row whose taps read a glitch, or a left-out row, is not fitted on either.
    clean = np.all([data.fit[data.earlier(lag)] for lag in np.unique(table.arrays["lags"])], axis=0)
    data = replace(data, fit=clean)
    held = data.validation()
    steps = int(settings.effort * np.clip(_EPOCHS * data.fit.sum() / BATCH, 600, 20_000))
    train = partial(motion.fit_model, table.values, training=data.fit & ~held, held=held)
    changing = (table.values[data.fit] @ table.step != 0).mean(axis=0)
    weights = np.maximum((changing / max(changing.max(), 1e-9)) ** 2, _LEAST_WEIGHT)
    seed_torch(settings.seed)
    models = [
        train(
            table.forward, table.step, hidden=_FORWARD, steps=steps, weights=weights, start=forward
        )
    ]
    if data.shape.actions and not data.shape.discrete:
        models.append(
            train(
                table.inverse,
                table.command,
                hidden=_INVERSE,
                steps=steps // 4,
                weights=np.ones(data.shape.actions),
                start=inverse,
            )
        )
    sample = data.fit & (np.arange(len(held)) // 1000 % (1 + data.fit.sum() // _SAMPLE) == 0)
    taps = table.values[sample]
    arrays = table.arrays | motion.export(models, taps, held[sample], table.step, weights)
    arrays |= {"weights": weights} | _effects(arrays, table, taps, data.shape)
    _, features, trust = Symptoms(arrays, data.shape).measure(taps)
    long = max(1, data.window - int(arrays["lags"].max()))
    arrays |= _nominal_windows(features, trust, held[sample], [long, max(1, long // 4)])
    return {FILE: pack(arrays)}


def _effects(
    arrays: dict[str, NDArray[Any]], table: Table, taps: Floats, shape: Shape
) -> dict[str, NDArray[Any]]:
    """Return each command's linear effect on the residuals, and the scale of the gain features."""
    states = shape.states
    linear = arrays["linear"][:, :states]
    effect = -(table.command.T @ linear).T
    residuals, scales = (part[:, :states] for part in Motion(arrays).predict(taps)[:2])
    pulls = (residuals / np.hypot(residuals, scales) / scales) @ effect * (taps @ table.command)
    count = effect.shape[1]
    gains = np.ones((count, min(count, 1)))
    if count > 1 and not shape.discrete:  # the choices of a discrete action are one actuator
        gains = np.hstack((np.eye(count), gains))
    first = int(table.command.any(axis=1).argmax())
    return {
        "effect": effect,
        "command_taps": np.array([first, first + count]),
        "gains": gains / robust_scale(pulls @ gains)[1],
        "to_states": np.linalg.inv(np.maximum(table.step, 0).T @ linear),
        "signal_scale": robust_scale(taps)[1],
    }


def _nominal_windows(
    features: Floats, trust: Floats, held: Flags, spans: list[int]
) -> dict[str, NDArray[Any]]:
    """Return the features' centre, from unseen rows, and the spread of their window sums."""
    centre = np.average(features[held], axis=0, weights=trust[held, 0] + 1e-9)
    centred = features - np.where(
        held[:, None], centre, np.average(features[~held], axis=0, weights=trust[~held, 0] + 1e-9)
    )
    totals = (centred * trust).cumsum(axis=0)
    spread = [(totals - np.pad(totals, ((span, 0), (0, 0)))[:-span]).std(axis=0) for span in spans]
    least = _LEAST_SPREAD * np.sqrt(spans)[:, None]
    return {"spans": np.array(spans), "centre": centre, "spread": np.maximum(spread, least)}
