"""A condition from a few seconds, such as an incident: too little to fit or calibrate on.

Each state's predicted step gets a gain, a leak and an offset. The limits widen for what is left.
"""

from collections.abc import Sequence

import numpy as np

from ood_monitor.model.arrays import pack, unpack
from ood_monitor.model.folder import CALIBRATION, Model
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.detectors.dynamics import FILE, Dynamics
from ood_monitor.training.calibration import peaks_of
from ood_monitor.training.data import ridge
from ood_monitor.training.nominal import gather

_PENALTY = 0.02  # so that what hardly varied in these seconds is not extrapolated
_LEFT = 0.25  # of the original's errors: other motions are corrected no better than to this
_ROOM = 1.0, 1.3, 1.8  # times the peaks: the reach, a warning and a stop


def shifted(original: Model, runs: Sequence[Transitions]) -> Model:
    """Return `original`, which has no conditions, with `runs` as its usual behaviour."""
    model = _corrected(original, runs) if FILE in original.files else original
    before, after = (np.max([peaks_of(x, run) for run in runs], axis=0) for x in (original, model))
    # Without their signs, as so few errors may cancel by chance.
    peaks = np.tile(np.hsplit(np.maximum(after, _LEFT * before), 2)[1], 2)
    peaks[-1] = np.maximum(peaks[-1], 0.7 * peaks[-2])  # that window has had no time to fill
    thresholds = original.calibration["thresholds"].copy()
    thresholds[1:] = np.maximum(thresholds[1:], np.multiply.outer(_ROOM, peaks))
    return model.with_files({CALIBRATION: pack(original.calibration | {"thresholds": thresholds})})


def _corrected(model: Model, runs: Sequence[Transitions]) -> Model:
    data, arrays = gather(runs, model.layout, least=1)[0], unpack(model.files[FILE])
    dynamics, (states, _, next_states) = (
        Dynamics(model.files, data.shape),
        data.shape.split(data.rows),
    )
    expected, count = data.apply(lambda batch: dynamics.expect(batch)[0]), data.shape.states
    usual = model.calibration["steps"] + arrays["usual"]
    places = (states - arrays["centre"][:count]) / arrays["scale"][:count]
    inputs = np.stack(((expected - states) / usual, places), axis=2)[data.fit]
    errors = (next_states - expected)[data.fit]
    gain, leak, offset = np.array(
        [ridge(inputs[:, at], errors[:, at], _PENALTY) for at in range(count)]
    ).T
    for name in "linear", "offset", "bare", "weight2", "bias2":
        arrays[name][..., :count] *= 1 + gain / usual
    for name in "linear", "bare":
        arrays[name][..., range(count), range(count)] += leak
    arrays["offset"] += offset
    arrays["bare"][-1] += offset
    return model.with_files({FILE: pack(arrays)})
