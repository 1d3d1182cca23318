"""Parquet files, alone or in a LeRobot data set. An array becomes a column for each element."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ood_monitor.errors import MonitorError
from ood_monitor.recordings import lerobot
from ood_monitor.recordings.reader import Signals
from ood_monitor.recordings.tables.table import Table, elements
from ood_monitor.robot.sizes import MAX_SIGNALS

_Version = tuple[Path, int, int]  # a file, as it is now


class Parquet(Table):
    """Only the fields that are asked for are read, so embedded images cost nothing."""

    def __init__(self, path: Path, episode: int | None = None, _: Collection[str] = ()) -> None:
        super().__init__(path, episode)
        info = lerobot.info_for(path)
        with _explained(path) as self._version:
            self._widths = _widths(self._version)
        self._fields = {
            field: elements(field, width, lerobot.names_of(info, field, width))
            for field, width in self._widths.items()
        }
        self.columns = [column for each in self._fields.values() for column in each]
        if info:
            self.rate = info["fps"]
            times, frames = (self._fields.get(name) for name in (lerobot.TIME, lerobot.FRAME))
            if not (times and self.use_frame_times(times[0])) and frames:
                self.clock = frames[:1], 1 / self.rate
        states, actions = (
            [column for field in fields for column in self._fields[field]]
            for fields in lerobot.roles(list(self._fields))
        )
        if states and (info or (actions and lerobot.EPISODE in self._fields)):
            self.signals = Signals(states, actions, False, self.rate)

    @staticmethod
    def episodes(path: Path) -> list[int]:
        """List the values of `episode_index`, if the file has that column."""
        if (number := lerobot.episode_in_name(path)) is not None:
            return [number]
        with _explained(path) as version:
            return sorted(_episode_rows(version))

    def frames(self, columns: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
        """Yield the rows of the episode, or else of the whole file."""
        fields = tuple(f for f, own in self._fields.items() if not set(own).isdisjoint(columns))
        with _explained(self.path):
            if self.episode is None or lerobot.episode_in_name(self.path) is not None:
                batches = pq.ParquetFile(self.path).iter_batches(rows, columns=fields)
            else:
                own = _whole(self._version, fields).take(_episode_rows(self._version)[self.episode])
                batches = own.to_batches(rows)
            first = 1
            for table in map(_flat, batches):
                cells: dict[str, Any] = {}
                for field in fields:
                    values, width = _to_numpy(table[field].combine_chunks()), self._widths[field]
                    if width and values.shape[1] != width:
                        values = np.full((len(table), width), np.nan)
                    cells |= dict(zip(self._fields[field], np.atleast_2d(values.T), strict=True))
                index = range(first, first := first + len(table))
                yield pd.DataFrame({name: cells[name] for name in columns}, index)


@contextmanager
def _explained(path: Path) -> Iterator[_Version]:
    try:
        yield path.resolve(), path.stat().st_mtime_ns, path.stat().st_size
    except (pa.ArrowException, OSError, ValueError) as error:
        raise MonitorError(
            f"{path}: not a readable Parquet file ({str(error).strip()}). Was the recording "
            "finished? If it came from a repository, fetch its large files with `git lfs pull`."
        ) from error


@lru_cache(maxsize=3)
def _whole(version: _Version, fields: tuple[str, ...]) -> pa.Table:
    """Read a file of many episodes once, and not once for each."""
    return pq.ParquetFile(version[0]).read(fields).combine_chunks()


@lru_cache(maxsize=2)
def _episode_rows(version: _Version) -> dict[int, NDArray[np.int64]]:
    if lerobot.EPISODE not in _widths(version):
        return {}
    column = pq.ParquetFile(version[0]).read([lerobot.EPISODE])[0].combine_chunks()
    numbers = pd.Series(_to_numpy(column).ravel()).fillna(0).astype(int)
    return {int(number): rows for number, rows in numbers.groupby(numbers).indices.items()}


@lru_cache(maxsize=2)
def _widths(version: _Version) -> dict[str, int | None]:
    """Give the width of each usable field, or None for a single value."""
    file, widths = pq.ParquetFile(version[0]), dict[str, int | None]()
    for field in _flat(file.schema_arrow.empty_table()).schema:
        kind, axes = getattr(field.type, "storage_type", field.type), 0
        while "list" in str(kind).partition("<")[0]:
            kind, axes = kind.value_type, axes + 1
        if not (axes or kind.num_fields or "binary" in str(kind)):
            widths[field.name] = None
        elif 0 < axes <= 2 and _is_number(kind):
            heads = map(_flat, file.iter_batches(64, columns=[field.name]))
            sizes = (_to_numpy(head[field.name].combine_chunks()).shape[1] for head in heads)
            if 0 < (width := next(filter(None, sizes), 0)) <= MAX_SIGNALS:
                widths[field.name] = width
    return widths


def _flat(rows: Any) -> pa.Table:
    """Give each member of a struct a column of its own."""
    table = rows if isinstance(rows, pa.Table) else pa.Table.from_batches([rows])
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or kind == pa.bool_())


def _to_numpy(array: pa.Array) -> NDArray[Any]:
    """Give a value for each row or, for lists of any depth, a row of them."""
    array = getattr(array, "storage", array)
    if array.type.num_fields:
        lengths = pc.list_value_length(array).fill_null(0).to_numpy(zero_copy_only=False)
        if not lengths.any():
            return np.empty((len(array), 0))
        # A row of another length than the rest has no values that can be trusted.
        usual = lengths == np.bincount(lengths[lengths > 0]).argmax()
        found = _to_numpy(array.filter(pa.array(usual)).flatten()).reshape(usual.sum(), -1)
        values = np.full((len(array), found.shape[1]), np.nan)
        values[usual] = found
        return values
    if pa.types.is_duration(array.type):
        return np.asarray(array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    kind = pa.float64() if _is_number(array.type) else pa.string()
    return np.asarray(array.cast(kind, safe=False).to_numpy(zero_copy_only=False))
