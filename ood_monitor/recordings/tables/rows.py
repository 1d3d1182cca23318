"""A table's rows with their times. `init`, `train` and `analyze` all read tables through this."""

import heapq
import pickle
import tempfile
from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter
from typing import IO, Any, NamedTuple

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.tables.shapes import labelled, labels_of
from ood_monitor.recordings.tables.table import Block, Table, key_of
from ood_monitor.robot.transitions import Floats

Row = tuple[float, dict[str, Any]]  # seconds, and cells by the description's names
_Event = tuple[float, int, str, dict[str, Any]]  # seconds, row number, label, filled cells


class Timing(NamedTuple):
    """Where rows get their times."""

    columns: Sequence[str]
    unit: float  # seconds in one unit of the last column
    rate: float | None  # rows a second, if neither columns nor the file give times


class Rows:
    """Rows with no time, such as units and totals, are skipped with a note."""

    def __init__(
        self,
        table: Table,
        timing: Timing,
        labels: Sequence[str] = (),
        report: Report = silent,
        *,
        check: bool = True,
    ) -> None:
        if table.counter and not timing.columns:
            timing = Timing([table.counter], 1 / table.rate, None)
        self.table, self._timing, self._report = table, timing, report
        self.clock = list(map(table.find, timing.columns))
        self._labels = list(map(table.find, labels))
        if check and self.clock and not table.signals:
            self._check_times()

    def times(self, block: Block, before: int = 0) -> Floats:
        """Give the seconds of a block that has so many rows `before` it."""
        if self.clock:
            return self.table.seconds(block, self.clock, self._timing.unit)
        rate = self.table.rate or self._timing.rate or 1.0
        return (before + np.arange(len(block.rows), dtype=float)) / rate

    def blocks(self, columns: Sequence[str]) -> Iterator[tuple[Floats, Block]]:
        """Yield the table's own `columns`, with their times."""
        table, count, untimed, first = self.table, 0, 0, 0
        stage = f"Reading {table.path}" if table.episode is None else "Reading episodes"
        for block in table.stream(list(dict.fromkeys([*self.clock, *self._labels, *columns]))):
            self._report(stage, block.done, 1)
            times = self.times(block, count)
            count += len(times)
            if (timed := np.isfinite(times)).all():
                yield times, block
                continue
            untimed += int((~timed).sum())
            first = first or int(block.rows[timed.argmin()])
            yield times[timed], block.take(timed)
        self._report(stage, 1, 1)
        if untimed:
            table.notes.append(
                f"{table.path.name}: skipped {counted(untimed, 'row')} with no time in "
                f"`{self.clock[0]}`, the first at {table.ROW} {first}."
            )

    def whole(self, names: Sequence[str], texts: Collection[str | None]) -> Iterator[Row]:
        """Yield every row, with NaN for a blank. Only `texts` may hold anything but numbers."""
        columns = {name: self.table.find(name) for name in names}
        for times, block in self.blocks(list(columns.values())):
            yield from zip(times.tolist(), self._cells(block, columns, texts), strict=True)

    def filled(self, names: Sequence[str], texts: Collection[str | None]) -> Iterator[Row]:
        """Yield the cells that are not blank. Rows of one time with different labels are one."""
        if not self._labels:
            yield from ((time, _filled(cells)) for time, cells in self.whole(names, texts))
            return
        now, seen, merged = 0.0, set[str](), dict[str, Any]()
        for time, _, label, cells in self._by_label(names, texts):
            if seen and (time != now or label in seen):
                yield now, merged
                seen, merged = set(), {}
            now = time
            seen.add(label)
            merged |= cells
        if seen:
            yield now, merged

    def _by_label(self, names: Sequence[str], texts: Collection[str | None]) -> Iterator[_Event]:
        """Merge the labels' rows, through a temporary file since a table may be sorted by label."""
        table, wanted = self.table, {key_of(name): name for name in names}
        shared = {name: table.find(name) for name in names if table.has(name)}
        others = [name for name in table.head.cells if name not in self._labels]
        used = [c for c in others if any(k.endswith(key_of(labelled("", c))) for k in wanted)]
        places: dict[str, list[int]] = {}
        unseen, turns = set(names) - set(shared), 0
        with tempfile.TemporaryFile() as spool:
            for times, block in self.blocks([*used, *shared.values()]):
                labels = labels_of(table, block, self._labels)
                turns += int(np.count_nonzero(labels[1:] != labels[:-1]))
                for label in dict.fromkeys(labels):
                    own = places.setdefault(label, [])
                    keys = {key_of(labelled(label, column)): column for column in used}
                    if columns := {wanted[k]: column for k, column in keys.items() if k in wanted}:
                        unseen -= columns.keys()
                        part = block.take(rows := labels == label)
                        cells = map(_filled, self._cells(part, shared | columns, texts))
                        own.append(spool.tell())
                        pickle.dump(
                            list(
                                zip(
                                    times[rows].tolist(),
                                    part.rows.tolist(),
                                    [label] * len(part.rows),
                                    cells,
                                    strict=True,
                                )
                            ),
                            spool,
                        )
            if unseen:
                raise MonitorError(
                    f"{table.path}: no row holds `{min(unseen)}`. A signal is named LABEL.COLUMN, "
                    f"and `{self._labels[0]}` has the labels {', '.join(list(places)[:60])}."
                )
            # Labels that take turns keep the file's order, in which time may start over.
            order = itemgetter(1 if turns > 4 * len(places) else 0)
            yield from heapq.merge(*(_unspool(spool, each) for each in places.values()), key=order)

    def _cells(
        self, block: Block, columns: dict[str, str], texts: Collection[str | None]
    ) -> Iterator[dict[str, Any]]:
        table = self.table
        lists = [
            (table.words(block.cells[c]) if name in texts else table.numbers(block, c)).tolist()
            for name, c in columns.items()
        ]
        return (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))

    def _check_times(self) -> None:
        times, column = self.times(self.table.head), self.clock[0]
        if len(times) and not np.isfinite(times).any():
            raise MonitorError(
                f"{self.table.path}: column `{column}` holds no times. "
                "Write them as numbers, as 10:15:02.5 or as 2024-03-01 10:15:02.5."
            )
        steps = np.diff(times[np.isfinite(times)])
        if np.sum(steps < 0) > max(2, len(steps) / (2 if self._labels else 4)):
            raise MonitorError(
                f"{self.table.path}: its rows are not in time order. "
                f"Sort them by `{column}`, oldest first."
            )


def _filled(cells: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in cells.items() if value == value}  # NaN is not itself


def _unspool(spool: IO[bytes], places: Sequence[int]) -> Iterator[_Event]:
    for place in places:
        spool.seek(place)
        yield from pickle.load(spool)  # safe: we wrote this unnamed temporary file
