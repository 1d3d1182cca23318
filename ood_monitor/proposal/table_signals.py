"""A bounded sample of the signals in tables, read as `train` will read them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ood_monitor.errors import MonitorError
from ood_monitor.proposal.behaviour import Signal, Trace
from ood_monitor.proposal.draft import Draft
from ood_monitor.proposal.names import TIME, mentions
from ood_monitor.recordings.tables.rows import Rows, Timing
from ood_monitor.recordings.tables.shapes import (
    ByJoint,
    blanks,
    find_labels,
    is_episode,
    is_sparse,
    labelled,
    labels_of,
)
from ood_monitor.recordings.tables.table import Block, Table
from ood_monitor.robot.transitions import Floats

MOST_CELLS = 5_000_000
_RUNS_A_FILE = 1000  # episodes that are told apart within one table


@dataclass
class Sample:
    """What the tables of one family hold."""

    signals: dict[str, Signal] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)  # of a long table
    sparse: bool = False
    episode: str | None = None


def sample_tables(
    draft: Draft, tables: Sequence[Table], family: Sequence[Table], timing: Timing, cells: int
) -> Sample:
    """Read so many `cells` of `tables`, a run each. Columns must be in all of their `family`."""
    first = tables[0]
    times, block = _read(first, timing, cells // len(tables))
    sample = Sample(labels=[] if first.signals else find_labels(first, block, times))
    names = [name for name in block.cells if name not in (*timing.columns, *sample.labels)]
    sample.episode = next(
        (n for n in filter(is_episode, names) if all(t.has(n) for t in family)), None
    )
    columns = _usable(draft, first, family, [name for name in names if name != sample.episode])
    if timing.columns:
        _check_one_clock(first, block, times, timing.unit)
    traces: dict[str, dict[int, Trace]] = defaultdict(dict)
    for number, table in enumerate(tables):
        if number:
            times, block = _read(table, timing, cells // len(tables))
        for label, run, rows in _series(table, block, times, sample):
            part = block.take(rows)
            for column in columns:
                name = labelled(label, column) if sample.labels else column
                values = table.numbers(part, table.find(column))
                traces[name][number * _RUNS_A_FILE + run] = Trace(times[rows], values)
    filled = (~np.isnan(next(iter(each.values())).values) for each in traces.values())
    sample.sparse = bool(sample.labels) or any(map(is_sparse, filled))
    for name, own in traces.items():
        signal = Signal({n: _filled(t) for n, t in own.items()} if sample.sparse else own)
        if len(signal.values) or not sample.labels:  # a label need not use every column
            sample.signals[name] = signal
    return sample


def _read(table: Table, timing: Timing, cells: int) -> tuple[Floats, Block]:
    names, parts, count = list(table.head.cells), [], 0
    for part in Rows(table, timing, check=False).blocks(names):
        parts.append(part)
        if (count := count + len(part[0])) * len(names) > cells:
            break
    if count < 3:
        raise MonitorError(f"{table.path}: it has only {count} rows with a time.")
    joined = {name: np.concatenate([block.cells[name] for _, block in parts]) for name in names}
    rows = np.concatenate([block.rows for _, block in parts])
    return np.concatenate([times for times, _ in parts]), Block(rows, joined)


def _check_one_clock(table: Table, block: Block, times: Floats, unit: float) -> None:
    """Refuse tables of different rates saved side by side, since a row then mixes times."""
    span = np.ptp(times)
    for name in (name for name in block.cells if mentions(name, TIME)):
        own = table.seconds(block, [name], unit)
        count = int(np.isfinite(own).sum())
        # It fills fewer rows, and yet spans the same time.
        shorter = 10 <= count < 0.9 * len(times) and (np.diff(own[:count]) > 0).all()
        if shorter and abs(np.ptp(own[:count]) - span) < 0.05 * span:
            raise MonitorError(
                f"{table.path}: `{name}` is a second time column, with rows of its own. Save "
                "each time column with its signals as a file, and give all of the files."
            )


def _series(
    table: Table, block: Block, times: Floats, sample: Sample
) -> Iterator[tuple[str, int, NDArray[np.int64]]]:
    """Yield each label's rows in each run. A run ends with its episode, or as time restarts."""
    every = np.arange(len(times))
    labels = (
        labels_of(table, block, list(map(table.find, sample.labels))) if sample.labels else None
    )
    episodes = labels_of(table, block, [table.find(sample.episode)]) if sample.episode else None
    for label in [""] if labels is None else dict.fromkeys(labels):
        rows = every if labels is None else every[labels == label]
        ends = np.diff(times[rows]) < -1
        if episodes is not None:
            ends |= episodes[rows[1:]] != episodes[rows[:-1]]
        edges = [0, *(np.flatnonzero(ends) + 1)[: _RUNS_A_FILE - 1], len(rows)]
        yield from ((label, run, rows[a:b]) for run, (a, b) in enumerate(pairwise(edges)))


def _filled(trace: Trace) -> Trace:
    filled = ~np.isnan(trace.values)
    return Trace(trace.times[filled], trace.values[filled])


def _usable(draft: Draft, table: Table, family: Sequence[Table], names: list[str]) -> list[str]:
    joints = table.joints.values() if isinstance(table, ByJoint) else ()
    numbered = {column for _, pairs in joints for pair in pairs for column in pair}

    def is_text(name: str) -> bool:
        values = table.values(table.head.cells[name])
        words = sum(isinstance(value, str) for value in values.tolist())
        return bool(words > np.sum(~blanks(values)) / 2)

    reasons = {
        "two columns have the name": lambda name: table.columns.count(name) > 1,
        "read by joint name, as their order may change": numbered.__contains__,
        "not in every file": lambda name: not all(other.has(name) for other in family),
        "text": is_text,
    }
    for reason, applies in reasons.items():
        draft.leave_out(table.path.name, unusable := list(filter(applies, names)), reason)
        names = [name for name in names if name not in unusable]
    return names
