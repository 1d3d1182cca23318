"""Fit each detector in folds, and score every row with the fit that left it out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ood_monitor.model.arrays import Files
from ood_monitor.progress import Report
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.base import Detector, score_episodes
from ood_monitor.scoring.detectors.catalog import DETECTORS
from ood_monitor.training import cotd, dynamics, edsvm, regime
from ood_monitor.training.data import Data, Fitter, folds
from ood_monitor.training.settings import Settings
from ood_monitor.training.workers import Map

_RARE = 0.95


class Trainer(NamedTuple):
    """How a detector is fitted."""

    prepare: Callable[[Data, Settings], Fitter]
    folds: int  # with more, each fit sees more of the data, and training takes longer


TRAINERS = {
    "cotd": Trainer(cotd.prepare, 3),
    "edsvm": Trainer(edsvm.prepare, 3),
    "dynamics": Trainer(dynamics.prepare, 4),
    "regime": Trainer(regime.prepare, 12),
}
# The short fits come last, so that no worker is left alone with a long one.
_LONGEST_FIRST = ("dynamics", "cotd", "edsvm", "regime")


def fit_detectors(
    trainers: Mapping[str, Trainer],
    data: Data,
    lengths: Sequence[int],
    settings: Settings,
    spread: Map,
    report: Report,
) -> tuple[Files, Floats]:
    """Return the detectors' files, and each row's channels. `spread` runs the fits."""
    begun: dict[str, tuple[list[Flags], Iterator[tuple[Files, Floats]]]] = {}
    for name in sorted(trainers, key=_LONGEST_FIRST.index):
        report(f"Fitting {name}", 0, 1)
        parts = folds(lengths, trainers[name].folds, data.window)
        fit = partial(_fit_fold, name, trainers[name].prepare(data, settings), data)
        begun[name] = parts, spread(fit, parts)
    kept = {}
    for name, (parts, results) in begun.items():
        fits = []
        for fold in results:
            fits.append(fold)
            report(f"Fitting {name}", len(fits), len(parts))
        kept[name] = _keep_one(fits, parts)
    files = {file: content for name in trainers for file, content in kept[name][0].items()}
    return files, np.hstack([kept[name][1] for name in trainers])


def _fit_fold(name: str, fit: Fitter, data: Data, held: Flags) -> tuple[Files, Floats]:
    files = fit(data.without(held))
    return files, _score_left_out(DETECTORS[name](files, data.shape), data, held)


def _keep_one(fits: Sequence[tuple[Files, Floats]], parts: Sequence[Flags]) -> tuple[Files, Floats]:
    """Return the fit that misses its left-out rows least, and the channels of all rows.

    A refit on all rows would be sharper than the fits that the thresholds come from, and would stop
    too often.
    """
    values = np.empty((len(parts[0]), fits[0][1].shape[1]))
    for held, (_, scored) in zip(parts, fits, strict=True):
        values[held] = scored
    rare = values > np.quantile(values, _RARE, axis=0)
    return fits[int(np.argmin([rare[held].mean() for held in parts]))][0], values


def _score_left_out(detector: Detector, data: Data, held: Flags) -> Floats:
    parts = []
    for first, end in np.flatnonzero(np.diff(held, prepend=False, append=False)).reshape(-1, 2):
        rows = slice(max(first - data.window, 0), end)  # with the history that they had
        scores = score_episodes(detector, data.rows[rows], data.starts[rows])
        parts.append(scores[first - rows.start :])
    return np.vstack(parts)
