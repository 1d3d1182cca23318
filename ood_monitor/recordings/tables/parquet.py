"""Parquet files, alone or in a LeRobot data set. An array becomes a column for each element."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.reader import Signals
from ood_monitor.recordings.tables import lerobot
from ood_monitor.recordings.tables.table import Block, Cells, Table, elements
from ood_monitor.robot.sizes import MAX_SIGNALS

_BATCH = 2048  # rows
_Version = tuple[Path, int, int]  # a file, as it is now


class Parquet(Table):
    """Only the columns that are asked for are read, so embedded images cost nothing."""

    def __init__(
        self, path: Path, episode: int | None = None, expected: Collection[str] = ()
    ) -> None:
        super().__init__(path, episode, expected)
        info = lerobot.info_for(path)
        self._homes: dict[str, tuple[str, int | None, int | None]] = {}  # field, index and width
        with _explained(path):
            self._version = _version(path)
            widths, length = _shape(self._version)
            split = episode is not None and lerobot.episode_in_name(path) is None
            self._spans = _spans(self._version)[episode or 0] if split else [range(length)]
        columns = {}
        for field, width in widths.items():
            columns[field] = elements(field, width, info.names.get(field, ()) if info else ())
            for index, name in enumerate(columns[field]):
                self._homes[name] = field, None if width is None else index, width
        self.columns = list(self._homes)
        self.rate = info.rate if info else 0.0
        self.counter = lerobot.FRAME if info and lerobot.FRAME in self._homes else ""
        states, actions = ([c for f in fs for c in columns[f]] for fs in lerobot.roles([*widths]))
        if states and (info or (actions and lerobot.EPISODE in widths)):
            self.signals = Signals(states, actions, False, self.rate)

    @staticmethod
    def episodes(path: Path) -> list[int]:
        """List the values of `episode_index`, if the file has that column."""
        if (number := lerobot.episode_in_name(path)) is not None:
            return [number]
        with _explained(path):
            return sorted(_spans(_version(path)))

    def blocks(self, columns: Sequence[str], rows: int) -> Iterator[Block]:
        """Yield the rows of the episode, or else of the whole file."""
        fields = tuple(dict.fromkeys(self._homes[name][0] for name in columns))
        with _explained(self.path):
            for span in self._spans:
                for first in span[::rows]:
                    last = min(first + rows, span.stop)
                    batch = _cursor(self._version, fields).read(first, last)
                    done = (last - span.start) / len(span)
                    yield Block(np.arange(first, last) + 1, self._cells(batch, columns), done)

    def _cells(self, batch: pa.Table, columns: Sequence[str]) -> dict[str, Cells]:
        arrays: dict[str, Cells] = {}
        cells = {}
        for name in columns:
            field, index, width = self._homes[name]
            if field not in arrays:
                arrays[field] = _to_numpy(batch[field].combine_chunks(), width)
            cells[name] = arrays[field] if index is None else arrays[field][:, index]
        return cells


class _Cursor:
    """Keeps its place in a file, so that each episode does not decode it from the start again."""

    def __init__(self, version: _Version, fields: Sequence[str]) -> None:
        self._file, self._fields = _open(version), list(fields)
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        self._starts = np.cumsum([0, *(group.num_rows for group in groups)])
        self._seek(0)

    def read(self, first: int, last: int) -> pa.Table:
        group = int(np.searchsorted(self._starts, first, "right")) - 1
        if first < self._first or self._starts[group] > self._end:
            self._seek(group)
        while self._end < last:
            self._held.append(next(self._batches))
            self._end += len(self._held[-1])
            while self._first + len(self._held[0]) <= first:
                self._first += len(self._held.pop(0))
                if not self._held:
                    break
        rows = pa.Table.from_batches(self._held).slice(first - self._first, last - first)
        return _flat(rows)

    def _seek(self, group: int) -> None:
        groups = range(group, self._file.num_row_groups)
        self._batches = self._file.iter_batches(_BATCH, groups, self._fields, use_threads=False)
        self._first = self._end = int(self._starts[group])
        self._held: list[pa.RecordBatch] = []


_cursor = lru_cache(maxsize=2)(_Cursor)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise MonitorError(
            f"{path}: not a readable Parquet file ({str(error).strip()}). "
            "If it came from a repository, fetch its large files with `git lfs pull`."
        ) from error


def _version(path: Path) -> _Version:
    return path.resolve(), path.stat().st_mtime_ns, path.stat().st_size


def _open(version: _Version) -> pq.ParquetFile:
    return pq.ParquetFile(version[0], buffer_size=1 << 16, pre_buffer=False)


def _flat(table: pa.Table) -> pa.Table:
    """Give each member of a struct a column of its own."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _is_nested(kind: Any) -> bool:
    return bool(kind.num_fields)  # pyarrow 14's `is_nested` leaves out lists of a fixed size


def _is_number(kind: Any) -> bool:
    return any(
        test(kind) for test in (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
    )


@lru_cache(maxsize=2)
def _shape(version: _Version) -> tuple[dict[str, int | None], int]:
    """Give the width of each usable field, or None for a single value; and the number of rows."""
    file, widths = _open(version), dict[str, int | None]()
    for field in _flat(file.schema_arrow.empty_table()).schema:
        kind = field.type
        if not (_is_nested(kind) or "binary" in str(kind)):
            widths[field.name] = None
        elif "list" in str(kind) and _is_number(getattr(kind, "value_type", kind)):
            batches = file.iter_batches(64, columns=[field.name], use_threads=False)
            heads = (_flat(pa.Table.from_batches([batch]))[field.name] for batch in batches)
            lengths = (pc.max(pc.list_value_length(head)).as_py() for head in heads)
            if 0 < (width := next(filter(None, lengths), 0)) <= MAX_SIGNALS:
                widths[field.name] = width
    return widths, file.metadata.num_rows


@lru_cache(maxsize=2)
def _spans(version: _Version) -> dict[int, list[range]]:
    """Find the rows of each episode."""
    file, spans, first = _open(version), dict[int, list[range]](), 0
    if lerobot.EPISODE not in file.schema_arrow.names:
        return spans
    for batch in file.iter_batches(columns=[lerobot.EPISODE], use_threads=False):
        column = batch[0].flatten() if _is_nested(batch[0].type) else batch[0]
        runs = pc.run_end_encode(column.cast(pa.int64()).fill_null(0))
        start = first
        for number, end in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
            own = spans.setdefault(number, [])
            begun = own.pop().start if own and own[-1].stop == start else start
            own.append(range(begun, start := first + end))
        first += len(batch)
    return spans


def _to_numpy(array: pa.Array, width: int | None) -> Cells:
    if width is not None:
        # A row of another length has no values that can be trusted.
        whole = pc.fill_null(pc.equal(pc.list_value_length(array), width), False)
        values = np.full((len(array), width), np.nan)
        found = _to_numpy(array.filter(whole).flatten(), None)
        values[whole.to_numpy(zero_copy_only=False)] = found.reshape(-1, width)
        return values
    if pa.types.is_duration(array.type):
        return np.asarray(array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if _is_number(array.type):
        return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    return np.asarray(array.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False))
