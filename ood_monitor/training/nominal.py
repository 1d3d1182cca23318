"""Gather nominal runs for training or calibration, and say what is odd about them."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Transitions
from ood_monitor.scoring.detectors.base import shape_of
from ood_monitor.scoring.rows import Rows
from ood_monitor.training.data import Data, find_glitches, robust_scale
from ood_monitor.training.stretches import Runs, named

LEAST_TRANSITIONS = 200
_LISTED = 5
_FINGERPRINTS = 256
_FINGERPRINT_ROWS = 16
_SEEN_BEFORE = 0.03  # share of the training data's fingerprints: chance gives far fewer
_STILL_TIME = 0.5  # seconds
_STILL = 0.02  # of a signal's own scale


def gather(runs: Runs, layout: Layout) -> tuple[Data, list[str]]:
    """Return the runs as one `Data` whose fit rows hold no glitch, and a note on the glitches."""
    names, runs = list(named(runs)), list(named(runs).values())
    count = sum(map(len, runs))
    if count < LEAST_TRANSITIONS:
        raise MonitorError(
            f"too little data: {count} usable transitions ({count / layout.rate:.3g} s), and at "
            f"least {LEAST_TRANSITIONS} are needed. Give longer or more recordings."
        )
    joined, encoder = Transitions.join(runs), Rows(layout)
    firsts = np.cumsum([0, *map(len, runs)])[:-1]
    starts = joined.starts.copy()
    starts[firsts] = True
    data = Data(encoder.many(joined), starts, np.ones(count, bool), shape_of(layout))
    wild = find_glitches(data.rows)
    wild &= ~_start_up(wild, data)
    touched = np.asarray(wild.any(axis=1))
    if not touched.any() or touched.mean() > 0.02:  # so many are the robot's nature
        return data, []

    events = np.flatnonzero(touched & ~np.append(False, touched[:-1]))
    listed = []
    for row in events[:_LISTED]:
        column, run = int(wild[row].argmax()), np.searchsorted(firsts, row, side="right")
        listed.append(
            f"{encoder.labels[column]} is {data.rows[row, column]:.4g} at "
            f"{joined.times[row]:.1f} s of {names[run - 1]}"
        )
    more = f"; and {len(events) - _LISTED} more" if len(events) > _LISTED else ""
    note = f"Glitches, left out of the fit and the calibration: {'; '.join(listed)}{more}."
    return data.without(touched, shadow=1), [note]


def _start_up(wild: Flags, data: Data) -> Flags:
    """Mark the first rows of each episode, in the columns that are wild there in most episodes."""
    early = (np.arange(len(wild)) - data.episode_start() < data.window)[:, None]
    episodes = np.logical_or.reduceat(wild & early, np.flatnonzero(data.starts))
    return np.asarray(early & (episodes.sum(axis=0) >= max(3, len(episodes) / 2)))


def standstill_notes(runs: Sequence[Transitions], layout: Layout) -> list[str]:
    """Warn if the robot never stands still and then starts: it does both after every reset.

    Standing still is a stretch in which the velocity commands are zero or, for a robot that has
    none, in which most signals hardly vary.
    """
    joined, span = Transitions.join(runs), max(2, round(_STILL_TIME * layout.rate))
    values = np.nan_to_num(np.hstack((joined.states, joined.actions)))
    blocks = values[: len(values) // span * span].reshape(-1, span, values.shape[1])
    speeds = np.flatnonzero(layout.velocities)
    if len(speeds := speeds[speeds >= len(layout.state_names)]):
        sizes = np.abs(blocks[:, :, speeds])
        still = (sizes <= _STILL * np.abs(values[:, speeds]).max(axis=0)).all(axis=(1, 2))
    else:
        still = np.median(blocks.std(axis=1) / robust_scale(values)[1], axis=1) <= _STILL
    if (still[:-1] & ~still[1:]).any():
        return []
    return [
        "The data holds no standstill followed by a start. If the monitor will watch the robot "
        "idle or start, as it does after a reset, add recordings of that, or it may stop again."
    ]


def fingerprints(data: Data) -> NDArray[np.uint32]:
    """Return a checksum of each row that ends a stretch in which the state keeps changing."""
    states, _, next_states = data.shape.split(data.rows)
    moving = (states != next_states).any(axis=1)
    sums = np.array([zlib.crc32(row.tobytes()) for row in next_states[moving].astype("<f4")], "u8")
    totals = sums.cumsum()
    return np.asarray((totals[_FINGERPRINT_ROWS:] - totals[:-_FINGERPRINT_ROWS]) % 2**32, np.uint32)


def fitted_on(model: Model, data: Data) -> bool:
    """Say whether `data` holds some of what `model` was fitted on."""
    known = model.calibration["sketch"]
    return bool(len(known) and np.isin(known, fingerprints(data)).mean() > _SEEN_BEFORE)


def sketch(data: Data) -> NDArray[np.uint32]:
    """Return a sample of the fingerprints that occur once: enough to know this data again."""
    values, counts = np.unique(fingerprints(data), return_counts=True)
    return np.asarray(values[counts == 1][:_FINGERPRINTS])
