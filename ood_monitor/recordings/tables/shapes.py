"""Tables that are not simply a column for each signal, as their own rows show."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ood_monitor.recordings.tables.table import Table
from ood_monitor.robot.description import UNITS
from ood_monitor.robot.sizes import MAX_SIGNALS
from ood_monitor.robot.transitions import Flags, Floats

_DAY = 86_400
_NUMBERED = re.compile(r"(.*?)[._\[ /]*(\d+)\]?")


class ByJoint(Table):
    """Adds `elbow.position` to a table with `name0`, `position0`, `name1` and so on."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.path, table.episode)
        self._table, self.ROW = table, table.ROW
        self.notes, self.rate, self.decimal = table.notes, table.rate, table.decimal
        stems: dict[str, dict[str, str]] = {}
        for match in filter(None, map(_NUMBERED.fullmatch, table.columns)):
            stems.setdefault(match[1], {})[match[2]] = match[0]
        # For each new column: its joint, and the (name, value) columns that may hold it.
        self.joints: dict[str, tuple[str, list[tuple[str, str]]]] = {}
        for stem, names in stems.items():
            if named := re.fullmatch(r"(.*?)(joint_?)?names?", stem, re.IGNORECASE):
                cells = np.transpose([self.values(table.head[name]) for name in names.values()])
                joints = [cell for cell in pd.unique(cells.ravel()) if isinstance(cell, str)]
                for field, own in stems.items() if len(joints) <= MAX_SIGNALS else ():
                    if field != stem and field.startswith(named[1]) and own.keys() == names.keys():
                        pairs = [(names[number], own[number]) for number in names]
                        end = field.removeprefix(named[1])
                        self.joints |= {f"{named[1]}{j}.{end}": (j, pairs) for j in joints}
        self.columns = [*table.columns, *self.joints]

    def frames(self, columns: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
        """Yield the rows, with each joint's values taken from wherever the row names it."""
        own = {name: self.joints[name] for name in columns if name in self.joints}
        needed = {column for _, pairs in own.values() for pair in pairs for column in pair}
        for frame in self._table.frames(list({*columns, *needed} - own.keys()), rows):
            values = {column: self.values(frame[column]).astype(object) for column in needed}
            found = {
                name: np.select(
                    [values[n] == j for n, _ in two], [values[v] for _, v in two], np.nan
                )
                for name, (j, two) in own.items()
            }
            added = pd.DataFrame(found, frame.index).infer_objects()
            yield pd.concat([frame, added], axis=1)[list(columns)]


def with_joints(table: Table) -> Table:
    """Add columns by joint, if the table names its joints in cells."""
    return table if table.signals or not (named := ByJoint(table)).joints else named


def labels_of(table: Table, frame: pd.DataFrame, columns: Sequence[str]) -> NDArray[Any]:
    """Give each row's label: its cells in `columns`, joined by dots."""
    parts = [table.values(frame[table.find(column)]).tolist() for column in columns]
    rows = zip(*parts, strict=True) if parts else [()] * len(frame)
    words = ((x if isinstance(x, str) else f"{x:.15g}" for x in row if x == x) for row in rows)
    return np.array(list(map(".".join, words)), dtype=object)


def labelled(label: str, column: str) -> str:
    """Name the signal that a column holds in the rows with this label."""
    return label if column.casefold() == "value" else f"{label}.{column}"


def find_labels(
    table: Table,
    frame: pd.DataFrame,
    times: Floats,
    among: Collection[str],
    named: Callable[[str], bool],
) -> list[str]:
    """Find the columns that say which signal or sensor a row belongs to; `named` ones need less."""
    values = {name: table.values(frame[name]) for name in among}
    numbers = [x for name in frame if (x := table.values(frame[name])).dtype != object]
    found, before = [], np.zeros(len(times), int)
    for name, own in values.items() if len(times) > 20 else ():
        codes, text = pd.factorize(own)[0], own.dtype == object
        after = pd.factorize(before * len(times) + codes)[0]
        few = before.max() < after.max() < min(len(times) / 3, MAX_SIGNALS if text else 64)
        if (
            few
            and codes.min() >= 0
            and _untangles(before, after, times, numbers, named(name), text)
        ):
            found.append(name)
            before = after
    return found


def _untangles(
    before: Any, after: Any, times: Floats, numbers: Sequence[Floats], named: bool, text: bool
) -> bool:
    """Say whether one more label column separates series that are interleaved in time.

    A sensor's name does. A column of the robot's activity does not: each value is absent for long.
    """
    (old, old_next), (new, new_next) = _neighbours(before), _neighbours(after)
    turns = after[old] != after[old_next]
    if named and (times[old_next] < times[old])[turns].all():
        return True  # sorted by label
    if turns.sum() < 3 * (after.max() + 1):
        return False
    steps = times[new_next] - times[new]
    gaps = [steps[(after[new] == label) & (steps >= 0)] for label in np.unique(after[new])]

    def regular(factor: float) -> bool:
        kept = [x[x <= factor * np.median(x)].sum() >= 0.8 * x.sum() for x in gaps if len(x)]
        return sum(kept) > 0.7 * len(kept)

    simultaneous = np.mean((times[old_next] == times[old])[turns]) > 0.3 > np.mean(steps == 0)
    smoother = any(
        np.nansum(np.abs(x[new_next] - x[new])) < 0.5 * np.nansum(np.abs(x[old_next] - x[old]))
        for x in numbers
        if len(np.unique(x)) > 2 * after.max() + 2
    )
    # A column of numbers may be a signal, so it needs a label's name or two signs of one.
    signs = sum(map(bool, (simultaneous, smoother, named and regular(1.4))))
    return regular(2.5) and signs >= (1 if text or named else 2)


def _neighbours(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Pair each row with the next that has the same label."""
    order = np.argsort(labels, kind="stable")
    same = labels[order[:-1]] == labels[order[1:]]
    return order[:-1][same], order[1:][same]


def is_sparse(filled: Flags) -> bool:
    """Tell a column that is filled only in its own topic's rows from one with stretches of NaN."""
    edges = np.flatnonzero(np.diff(filled, prepend=False, append=False))
    brief = len(edges) >= 20 and np.median(edges[1::2] - edges[::2]) <= 2
    return bool(brief and filled.mean() < 0.7)


def second_part(table: Table, column: str) -> tuple[str, str] | None:
    """Find the column, and its unit, that completes a time of whole seconds or days."""
    head = table.head
    whole = table.seconds(head, [column], 1.0)
    head, whole = head[np.isfinite(whole)], whole[np.isfinite(whole)]
    if len(whole) < 3 or (whole % 1).any() or np.diff(whole).all():
        return None
    dates = whole[0] > _DAY and not (whole % _DAY).any()
    for other in (name for name in head if name != column):
        part = table.seconds(head, [other], 1.0)
        text, top = head[other].dtype.kind not in "fiub", part.max()
        # It starts over whenever the first moves on, and the sum then runs on.
        wraps = np.diff(part)[np.diff(whole) > 0] < 0
        for unit, seconds in UNITS.items():
            fits = top <= _DAY if text else 0.4 < top * seconds < 1 and wraps.any()
            if fits and (dates or not text) and wraps.sum() >= 0.8 * len(wraps):
                steps = np.diff(whole + part * seconds)
                if np.mean(steps >= 0) > 0.95 and np.mean(steps > 0) > np.mean(np.diff(whole) > 0):
                    return other, unit
    return None
