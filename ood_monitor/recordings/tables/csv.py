"""A CSV file, however a spreadsheet or a logger saved it. We find its dialect; pandas parses it."""

import csv
import gzip
import io
import zlib
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.recordings.reader import READABLE
from ood_monitor.recordings.tables.cells import decimal_mark, is_text
from ood_monitor.recordings.tables.table import Block, Table, key_of

_HEADER_WITHIN = 100  # lines
_SAMPLE = 200  # lines, from which the dialect is told
_LONGEST_LINE = 1 << 20


class _Dialect(NamedTuple):
    matches: int  # of the columns that the caller expects
    named: bool  # the header row holds names, and not data
    width: float
    separator: str
    header: int
    rows: list[list[str]]


class Csv(Table):
    """The header is the row that names most of the `expected` columns, or else has most words."""

    ROW = "line"

    def __init__(
        self, path: Path, episode: int | None = None, expected: Collection[str] = ()
    ) -> None:
        super().__init__(path, episode, expected)
        self._done = 0.0
        lines = list(islice(self._lines(), _SAMPLE))
        if "\0" in "".join(lines[:2]).rstrip("\0"):
            raise MonitorError(
                f"{path}: this is not UTF-8 text. Save a table as `CSV UTF-8`. {READABLE}"
            )
        keys = set(map(key_of, expected))
        best = max((_try_dialect(lines, mark, keys) for mark in ",;\t|"), key=lambda d: d[:3])
        best = best if best.named else _try_dialect(lines, " ", keys)
        header, *rows = best.rows[best.header :] or [[]]
        if not best.named:
            raise MonitorError(
                f"{path}: found no row of column names with rows of numbers under it. "
                "Add a header: a first line that names the time and each signal."
            )
        self.columns = [" ".join(cell.split()) for cell in header]
        self.decimal = decimal_mark(cell for row in rows for cell in row)
        self._separator, self._header = best.separator, best.header

    def blocks(self, columns: Sequence[str], rows: int) -> Iterator[Block]:
        """Yield the rows under the header that hold anything."""
        records, places = self._records(), {name: self.columns.index(name) for name in columns}
        while part := list(islice(records, rows)):
            numbers, lines = zip(*part, strict=True)
            frame = self._parse(numbers, lines)
            cells = {name: frame[place].to_numpy() for name, place in places.items()}
            yield Block(np.array(numbers), cells, self._done)

    def _parse(self, numbers: Sequence[int], lines: Sequence[str]) -> pd.DataFrame:
        width = len(self.columns)
        most = max(width, *(line.count(self._separator) + 1 for line in lines))
        try:
            frame = pd.read_csv(
                io.StringIO("".join(lines)),
                sep=self._separator,
                decimal=self.decimal or ".",
                names=range(min(most, 2 * width + 100)),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,  # `None` may be a word
                na_values=["", "nan", "NaN"],
                low_memory=False,
            )
        except ValueError as error:
            raise MonitorError(f"{self.path}, from line {numbers[0]}: {error}".strip()) from error
        for row in np.flatnonzero(frame.iloc[:, width:].notna().any(axis=1)).tolist():
            if not is_text((cells := _split(lines[row], self._separator))[0]):  # else a remark
                raise MonitorError(
                    f"{self.path}, line {numbers[row]}: {len(cells)} cells under {width} "
                    f"column names. Quote any cell that holds `{self._separator}`."
                )
        return frame

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open("rb") as raw:
                size = self.path.stat().st_size
                data = gzip.GzipFile(fileobj=raw) if self.path.suffix.lower() == ".gz" else raw
                with io.TextIOWrapper(data, "utf-8-sig", "replace") as text:
                    for count, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), "")):
                        if not count % _SAMPLE:
                            self._done = raw.tell() / (size or 1)
                        yield line
        except (EOFError, zlib.error):
            self.notes.append(f"Warning: {self.path.name} is truncated. Its start was read.")
        except OSError as error:
            reason = error.strerror or error
            raise MonitorError(f"{self.path}: cannot read it ({reason}).") from error

    def _records(self) -> Iterator[tuple[int, str]]:
        """Yield each row with the number of its first line, less what a power loss has spoilt."""
        previous = ""
        for (number, line), later in pairwise(chain(self._whole_rows(), [(0, "")])):
            widths = (len(_split(each, self._separator)) for each in (line, previous))
            if later[0] or next(widths) >= min(next(widths), len(self.columns)):
                yield number, (previous := line)
            else:
                self.notes.append(f"{self.path.name}: skipped line {number}, which is cut short.")

    def _whole_rows(self) -> Iterator[tuple[int, str]]:
        lines, damaged = islice(enumerate(self._lines(), 1), self._header + 1, None), 0
        for number, line in lines:
            if "\0" in line:
                damaged += 1
            elif line.strip(f'{self._separator} "\n'):
                yield number, self._closed(number, line, lines) if line.count('"') % 2 else line
        if damaged:
            self.notes.append(
                f"Warning: skipped {counted(damaged, 'line')} of {self.path.name} with zero "
                "bytes, as after a power loss."
            )

    def _closed(self, number: int, row: str, lines: Iterator[tuple[int, str]]) -> str:
        """Join the lines of a quoted cell, but let no stray quote swallow other rows."""
        for count in range(_SAMPLE + 1):
            if not _split(row.rstrip("\n") + "\n", self._separator)[-1].endswith("\n"):
                break
            _, more = next(lines, (0, ""))
            swallowed = more.partition('"')[0].count(self._separator) >= len(self.columns) - 1
            if swallowed or not more or count == _SAMPLE:
                raise MonitorError(
                    f'{self.path}, line {number}: a `"` is not closed on that line. Remove it.'
                )
            row += more
        return row


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell of over 128 KiB
        return [line]


def _try_dialect(lines: Sequence[str], separator: str, keys: set[str]) -> _Dialect:
    # numpy.savetxt writes the header as a comment.
    bare = ("" if "\0" in line else line.strip(" \n").removeprefix("#") for line in lines)
    rows = [_split(line, separator) for line in bare]
    # A title may have more words than the header, but then it has more cells than the data too.
    usual = median([len(row) for row in rows[-_HEADER_WITHIN:] if row] or [0])
    top = rows[:_HEADER_WITHIN]
    matches = [len(keys.intersection(map(key_of, row))) for row in top]
    most = max(matches, default=0)

    def rank(index: int) -> tuple[bool, int, int]:
        cells = list(filter(str.strip, rows[index]))
        return len(rows[index]) <= usual + 1, sum(map(is_text, cells)), len(cells)

    if usual < 2 and not most:
        return _Dialect(0, False, 0, separator, 0, rows)
    header = max((index for index, count in enumerate(matches) if count == most), key=rank)
    width = min(rank(header)[2], usual)
    named = width >= 2 and (most > 0 or _is_header(rows[header], rows[header + 1 :]))
    return _Dialect(most, named, width, separator, header, rows)


def _is_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Tell names from a row of data that holds some text: names stand over numbers."""
    for index in (index for index, cell in enumerate(row) if is_text(cell)):
        cells = [each[index] for each in below if len(each) > index and each[index].strip()]
        if sum(map(is_text, cells)) <= len(cells) / 2:
            return True
    return False
