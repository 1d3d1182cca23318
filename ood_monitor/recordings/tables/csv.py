"""A CSV file as a stream of rows of numbers, however a spreadsheet or a logger saved it."""

import csv
import difflib
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TextIO

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.tables.cells import clock_time, decimal_mark, is_text, number

_SAMPLE_CHARACTERS = 1 << 16  # the top of the file, from which its dialect is told
_HEADER_WITHIN = 100  # rows
_REPORT_EVERY = 4096  # lines


class _Dialect(NamedTuple):
    matches: int  # of the columns that the caller expects
    width: float
    separator: str
    header_row: int
    rows: list[list[str]]


class Table:
    """The header is the row that names most of the `expected` columns, or else has most words."""

    def __init__(self, path: Path, expected: Collection[str] = ()) -> None:
        self.path = path
        self.notes: list[str] = []
        with self._open() as file:
            lines = file.readlines(_SAMPLE_CHARACTERS)
            if "\0" in "".join(lines[:2]).rstrip("\0"):
                raise MonitorError(f"{path}: this is not UTF-8 text. Save it as `CSV UTF-8`.")
            keys = set(map(_key, expected))
            dialects = (_try_dialect(lines, separator, keys) for separator in ",;\t|")
            best = max(dialects, key=lambda dialect: dialect[:2])
            best = best if best.width >= 2 else _try_dialect(lines, " ", keys)
        header = best.rows[best.header_row] if best.rows else []
        if best.width < 2 or not any(map(is_text, header)):
            raise MonitorError(
                f"{path}: found no row of column names with rows of numbers under it. "
                "A CSV needs a header, a time column and a column for each signal."
            )
        self.columns = [_name(cell) for cell in header]
        self._separator, self._header_row = best.separator, best.header_row
        self._sample = [row for row in best.rows[best.header_row + 1 :] if any(map(str.strip, row))]
        self._decimal = decimal_mark(cell for row in self._sample for cell in row)

    def index(self, column: str) -> int:
        """Find a column by its name, or else by its name in any letter case."""
        found = [index for index, name in enumerate(self.columns) if name == column]
        found = found or [i for i, name in enumerate(self.columns) if _key(name) == _key(column)]
        if len(found) > 1:
            raise MonitorError(f"{self.path}: {len(found)} columns are `{column}`. Rename one.")
        if not found:
            close = difflib.get_close_matches(column, self.columns, n=1)
            raise MonitorError(
                f"{self.path}: it has no column `{column}`. "
                + (f"Did you mean `{close[0]}`? " if close else "")
                + f"Its columns: {', '.join(filter(None, self.columns))}."
            )
        return found[0]

    def cells(self, column: str) -> list[str]:
        """Return the text of a column at the top of the file."""
        index = self.columns.index(column) if column in self.columns else self.index(column)
        return [row[index] for row in self._sample if len(row) > index]

    def rows(
        self, time_column: str | None, columns: Sequence[str], unit: float, report: Report = silent
    ) -> Iterator[tuple[float, list[float]]]:
        """Yield (seconds, values) in the file's order.

        `unit` is the seconds in one unit of the time column or, with no such column, in a row.
        """
        indices = list(map(self.index, columns))
        clock = self._time_index(time_column) if time_column else None
        plain = self._decimal != ","  # else float() would misread 1.234
        untimed: list[int] = []
        for count, (line, row) in enumerate(self._full_rows(report)):
            time = count * unit if clock is None else self._time(row[clock], unit, plain)
            if not math.isfinite(time):
                untimed.append(line)
                continue
            try:
                values = [float(row[index]) for index in indices] if plain else None
            except ValueError:
                values = None
            yield time, values or [self._number(line, row, index) for index in indices]
        if untimed:
            self.notes.append(
                f"{self.path.name}: skipped {counted(len(untimed), 'row')} with no time in "
                f"`{time_column}`, the first at line {untimed[0]}."
            )

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                yield file
        except OSError as error:
            raise MonitorError(f"{self.path}: cannot read it ({error.strerror}).") from error
        except csv.Error as error:
            raise MonitorError(f"{self.path}: not a readable CSV ({error}).") from error

    def _full_rows(self, report: Report) -> Iterator[tuple[int, list[str]]]:
        """Yield (line, a cell for each column), for the rows under the header that hold any."""
        width, stage = len(self.columns), f"Reading {self.path}"
        short = None  # a short row lacks trailing blanks, unless it is the last and was cut
        with self._open() as file:
            size = self.path.stat().st_size
            reader = _reader(self._noting_zeros(file), self._separator)
            for count, (line, row) in enumerate(self._numbered(reader)):
                if not count % _REPORT_EVERY:
                    report(stage, file.buffer.tell(), size)
                if count <= self._header_row or not any(map(str.strip, row)):
                    continue
                if short:
                    yield short[0], short[1] + [""] * width
                short = (line, row) if len(row) < width else None
                if any(map(str.strip, row[width:])) and not is_text(row[0]):
                    raise MonitorError(
                        f"{self.path}, line {line}: {len(row)} cells under {width} "
                        f"column names. Quote any cell that holds `{self._separator}`."
                    )
                if not short:
                    yield line, row
        report(stage, size, size)
        if short and any(map(str.strip, self._sample[0][len(short[1]) :])):
            self.notes.append(f"{self.path.name}: skipped line {short[0]}, which is cut short.")
        elif short:
            yield short[0], short[1] + [""] * width

    def _noting_zeros(self, lines: Iterable[str]) -> Iterator[str]:
        damaged = 0
        for line in lines:
            damaged += "\0" in line
            yield line
        if damaged:
            self.notes.append(
                f"Warning: skipped {counted(damaged, 'line')} of {self.path.name} with zero "
                "bytes, as after a power loss."
            )

    def _numbered(self, reader: Any) -> Iterator[tuple[int, list[str]]]:
        """Give each row its first line, and refuse a stray quote that swallows other rows."""
        line, separators = 1, len(self.columns) - 1
        try:
            for row in reader:
                if reader.line_num > line and any(
                    later.count(self._separator) >= separators
                    for cell in row
                    for later in cell.splitlines()[1:]
                ):
                    raise self._stray_quote(line)
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            if reader.line_num > line:
                raise self._stray_quote(line) from error
            raise

    def _stray_quote(self, line: int) -> MonitorError:
        return MonitorError(
            f'{self.path}, line {line}: a `"` is not closed on that line. Remove it.'
        )

    def _time(self, cell: str, unit: float, plain: bool = False) -> float:
        try:
            return (float(cell) if plain else number(cell, self._decimal)) * unit
        except ValueError:
            if plain:
                return self._time(cell, unit)
            seconds = clock_time(cell)
            return math.nan if seconds is None else seconds

    def _number(self, line: int, row: list[str], index: int) -> float:
        try:
            return number(row[index], self._decimal)
        except ValueError as error:
            raise MonitorError(
                f"{self.path}, line {line}, column `{self.columns[index]}`: "
                f"`{row[index][:40]}` {error}. Write it like 1234.5, or leave it empty."
            ) from error

    def _time_index(self, column: str) -> int:
        index = self.index(column)
        times = [self._time(cell, 1.0) for cell in self.cells(column)]
        if times and not any(map(math.isfinite, times)):
            raise MonitorError(
                f"{self.path}: column `{column}` holds no times. "
                "Write them as numbers, as 10:15:02.5 or as 2024-03-01 10:15:02.5."
            )
        steps = [later - earlier for earlier, later in pairwise(times)]
        if sum(step < 0 for step in steps) > max(2, len(steps) / 4):
            raise MonitorError(
                f"{self.path}: its rows are not in time order. "
                f"Sort them by `{self.columns[index]}`, oldest first."
            )
        return index


