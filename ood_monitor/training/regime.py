"""Fit the regime detector: the mean and covariance of nominal windows, and landmark states."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from ood_monitor.model.arrays import Files, pack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import batches
from ood_monitor.scoring.detectors.regime import FILE, summaries
from ood_monitor.scoring.fused.program import Program
from ood_monitor.training.data import Data, Fitter, robust_scale
from ood_monitor.training.settings import Settings

_LEAST_SPREAD = 0.05  # of a summary: in the signal's standard deviations, or in log roughness
_LEAST_SHRINKAGE = 0.02
_MOST_WINDOWS = 20_000
_LANDMARKS = 128
_AXES = 96  # with over twice as many summaries, the others are given one variance


def prepare(_data: Data, _settings: Settings) -> Fitter:
    """Return the function that fits the detector."""
    return fit


def fit(data: Data) -> Files:
    """Summarise the nominal windows of both lengths, and whiten them."""
    signals = data.rows[data.fit, data.shape.states :]
    centre, scale = robust_scale(signals)
    steps = np.abs(np.diff(signals, axis=0)) / scale
    long = max(1, data.window - 3)  # the median and the step look three rows further back
    arrays = {
        "spans": np.array([long, max(1, long // 4)]),
        "centre": centre,
        "scale": scale,
        "roughness": np.maximum(robust_scale(steps)[0], 1e-3),
    }
    program, parts = Program(lambda inputs: summaries(inputs, arrays), data.shape.width), []
    stride = 1 + len(signals) // _MOST_WINDOWS
    whole = data.without(~data.fit, shadow=long).fit  # windows with no left-out row in them
    kept = (whole if whole.sum() > long else data.fit) & (np.arange(len(data.rows)) % stride == 0)
    for batch in batches(data.starts):
        if data.starts[batch.start]:
            program.restart()
        parts.append(program.run(data.rows[batch])[kept[batch]])
    windows = np.array(np.hsplit(np.vstack(parts), 2))
    spacings = np.maximum(arrays["spans"] // (2 * stride), 1)
    long_fit, short_fit = map(_whitening, windows, spacings)
    arrays |= {name: np.array([long_fit[name], short_fit[name]], "f4") for name in long_fit}
    return {FILE: pack(arrays | {"mean": windows.mean(axis=1)} | _landmarks(data))}


def _landmarks(data: Data) -> dict[str, Floats]:
    """Cover the states, each scaled to its range, by always adding the one furthest from the rest.

    Cluster centres would crowd where the robot dwells, and leave out rare states such as a start.
    """
    states, _, next_states = data.shape.split(data.rows[data.fit])
    changing, half = (states != next_states).mean(axis=0), np.ptp(states, axis=0) / 2
    lively = (changing > changing.max() / 2) & (half > 0)  # a contact force would drown the others
    middle, per_range = states.min(axis=0) + half, lively / np.where(lively, half, 1.0)
    points = ((states - middle) * per_range).astype("f4")
    lengths, nearest = (points**2).sum(axis=1), np.full(len(points), np.inf)
    chosen = [points.mean(axis=0)]
    while len(chosen) < _LANDMARKS:
        nearest = np.minimum(nearest, lengths - 2 * (points @ chosen[-1]) + chosen[-1] @ chosen[-1])
        chosen.append(points[nearest.argmax()])
    return {"ranges": np.array([middle, per_range]), "landmarks": np.array(chosen)}


def _whitening(windows: Floats, spacing: int) -> dict[str, Floats]:
    """Return the arrays of the Mahalanobis distance; see `Regime`.

    Ledoit and Wolf's shrinkage assumes independent rows, so it is taken from windows that overlap
    by half at most; the correlations themselves come from all of them.
    """
    spread = np.maximum(windows.std(axis=0), _LEAST_SPREAD)
    standard = (windows - windows.mean(axis=0)) / spread
    shrinkage = max(ledoit_wolf(standard[::spacing])[1], _LEAST_SHRINKAGE)
    correlation = standard.T @ standard / len(standard)
    np.fill_diagonal(correlation, 1.0)
    values, axes = np.linalg.eigh((1 - shrinkage) * correlation + shrinkage * np.eye(len(spread)))
    if len(values) <= 2 * _AXES:
        return {"whiten": axes / np.sqrt(values) / spread[:, None]}
    rest = values[:-_AXES].mean()
    relief = np.sqrt(np.maximum(1 / rest - 1 / values[-_AXES:], 0.0))
    return {"whiten": axes[:, -_AXES:] * relief / spread[:, None], "ceiling": rest**-0.5 / spread}
