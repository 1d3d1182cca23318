"""Gather nominal runs for training or calibration, and know them again later."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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
_SEEN_BEFORE = 0.05  # share of a run's fingerprints: chance gives far fewer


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


def fingerprints(runs: Sequence[Transitions]) -> NDArray[np.uint64]:
    """Return checksums of short stretches of motion.

    A stretch is chosen by its own checksum, so that any part of a run gives a part of these.
    """
    chosen = [np.empty(0, np.uint64)]
    for run in runs:
        moving = (run.states != run.next_states).any(axis=1)
        bits = np.hstack((run.actions, run.next_states))[moving].astype("<f4").view("<u4")
        sums = np.zeros(len(bits), np.uint64)
        for column in bits.T:
            sums = (sums ^ (sums >> np.uint64(29)) ^ column) * np.uint64(0x9E3779B97F4A7C15)
        totals = np.cumsum(np.append(np.uint64(0), sums >> np.uint64(8)), dtype=np.uint64)
        rows = min(_FINGERPRINT_ROWS, max(len(sums), 1))
        stretches = totals[rows:] - totals[:-rows]
        chosen += [stretches[stretches % np.uint64(_ONE_IN) == 0], np.sort(stretches)[:1]]
    return np.unique(np.concatenate(chosen))


def fitted_on(model: Model, run: Transitions) -> bool:
    """Say whether `model` was trained or calibrated on `run`, or on a part of it."""
    known = np.isin(fingerprints([run]), model.calibration["fingerprints"])
    return bool(known.any() and (known.mean() > _SEEN_BEFORE or known.sum() > 5))
