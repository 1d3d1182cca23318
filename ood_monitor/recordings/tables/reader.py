"""From the rows of a run's tables to messages, whatever the tables' format and shape."""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.fields import as_number
from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report
from ood_monitor.recordings.checks import check_memory, match_signals
from ood_monitor.recordings.reader import Signals
from ood_monitor.recordings.tables import shapes
from ood_monitor.recordings.tables.table import Table, key_of
from ood_monitor.robot.description import GYM_ACTION, GYM_STATE, Description
from ood_monitor.robot.schema import Feed, Source

_Row = tuple[float, dict[str, Any]]  # seconds, and cells by the description's names


class TableReader:
    """Reads one table, or one for each of a description's `files`."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self.start: float | None = None
        self.notes: list[str] = []

    def signals(self, rate: float | None = None) -> Signals | None:
        """Return the columns that the format itself calls states and actions."""
        found = self._tables[0].signals
        return found._replace(rate=rate) if found and rate else found

    def read(
        self, description: Description, report: Report, _extra_topics: Collection[str]
    ) -> Iterator[Message]:
        """Stream a message for each row, or for each sample of a `sparse` source."""
        files: Sequence[str | None] = description.files or [None]
        first = self._tables[0]
        stage = f"Reading {first.path}" if first.episode is None else "Reading episodes"
        streams = [
            _Rows(table, description, file).messages()
            if description.tabular
            else _vectors(table, description)
            for table, file in zip(self._tables, files, strict=True)
        ]
        try:
            report(stage, 0, 1)
            for message in heapq.merge(*streams, key=attrgetter("arrival")):
                self.start = message.arrival if self.start is None else self.start
                yield message
            report(stage, 1, 1)
        finally:
            self.notes += [note for table in self._tables for note in table.notes]


class _Rows:
    """One table, as a description reads it."""

    def __init__(self, table: Table, description: Description, file: str | None) -> None:
        self.table, self.description = shapes.with_joints(table), description
        self.feeds: dict[str, list[Feed]] = {}
        for feed in (feed for feed in description.inputs if feed.file == file):
            self.feeds.setdefault(feed.key, []).append(feed)
        self.names = list(dict.fromkeys(n for key in self.feeds for n in description.columns(key)))
        self.texts = {description.episode, description.mode and description.mode.column}
        if (when := description.monitor_when) and None in map(as_number, when.equals):
            self.texts.add(when.column)
        self.timing = description.time_column, description.time_scale, description.rate
        if not table.signals:
            self._check()

    def messages(self) -> Iterator[Message]:
        rows = self._long() if self.description.label_column else self._wide()
        if any(feeds[0].sparse for feeds in self.feeds.values()):
            rows_by_key = self._samples(rows)
        else:
            (only,) = self.feeds
            rows_by_key = ((only, time, cells) for time, cells in self._with_last_action(rows))
        episode, flag, number = self.description.episode, self.description.no_transition, 0
        for key, time, cells in rows_by_key:
            if flag in cells and math.isnan(cells[flag]):
                cells[flag] = 0.0
            if episode in cells:  # a blank continues the episode
                number = cells[episode] = number if pd.isna(cells[episode]) else cells[episode]
            yield Message(key, time, cells)

    def _cells(self, frame: pd.DataFrame, columns: dict[str, str]) -> Iterator[dict[str, Any]]:
        table = self.table
        lists = [
            (
                table.values(frame[c], True) if name in self.texts else table.numbers(frame[c])
            ).tolist()
            for name, c in columns.items()
        ]
        return (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))

    def _wide(self) -> Iterator[_Row]:
        columns = {name: self.table.find(name) for name in self.names}
        for times, frame in self.table.timed(list(columns.values()), *self.timing):
            yield from zip(times.tolist(), self._cells(frame, columns), strict=True)

    def _with_last_action(self, rows: Iterator[_Row]) -> Iterator[_Row]:
        """Let an episode's last state do without an action: n + 1 states go with n."""
        commands = {name for source in self.description.action for name in source.columns}
        last, episode = (
            dict.fromkeys(commands & set(self.names), math.nan),
            self.description.episode,
        )
        for (time, cells), (later, after) in pairwise(chain(rows, [(-math.inf, {})])):
            ends = later < time or (episode and after.get(episode) != cells.get(episode))
            if ends and all(math.isnan(cells[name]) for name in commands & cells.keys()):
                cells.update({name: last[name] for name in commands & cells.keys()})
            last = dict(cells)
            yield time, cells

    def _long(self) -> Iterator[_Row]:
        """Read it whole, since it may be sorted by label. Rows of one time become one."""
        table, wanted = self.table, {key_of(name): name for name in self.names}
        keys = list(map(table.find, self.description.label_column))
        shared = {name: table.find(name) for name in self.names if table.has(name)}
        ends = {column: key_of(shapes.labelled("", column)) for column in table.head}
        used = [c for c in ends if c not in keys and any(k.endswith(ends[c]) for k in wanted)]
        check_memory(table.path, 20 * table.path.stat().st_size)
        events: list[tuple[int, float, dict[str, Any]]] = []
        seen, turns = dict[str, dict[str, str]](), 0
        for times, frame in table.timed([*keys, *used, *shared.values()], *self.timing):
            labels = shapes.labels_of(table, frame, keys)
            turns += int(np.count_nonzero(labels[1:] != labels[:-1]))
            for label, rows in pd.Series(labels).groupby(labels).indices.items():
                own = {key_of(shapes.labelled(label, column)): column for column in used}
                seen[label] = {wanted[key]: own[key] for key in own.keys() & wanted.keys()}
                if seen[label]:
                    cells = self._cells(frame.iloc[rows], shared | seen[label])
                    events += zip(frame.index[rows], times[rows].tolist(), cells, strict=True)
        if unseen := set(self.names).difference(shared, *seen.values()):
            raise MonitorError(
                f"{table.path}: no row holds `{min(unseen)}`. A signal is named LABEL.COLUMN, "
                f"and `{keys[0]}` has the labels {', '.join(list(seen)[:60])}."
            )
        # Labels that take turns keep the file's order, in which time may start over.
        events.sort(key=lambda event: event[0] if turns > 4 * len(seen) else event[1::-1])
        now, merged = math.nan, dict[str, Any]()
        for _, time, row in events:
            if time != now or (row.keys() & merged.keys()) - shared.keys():
                yield now, merged
                now, merged = time, {}
            merged |= {name: cell for name, cell in row.items() if cell == cell}
        yield now, merged

    def _samples(self, rows: Iterator[_Row]) -> Iterator[tuple[str, float, dict[str, Any]]]:
        """Collect a sparse source's cells until each of its columns has a new value."""
        sources = [
            (
                key,
                dict.fromkeys(self.description.columns(key), math.nan),
                {column for feed in feeds for column in feed.cells} if feeds[0].sparse else None,
                {column for feed in feeds for column in _never_nan(feed)},
                dict[str, Any](),
            )
            for key, feeds in self.feeds.items()
        ]
        for time, row in rows:
            filled = {name for name, cell in row.items() if cell == cell}  # NaN is not itself
            for key, blank, own, needed, held in sources:
                if own is None or own & filled:
                    held |= {name: row[name] for name in filled & blank.keys()}
                    if own is None or needed <= held.keys():
                        yield key, time, blank | held
                        held.clear()

    def _check(self) -> None:
        """Refuse a table whose rows would be misread."""
        table, feeds = self.table, [feed for each in self.feeds.values() for feed in each]
        used = [table.find(column) for feed in feeds if not feed.sparse for column in feed.cells]
        clock, head = list(map(table.find, self.description.time_column)), table.head
        times = table.seconds(head, clock, self.timing[1]) if clock else np.arange(0.0, len(head))
        head, times = head[np.isfinite(times)], times[np.isfinite(times)]
        words = [name for name in head if head[name].dtype.kind not in "fiub"]
        among = words if np.diff(times).all() else list(head)
        among = [n for n in among if n not in (*used, *clock, self.description.episode) and used]
        problem, lone = "", list(map(key_of, used)) == ["value"]  # which needs a label
        if np.sum(np.diff(times) < 0) > max(2, len(times) / (4 if used else 2)):
            problem = f"its rows are not in time order. Sort them by `{clock[0]}`, oldest first."
        elif len(clock) == 1 and (part := shapes.second_part(table, clock[0])):
            problem = (
                f"`{part[0]}` holds the rest of the time. "
                f"Set `time_column: [{clock[0]}, {part[0]}]` and `time_unit: {part[1]}`."
            )
        elif among and (found := shapes.find_labels(table, head, times, among, lambda _: lone)):
            problem = (
                f"`{found[0]}` says which signal or sensor each row belongs to, so a column mixes "
                f"several. Set `label_column: {found[0]}`, as `ood-monitor init` does."
            )
        elif patchy := [name for name in used if shapes.is_sparse(head[name].notna().to_numpy())]:
            problem = (
                f"`{patchy[0]}` is empty in most rows, as when a table holds several topics. "
                "Give each topic a source of its own, with `sparse: true`."
            )
        if problem:
            raise MonitorError(f"{table.path}: {problem}")
        joints = table.joints.items() if isinstance(table, shapes.ByJoint) else ()
        table.notes += [
            f"Warning: `{label}` names a joint, and their order may change. Select `{name}`."
            for name, (_, pairs) in joints
            for label, value in pairs
            if value in used
        ][:1]


