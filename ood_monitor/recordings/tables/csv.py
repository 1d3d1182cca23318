"""A CSV file, read by pandas. We only tell it where the header is, and what parts the cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.reader import READABLE
from ood_monitor.recordings.tables.table import Table, decimal_marks, key_of, value_of

_LONGEST_LINE = 1 << 20


class Csv(Table):
    """The header is the row that names most of the `expected` columns, or else has most words."""

    ROW = "line"

    def __init__(
        self, path: Path, episode: int | None = None, expected: Collection[str] = ()
    ) -> None:
        super().__init__(path, episode)
        self._separator = "\n"
        lines = [line.strip(" \n").removeprefix("#") for line in islice(self._lines(), 120)]
        data = [line for line in lines if re.search(r"\d", line)][-9:] or lines
        # The separator is the one that gives most numbers.
        self._separator = max("\t;|, ", key=lambda mark: _count(_split(data, mark), False))
        rows, keys = _split(lines, self._separator), set(map(key_of, expected))
        usual = sorted(_split(data, self._separator), key=len)[len(data) // 2 :][:1]
        width = len(usual[0]) if usual else 0  # a title may have more cells than that
        ranks = [
            (len(keys & set(map(key_of, row))), len(row) <= width + 1, _count([row], True))
            for row in rows[:100]
        ] or [(0, False, 0)]
        self._header = ranks.index(best := max(ranks))
        if not best[0] and (best[2] <= _count(usual, True) or width < 2):
            raise MonitorError(
                f"{path}: found no row of column names with rows of numbers under it. "
                "A table needs a header, which names the time and each signal, and then data."
            )
        self.columns = [" ".join(cell.split()) for cell in rows[self._header]]
        marks = [decimal_marks(cell) for row in rows[self._header + 1 :] for cell in row[:200]]
        self.decimal = max(".,", key=lambda m: marks.count([m])) if 1 in map(len, marks) else None

    def frames(self, columns: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
        """Yield the rows under the header that hold anything."""
        width, places = len(self.columns), [self.columns.index(name) for name in columns]
        try:
            for frame in pd.read_csv(
                _Text(self._lines(self._header + 1)),
                sep=self._separator,
                decimal=self.decimal or ".",
                names=range(width + 8),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that rows keep their lines' numbers
                keep_default_na=False,  # `None` may be a word
                na_values=["", "nan", "NaN"],
                low_memory=False,
                chunksize=rows,
            ):
                frame.index += 1
                self._check(frame)
                if len(filled := frame.dropna(how="all")):
                    yield filled[places].set_axis(columns, axis=1)
        except pd.errors.ParserError as error:
            if "out of memory" in str(error):
                raise MemoryError from error
            if row := re.search(r"inside string starting at row (\d+)", str(error)):
                raise self._open_quote(int(row[1]) + 1) from error
            raise MonitorError(f"{self.path}: {str(error).rpartition(': ')[2].strip()}.") from error

    def _check(self, frame: pd.DataFrame) -> None:
        width, mark = len(self.columns), self._separator
        for line, row in frame[frame.iloc[:, width:].notna().any(axis=1)].iterrows():
            if not _count([[str(row[0])]], True):  # else a remark
                raise MonitorError(
                    f"{self.path}, line {line}: more cells than the {width} column names. "
                    f"Quote any cell that holds `{mark}`."
                )
        for column in frame.select_dtypes(exclude=["number", "bool"]):
            for line, cell in frame[column].dropna().drop_duplicates().items():
                if "\n" in str(cell) and cell.count(mark) >= width - 1:
                    raise self._open_quote(line)

    def _open_quote(self, line: int) -> MonitorError:
        return MonitorError(f'{self.path}, line {line}: a `"` is not closed. Remove it.')

    def _lines(self, blanked: int = 0) -> Iterator[str]:
        """Yield the lines. The first so many, and those that a power loss spoilt, are blank."""
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        cells, damaged = 0, []
        try:
            with opener(self.path, "rt", encoding="utf-8-sig", errors="replace") as text:
                for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
                    if number == 1 and "\0" in line.rstrip("\0"):
                        raise MonitorError(
                            f"{self.path}: this is not UTF-8 text. Save a table as `CSV UTF-8`. "
                            f"{READABLE}"
                        )
                    before, cells = cells, line.count(self._separator)
                    short = line[-1] != "\n" and cells < before and blanked
                    if spoilt := short or line[-1] == "\0" or "\0" * 16 in line:
                        damaged.append(number)
                    yield "\n" if spoilt or number <= blanked else line.replace("\0", "")
        except (EOFError, zlib.error):
            self.notes.append(f"Warning: {self.path.name} is truncated. Its start was read.")
        except OSError as error:
            raise MonitorError(
                f"{self.path}: cannot read it ({error.strerror or error})."
            ) from error
        if damaged and blanked:
            more = f" and {len(damaged) - 1:,} more" * (len(damaged) > 1)
            self.notes.append(
                f"{self.path.name}: skipped line {damaged[0]}{more}, cut short or with zero bytes."
            )


class _Text(io.TextIOBase):
    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def read(self, _size: int | None = -1, /) -> str:
        return "".join(islice(self._lines, 256))


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    longest = csv.field_size_limit()
    return [
        next(csv.reader([line[:longest]], delimiter=separator, skipinitialspace=True))
        for line in lines
    ]


def _count(rows: Sequence[Sequence[str]], words: bool) -> int:
    """Count the cells that are words, or else those that are numbers."""
    cells = [value_of(cell, ".") for row in rows for cell in row[:200] if cell.strip()]
    if words:
        return sum(isinstance(cell, str) and not re.match(r"\d+[-/:.]\d", cell) for cell in cells)
    return sum(isinstance(cell, float) for cell in cells)
