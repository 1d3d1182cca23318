"""Gather nominal runs for training or calibration, and know them again later."""

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import gammainc

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.rows import Rows, Shape
from ood_monitor.training.data import Data, deal_folds
from ood_monitor.training.stretches import Runs, named

LEAST_TRANSITIONS = 200
_LISTED = 5
_WILD = 8.0  # widths of the central 99% by which a value lies outside it
_FINGERPRINT_ROWS, _ONE_IN = 16, 32
_SEEN_BEFORE, _SURELY = 0.05, 6  # of a run's fingerprints: a share or a count that must be known
_CHANCE = 1e-6  # that as many are known by accident


def gather(runs: Runs, layout: Layout, least: int = LEAST_TRANSITIONS) -> tuple[Data, list[str]]:
    """Return the runs as one `Data` whose fit rows hold no wild value, and a note on those."""
    names, runs = list(named(runs)), list(named(runs).values())
    lengths = list(map(len, runs))
    if (count := sum(lengths)) < least:
        raise MonitorError(
            f"too little data: {count} usable transitions ({count / layout.rate:.3g} s), and at "
            f"least {least} are needed. Give longer or more recordings."
        )
    joined, encoder = Transitions.join(runs), Rows(layout)
    firsts, starts = np.cumsum([0, *lengths])[:-1], joined.starts.copy()
    starts[firsts] = True
    rows, fold = encoder.many(joined), deal_folds(names, lengths)
    data = Data(rows, starts, joined.seconds, np.ones(count, bool), fold, Shape.of(layout))
    wild = _wild(rows)
    touched = np.asarray(wild.any(axis=1))
    if not touched.any() or touched.mean() > 0.02:  # so many are the robot's nature
        return data, []

    events = np.flatnonzero(touched & ~np.append(False, touched[:-1]))
    listed = []
    for row in events[:_LISTED]:
        column, run = int(wild[row].argmax()), np.searchsorted(firsts, row, side="right")
        listed.append(
            f"{encoder.labels[column]} is {rows[row, column]:.4g} at "
            f"{joined.times[row]:.1f} s of {names[run - 1]}"
        )
    more = f"; and {len(events) - _LISTED} more" if len(events) > _LISTED else ""
    note = f"Wild values, left out of the fit: {'; '.join(listed)}{more}."
    return data.without(touched | touched[data.earlier(1)]), [note]


def _wild(rows: Floats) -> Flags:
    trimmed = min(max(0.005, 2 / len(rows)), 0.5)
    low, high = np.quantile(rows, (trimmed, 1 - trimmed), axis=0)
    reach = _WILD * (high - low)
    return np.asarray((reach > 0) & ((rows < low - reach) | (rows > high + reach)))


def fingerprints(runs: Iterable[Transitions], layout: Layout) -> NDArray[np.uint32]:
    """Return a sample of the runs' checksums: the least, so that any part of a run has some."""
    sums = [np.sort(_checksums(run, layout)) for run in runs]
    chosen = [each[: max(np.count_nonzero(each < 2**32 // _ONE_IN), 3)] for each in sums]
    return np.unique(np.concatenate(chosen))


def fitted_on(model: Model, run: Transitions) -> bool:
    """Say whether `model` was trained or calibrated on `run`, or on a part of it."""
    stored, sums = model.calibration["fingerprints"], _checksums(run, model.layout)
    known = np.count_nonzero(np.isin(sums, stored))
    enough = known >= min(_SEEN_BEFORE * len(sums) / _ONE_IN, _SURELY)
    return bool(known and enough and gammainc(known, len(sums) * len(stored) / 2**32) < _CHANCE)


def _checksums(run: Transitions, layout: Layout) -> NDArray[np.uint32]:
    """Return one for each short stretch of motion. Stored models rely on this exact sum."""
    before, after = map(layout.encode_states, (run.states, run.next_states))
    with np.errstate(over="ignore"):
        moving = after[(before != after).any(axis=1)].astype("<f4")
    if not len(moving):
        return np.empty(0, np.uint32)
    sums = np.array([zlib.crc32(row.tobytes()) for row in moving], np.uint32)
    stretches = np.sort(sliding_window_view(sums, min(_FINGERPRINT_ROWS, len(sums))))
    # Encoders that flicker at rest give the same few rows in every recording.
    varied = (stretches[:, 1:] != stretches[:, :-1]).all(axis=1)
    return np.unique(stretches[varied].sum(axis=1, dtype=np.uint32))
