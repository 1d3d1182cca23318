"""What the formats with columns share: finding a column, and its cells as numbers or times."""

import difflib
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.reader import Signals
from ood_monitor.recordings.tables.cells import clock_time, number
from ood_monitor.robot.transitions import Floats

Cells = NDArray[Any]  # numbers, or objects if any cell is not plainly a number

_HEAD_ROWS = 400
_BLOCK_CELLS = 200_000


class Block(NamedTuple):
    """Consecutive rows."""

    rows: NDArray[np.int64]  # their numbers, for messages
    cells: dict[str, Cells]
    done: float = 1.0  # the share of the table that has been read

    def take(self, rows: NDArray[Any]) -> "Block":
        """Keep the rows that a mask or indices pick."""
        return Block(self.rows[rows], {k: v[rows] for k, v in self.cells.items()}, self.done)


class Table(ABC):
    """One file, or one episode of it. A format fills in `columns`, and reads blocks of rows."""

    ROW = "row"

    def __init__(
        self, path: Path, episode: int | None = None, expected: Collection[str] = ()
    ) -> None:
        self.path, self.episode, self.expected = path, episode, expected
        self.columns: list[str] = []
        self.notes: list[str] = []
        self.signals: Signals | None = None  # if the format says which columns these are
        self.rate = 0.0  # rows a second, if the file states it
        self.counter = ""  # a column that numbers the rows at that rate, and so shows lost ones
        self.decimal: str | None = "."  # of numbers in text; None if nothing settles it

    @staticmethod
    def episodes(path: Path) -> list[int]:  # noqa: ARG004
        """List the numbered episodes that a file holds; none if it is a single run."""
        return []

    @abstractmethod
    def blocks(self, columns: Sequence[str], rows: int) -> Iterator[Block]:
        """Yield the `columns`, about so many `rows` at a time."""

    def stream(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield the `columns` in blocks of a bounded size."""
        return self.blocks(columns, max(_HEAD_ROWS, _BLOCK_CELLS // len(self.columns)))

    @cached_property
    def head(self) -> Block:
        """The first rows of every column, from which the table's shape is told."""
        names = list(filter(None, dict.fromkeys(self.columns)))
        empty = Block(np.empty(0, np.int64), dict.fromkeys(names, np.empty(0)))
        return next(self.blocks(names, _HEAD_ROWS), empty)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.columns:
            found.setdefault(key_of(name), []).append(name)
        return found

    def has(self, column: str) -> bool:
        """Tell whether `find` knows the name."""
        return key_of(column) in self._by_key

    def find(self, column: str) -> str:
        """Return the table's own spelling of a column, which may be in another letter case."""
        alike = self._by_key.get(key_of(column), [])
        found = [name for name in alike if name == column] or alike
        if len(found) > 1:
            raise MonitorError(f"{self.path}: {len(found)} columns are `{column}`. Rename one.")
        if not found:
            close = difflib.get_close_matches(column, self.columns, n=1)
            guess = f"Did you mean `{close[0]}`? " if close else ""
            raise MonitorError(
                f"{self.path}: it has no column `{column}`. {guess}{self.contents()}"
            )
        return found[0]

    def contents(self) -> str:
        """List the columns for a person."""
        return f"Its columns: {', '.join(filter(None, self.columns)) or 'none'}."

    def values(self, cells: Cells) -> Cells:
        """Give floats, with NaN for a blank; or, if any cell is text, floats and strings."""
        if cells.dtype != object:
            return cells.astype(float)
        known = {cell: self._value(cell) for cell in set(cells.tolist()) if isinstance(cell, str)}
        text = any(isinstance(value, str) for value in known.values())
        return np.array([known.get(cell, cell) for cell in cells], object if text else float)

    def words(self, cells: Cells) -> Cells:
        """Give `values`, but keep `none` and the like as text. Only an empty cell is blank."""
        values = self.values(cells)
        if cells.dtype == object:
            values = values.astype(object)
            for row in np.flatnonzero(values != values):
                if isinstance(cells[row], str) and cells[row].strip():
                    values[row] = cells[row].strip()
        return values

    def numbers(self, block: Block, column: str) -> Floats:
        """Give a column as floats, or say which cell is not one."""
        values = self.values(block.cells[column])
        for row, cell in zip(block.rows, values, strict=True) if values.dtype == object else ():
            try:
                number(str(cell), self.decimal)
            except ValueError as error:  # noqa: PERF203
                raise MonitorError(
                    f"{self.path}, {self.ROW} {row}, column `{column}`: `{cell[:40]}` {error}. "
                    "Write it like 1234.5, or leave it empty."
                ) from error
        return values

    def seconds(self, block: Block, columns: Sequence[str], unit: float) -> Floats:
        """Add up the time columns, of which the last has `unit`. A row with no time gets NaN."""
        total = np.zeros(len(block.rows))
        for column in columns:
            scale = unit if column == columns[-1] else 1.0
            values = self.values(block.cells[column])
            if values.dtype == object:
                total += [clock_time(x) if isinstance(x, str) else x * scale for x in values]
            else:
                total += values * scale
        return total

    def _value(self, cell: str) -> float | str:
        try:
            return number(cell, self.decimal)
        except ValueError:
            return cell.strip()


def key_of(name: str) -> str:
    """Ignore a name's letter case and spacing."""
    return " ".join(name.split()).casefold()


def is_blank(value: Any) -> bool:
    """Tell whether one of `Table.values` is NaN."""
    return isinstance(value, float) and math.isnan(value)


def elements(name: str, width: int | None, names: Sequence[str] = ()) -> list[str]:
    """Name the columns that an array becomes; a `width` of None is a single number."""
    if width is None:
        return [name]
    if len(set(names)) == len(names) == width:
        return [f"{name}.{each}" for each in names]
    return [f"{name}[{index}]" for index in range(width)]
