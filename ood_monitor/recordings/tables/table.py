"""What the formats with columns share: finding a column, and its cells as numbers or times."""

import difflib
import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.recordings.reader import RATE_TOLERANCE, Signals
from ood_monitor.robot.description import UNITS
from ood_monitor.robot.sizes import MAX_MAGNITUDE
from ood_monitor.robot.transitions import Floats

_HEAD_ROWS, _FRAME_CELLS = 3000, 200_000
_BLANK = ("", "-", "na", "n/a", "#n/a", "null", "none", "#div/0!", "#num!", "#value!")
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(_BLANK, math.nan)
_TYPOGRAPHY = str.maketrans({"\u2212": "-"} | dict.fromkeys(" '\u2019"))
_NUMBERS = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d?\d?([{other}]\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?")
    for mark, other in (".,", ",.")
}


class Table(ABC):
    """One file, or one episode of it. A format fills in `columns`, and reads frames of rows."""

    ROW = "row"

    def __init__(self, path: Path, episode: int | None = None, _: Collection[str] = ()) -> None:
        self.path, self.episode = path, episode
        self.columns: list[str] = []
        self.notes: list[str] = []
        self.signals: Signals | None = None  # if the format says which columns these are
        self.rate = 0.0  # rows a second, if the file states or shows it
        self.clock: tuple[Sequence[str], float] = (), 1.0  # its own time column, and its unit
        self.decimal: str | None = "."  # of numbers in text; None if nothing settles it

    @staticmethod
    def episodes(path: Path) -> list[int]:  # noqa: ARG004
        """List the numbered episodes that a file holds; none if it is a single run."""
        return []

    @abstractmethod
    def frames(self, columns: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
        """Yield the `columns`, up to so many `rows` at a time, indexed by their row numbers."""

    @cached_property
    def head(self) -> pd.DataFrame:
        """The first rows of every column, from which the table's shape is told."""
        names = list(filter(None, dict.fromkeys(self.columns)))
        return next(self.frames(names, _HEAD_ROWS), pd.DataFrame(columns=names))

    def timed(
        self, columns: Sequence[str], clock: Sequence[str], unit: float, rate: float | None
    ) -> Iterator[tuple[Floats, pd.DataFrame]]:
        """Yield rows with their seconds: by `clock`, or else as the file says, or else at `rate`.

        Rows with no time, such as units and totals, are skipped with a note.
        """
        clock, unit = (list(map(self.find, clock)), unit) if clock else self.clock
        names, count, untimed, first = list(dict.fromkeys([*clock, *columns])), 0, 0, 0
        for frame in self.frames(names, _FRAME_CELLS // len(self.columns) + 1):
            if clock:
                times = self.seconds(frame, clock, unit)
            else:
                times = np.arange(count, count + len(frame)) / (self.rate or rate or 1.0)
            count, known = count + len(frame), np.isfinite(times)
            if not known.all():
                untimed, first = untimed + int((~known).sum()), first or frame.index[known.argmin()]
            yield times[known], frame[known]
        if untimed and untimed == count:
            raise MonitorError(
                f"{self.path}: column `{clock[0]}` holds no times. "
                "Write them as numbers, as 10:15:02.5 or as 2024-03-01 10:15:02.5."
            )
        if untimed:
            self.notes.append(
                f"{self.path.name}: skipped {counted(untimed, 'row')} with no time in "
                f"`{clock[0]}`, the first at {self.ROW} {first}."
            )

    def use_frame_times(self, column: str) -> bool:
        """Make a data set's own frame times its clock, if they are times at all."""
        frame = next(self.frames([column], _HEAD_ROWS), pd.DataFrame(columns=[column]))
        steps = np.diff(self.seconds(frame, [column], 1.0))
        if not len(steps) or np.mean(steps > 0) < 0.9 or (steps == 1).all():
            return False
        step = float(steps[np.abs(steps / np.nanmedian(steps) - 1) < 0.75].mean())
        unit = min(UNITS.values(), key=lambda unit: abs(np.log(step * unit * (self.rate or 30))))
        if not math.isclose(step * unit * self.rate, 1, rel_tol=RATE_TOLERANCE):
            self.rate = float(f"{1 / (step * unit):.3g}")
        self.clock = [column], unit
        return True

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
            hint = f"Did you mean `{close[0]}`? " if close else ""
            raise MonitorError(f"{self.path}: it has no column `{column}`. {hint}{self.contents()}")
        return found[0]

    def contents(self) -> str:
        """List the columns for a person."""
        return f"Its columns: {', '.join(filter(None, self.columns)) or 'none'}."

    def values(self, cells: pd.Series, words: bool = False) -> NDArray[Any]:
        """Give floats, with NaN for a blank; or, if any cell is text, floats and strings.

        With `words`, `none` and the like are text, and only an empty cell is blank.
        """
        if cells.dtype.kind in "fiub":
            return np.asarray(cells, dtype=float)
        codes, distinct = pd.factorize(cells)
        found = [value_of(str(cell), self.decimal, words) for cell in distinct]
        text = any(isinstance(each, str) for each in found)
        return np.asarray(np.array([*found, math.nan], object if text else float)[codes])

    def numbers(self, cells: pd.Series) -> Floats:
        """Give a column as floats, or say which cell is not one."""
        values = self.values(cells)
        for row, cell in zip(cells.index, values, strict=True) if values.dtype == object else ():
            if isinstance(cell, str):
                doubt = "is ambiguous: is that a decimal comma?" * bool(decimal_marks(cell))
                raise MonitorError(
                    f"{self.path}, {self.ROW} {row}, column `{cells.name}`: `{cell[:40]}` "
                    f"{doubt or 'is not a number.'} Write it like 1234.5, or leave it empty."
                )
        return values

    def seconds(self, frame: pd.DataFrame, columns: Sequence[str], unit: float) -> Floats:
        """Add up the time columns, of which the last has `unit`. A row with no time gets NaN."""
        total = np.zeros(len(frame))
        for column in columns:
            values = self.values(frame[column])
            if values.dtype == object:
                text = np.array([isinstance(each, str) for each in values])
                total[text] += clock_times(values[text])
                values = np.where(text, 0, values).astype(float)
            total += values * (unit if column == columns[-1] else 1.0)
        return np.where(np.abs(total) < MAX_MAGNITUDE, total, np.nan)


def key_of(name: str) -> str:
    """Ignore a name's letter case, and spaces against underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


def decimal_marks(cell: str) -> list[str]:
    """List the decimal marks with which a cell is a number."""
    return [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(_plain(cell))]


def value_of(cell: str, decimal: str | None, words: bool = False) -> float | str:
    """Read a number as spreadsheets write it. A blank is NaN, and anything else stays text."""
    text, marks = _plain(cell), decimal_marks(cell)
    if text in _WORDS:
        return cell.strip() if words and text and text in _BLANK else _WORDS[text]
    mark = marks[0] if len(marks) == 1 else decimal
    if marks and mark:
        text = text.replace("," if mark == "." else ".", "").replace(",", ".")
    try:
        return float(text)
    except ValueError:
        return cell.strip()


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().translate(_TYPOGRAPHY).lower()


def clock_times(cells: Collection[str]) -> Floats:
    """Return the seconds in `10:15:02.5`, `2024-03-01` or both, and NaN for anything else."""
    text = pd.Series(list(cells), dtype=object).str.replace(",", ".")
    text = text.str.replace(r"^(\d+:[\d.]+)$", r"0:\1", regex=True)  # minutes and seconds
    text = text.str.replace(r"^(\d{4}/\d+/\d+)/", r"\1 ", regex=True).str.removesuffix(" UTC")
    dated = text.str.match(r"\d{4}[-/.]\d")
    dates = pd.to_datetime(text[dated], format="ISO8601", utc=True, errors="coerce")
    spans = pd.to_timedelta(text[~dated & text.str.contains(":")], errors="coerce")
    parts = (each.dt.total_seconds() for each in (dates - pd.Timestamp(0, tz="UTC"), spans))
    return np.asarray(pd.concat(parts).reindex(text.index), dtype=float)


def elements(name: str, width: int | None, names: Sequence[str] = ()) -> list[str]:
    """Name the columns that an array becomes; a `width` of None is a single number."""
    if width is None:
        return [name]
    if len(set(names)) == len(names) == width:
        return [f"{name}.{each}" for each in names]
    return [f"{name}[{index}]" for index in range(width)]
