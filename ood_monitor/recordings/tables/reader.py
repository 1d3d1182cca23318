"""From the rows of a run's tables to messages, whatever the tables' format and shape."""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from types import SimpleNamespace

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report
from ood_monitor.recordings.npz import match_signals
from ood_monitor.recordings.reader import Signals
from ood_monitor.recordings.tables.cells import is_text
from ood_monitor.recordings.tables.rows import Rows, Timing
from ood_monitor.recordings.tables.shapes import (
    ByJoint,
    blanks,
    find_labels,
    is_sparse,
    second_part,
    with_joints,
)
from ood_monitor.recordings.tables.table import Table
from ood_monitor.robot.description import GYM_ACTION, GYM_STATE, Description
from ood_monitor.robot.schema import Feed, Source


class TableReader:
    """A `Reader` of one table, or of one for each of a description's `files`."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self.start: float | None = None
        self.notes: list[str] = []

    def signals(self, rate: float | None = None) -> Signals | None:
        """Return the columns that the format itself calls states and actions."""
        found = self._tables[0].signals
        return found._replace(rate=rate) if found and rate else found

    def contents(self) -> str:
        """List the columns for a person."""
        return " ".join(table.contents() for table in self._tables)

    def read(
        self,
        description: Description,
        report: Report,
        extra_topics: Collection[str],  # noqa: ARG002
    ) -> Iterator[Message]:
        """Stream a message for each row, or for each sample of a `sparse` source."""
        files: Sequence[str | None] = description.files or [None]
        streams = [
            _messages(with_joints(table), description, file, report)
            if description.tabular
            else _vectors(table, description, report)
            for table, file in zip(self._tables, files, strict=True)
        ]
        messages = heapq.merge(*streams, key=attrgetter("arrival"))
        try:
            for first in messages:
                self.start = first.arrival
                yield first
                yield from messages
        finally:
            self.notes += [note for table in self._tables for note in table.notes]


class _Sample:
    """Collects the cells of a sparse source until each of its columns has a new value."""

    def __init__(self, description: Description, feeds: Sequence[Feed]) -> None:
        self.key = feeds[0].key
        self._blank = dict.fromkeys(description.columns(self.key), math.nan)
        self._own = {column for feed in feeds for column in feed.cells}
        self._needed = {column for feed in feeds for column in _never_nan(feed)}
        self._every_row = not feeds[0].sparse
        self._cells: dict[str, object] = {}

    def add(self, cells: dict[str, object]) -> dict[str, object] | None:
        if self._every_row or not self._own.isdisjoint(cells):
            self._cells |= {name: cells[name] for name in self._blank.keys() & cells.keys()}
            if self._every_row or self._needed <= self._cells.keys():
                whole, self._cells = self._blank | self._cells, {}
                return whole
        return None


def _never_nan(feed: Feed) -> list[str]:
    if not isinstance(feed, Source) or not feed.allow_nan:
        return list(feed.cells)
    optional = feed.columns if feed.allow_nan is True else feed.allow_nan
    named = zip(feed.columns, feed.names or feed.columns, strict=False)
    return [column for column, name in named if not {column, name} & set(optional)]


def _messages(
    table: Table, description: Description, file: str | None, report: Report
) -> Iterator[Message]:
    feeds: dict[str, list[Feed]] = {}
    for feed in description.inputs:
        if feed.file == file:
            feeds.setdefault(feed.key, []).append(feed)
    columns = list(dict.fromkeys(name for key in feeds for name in description.columns(key)))
    texts = {description.episode, description.mode.column if description.mode else None}
    if (when := description.monitor_when) and any(map(is_text, when.equals)):
        texts.add(when.column)
    timing = Timing(description.time_column, description.time_scale, description.rate)
    rows = Rows(table, timing, description.label_column, report)
    if not table.signals:
        _check_shape(rows, [feed for each in feeds.values() for feed in each])
    if not any(each[0].sparse for each in feeds.values()):
        (key,) = feeds
        yield from (Message(key, time, cells) for time, cells in rows.whole(columns, texts))
        return
    samples = [_Sample(description, each) for each in feeds.values()]
    for time, cells in rows.filled(columns, texts):
        for sample in samples:
            if (body := sample.add(cells)) is not None:
                yield Message(sample.key, time, body)


def _check_shape(rows: Rows, feeds: Sequence[Feed]) -> None:
    """Refuse a table whose rows would be misread, and note those that may be."""
    table, head = rows.table, rows.table.head
    used = [table.find(c) for feed in feeds if not feed.sparse for c in feed.cells]
    if len(rows.clock) == 1 and (part := second_part(table, rows.clock[0])):
        table.notes.append(
            f"Warning: `{part[0]}` holds the rest of the time. "
            f"Set `time_column: [{rows.clock[0]}, {part[0]}]` and `time_unit: {part[1]}`."
        )
    if not used:
        return
    if labels := [n for n in find_labels(table, head, rows.times(head)) if n not in used]:
        raise MonitorError(
            f"{table.path}: `{labels[0]}` says which signal or sensor each row belongs to, so a "
            f"column mixes several. Set `label_column: {labels[0]}`, as `ood-monitor init` does."
        )
    if patchy := [name for name in used if is_sparse(~blanks(table.values(head.cells[name])))]:
        table.notes.append(
            f"Warning: `{patchy[0]}` is blank between its values, as when a table holds several "
            "topics. Give each topic a source of its own, with `sparse: true`."
        )
    for name, (_, pairs) in table.joints.items() if isinstance(table, ByJoint) else ():
        if label := next((label for label, value in pairs if value in used), None):
            table.notes.append(
                f"Warning: `{label}` names a joint, and their order may change. "
                f"Select by joint, as in `{name}`."
            )
            break


def _vectors(table: Table, description: Description, report: Report) -> Iterator[Message]:
    """Give a data set's states and actions to a model that was trained on plain arrays."""
    assert table.signals  # the recording has checked
    wanted = [
        [n for s in each for n in s.names] for each in (description.state, description.action)
    ]
    orders, notes = match_signals(str(table.path), table.signals[:2], wanted)
    states, actions = (
        [names[i] for i in order] for names, order in zip(table.signals[:2], orders, strict=True)
    )
    table.notes += notes
    rows = Rows(table, Timing((), 1.0, description.rate), (), report)
    for time, cells in rows.whole([*states, *actions], ()):
        sec, nanosec = divmod(round((time + 1) * 1e9), 10**9)  # zero would mean no stamp
        header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec))
        for topic, names in ((GYM_STATE, states), (GYM_ACTION, actions)):
            if names:
                data = np.array([cells[name] for name in names])
                body = SimpleNamespace(header=header, data=data, episode=0, no_transition=False)
                yield Message(topic, time + 1, body)