def _reader(lines: Iterable[str], separator: str) -> Any:
    # numpy.savetxt writes the header as a comment.
    bare = ("" if "\0" in line else line.strip(" ").removeprefix("#") for line in lines)
    return csv.reader(bare, delimiter=separator, skipinitialspace=True)


def _try_dialect(lines: list[str], separator: str, keys: set[str]) -> _Dialect:
    rows = list(_reader(lines, separator))

    def rank(index: int) -> tuple[int, int, int]:
        cells = list(filter(_name, rows[index]))
        return len(keys.intersection(map(_key, cells))), sum(map(is_text, cells)), len(cells)

    # A title may have more words than the header, but then it has more cells than the data too.
    usual = median([len(row) for row in rows[-_HEADER_WITHIN:] if row] or [0])
    top = range(min(len(rows), _HEADER_WITHIN))
    header = max(top, key=lambda i: (rank(i)[0], len(rows[i]) <= usual + 1, rank(i)), default=None)
    if header is None:
        return _Dialect(0, 0, separator, 0, rows)
    matches, _, width = rank(header)
    return _Dialect(matches, min(width, usual), separator, header, rows)


def _name(cell: str) -> str:
    return " ".join(cell.split())


def _key(cell: str) -> str:
    return _name(cell).casefold()
