"""A condition from a few seconds of data, such as an incident.

That is too little to fit or calibrate on. So the original's detectors and limits are kept, and
what they take as usual is moved to what the data shows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.adaptation.earlier import read_taps
from ood_monitor.model.arrays import pack, unpack
from ood_monitor.model.folder import CALIBRATION, Model
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.changes import features as changes
from ood_monitor.scoring.changes.members import WINDOWS, Summaries
from ood_monitor.scoring.detectors import dynamics
from ood_monitor.scoring.detectors.base import score_episodes, shape_of
from ood_monitor.scoring.detectors.catalog import open_detectors
from ood_monitor.scoring.rows import Rows
from ood_monitor.training.data import Data

_WIDER = 3.0  # every spread: other tasks will move other features
_TYPICAL = 0.75  # the quantile of each channel that is made to agree with the original's


def shifted(model: Model, runs: Sequence[Transitions], doubt: float) -> Model:
    """Return `model`, which has no conditions, with `runs` as its usual behaviour.

    A shift varies with what the robot does, so `doubt` times each one is added to its spread.
    """
    run = Transitions.join(runs)
    starts = run.starts.copy()
    starts[np.cumsum([0, *map(len, runs[:-1])])] = True
    rows = Rows(model.layout).many(run)
    data = Data(rows, starts, np.ones(len(rows), bool), shape_of(model.layout))

    model = model.with_files({dynamics.FILE: pack(_dynamics(model, data, doubt))})
    detectors = open_detectors(model)[0].values()
    values = np.hstack([score_episodes(each, data.rows, data.starts) for each in detectors])
    files = {CALIBRATION: pack(model.calibration | {"tables": _tables(model, values, doubt)})}
    if changes.FILE in model.files:
        files[changes.FILE] = pack(_changes(model, data, values, doubt))
    return model.with_files(files)


def _dynamics(model: Model, data: Data, doubt: float) -> dict[str, NDArray[Any]]:
    """Move the window sums' centre. Only this tells the condition from a fault of its size."""
    arrays = unpack(model.files[dynamics.FILE])
    _, features, trust, *_ = dynamics.Symptoms(arrays, data.shape).measure(read_taps(arrays, data))
    seen = np.average(features, axis=0, weights=trust[:, 0] + 1e-9)
    spans = arrays["spans"][:, None]
    shift = _beyond(seen - arrays["centre"], arrays["spread"][0] / np.sqrt(spans[0] * len(trust)))
    spread = np.hypot(_WIDER * arrays["spread"], doubt * shift * spans * trust.mean())
    return arrays | {"centre": arrays["centre"] + shift, "spread": spread}


def _tables(model: Model, values: Floats, doubt: float) -> Floats:
    """Stretch the table of each channel that is higher than in the original."""
    tables = model.calibration["tables"].copy()
    for table, seen in zip(tables, np.quantile(values, _TYPICAL, axis=0), strict=True):
        low, usual, high = np.interp([0.1, -np.log(1 - _TYPICAL), 3.0], table[1], table[0])
        if seen > usual:
            width = np.hypot(1, doubt * (seen - usual) / max(high - low, 1e-9))
            table[0] = seen + (table[0] - usual) * width
    return tables


def _changes(model: Model, data: Data, values: Floats, doubt: float) -> dict[str, NDArray[Any]]:
    """Move the centre of the rule's long windows."""
    arrays = unpack(model.files[changes.FILE])
    features = changes.Features(arrays, data.shape)
    measured = features.measure(data.rows[data.earlier(1)], data.rows, values)
    tamed = features.tame(measured, np.zeros(changes.EARLIER))[0]
    seen = Summaries(arrays, data.shape).rescale(tamed.mean(axis=0, keepdims=True))
    shift = _beyond(seen - arrays["centre"][-1], arrays["spread"][-1])
    lasting = np.array([[not window.sudden] for window in WINDOWS])
    spread = np.hypot(_WIDER * arrays["spread"], doubt * shift)
    return arrays | {"centre": arrays["centre"] + shift * lasting, "spread": spread}


def _beyond(shift: Floats, chance: Floats) -> Floats:
    """Shrink each shift, and drop one that is no larger than `chance`."""
    return np.asarray(shift * np.maximum(1 - chance**2 / np.maximum(shift**2, 1e-300), 0))