def _never_nan(feed: Feed) -> list[str]:
    if not isinstance(feed, Source) or not feed.allow_nan:
        return list(feed.cells)
    optional = feed.columns if feed.allow_nan is True else feed.allow_nan
    named = zip(feed.columns, feed.names or feed.columns, strict=False)
    return [column for column, name in named if not {column, name} & set(optional)]


def _vectors(table: Table, description: Description) -> Iterator[Message]:
    """Give a data set's states and actions to a model that was trained on plain arrays."""
    assert table.signals  # the recording has checked
    known = [[n for s in each for n in s.names] for each in (description.state, description.action)]
    orders = match_signals(str(table.path), table.signals[:2], known)
    roles = [[own[i] for i in order] for own, order in zip(table.signals[:2], orders, strict=True)]
    for times, frame in table.timed([*roles[0], *roles[1]], (), 1.0, description.rate):
        arrays = [frame[names].to_numpy(float) for names in roles]
        for time, *vectors in zip((times + 1).tolist(), *arrays, strict=True):  # 0 means no stamp
            sec, nanosec = divmod(round(time * 1e9), 10**9)
            header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec))
            for topic, data in zip((GYM_STATE, GYM_ACTION), vectors, strict=True):
                body = SimpleNamespace(header=header, data=data, episode=0, no_transition=False)
                yield from [Message(topic, time, body)] * bool(len(data))
