"""Recognise tables that are not simply a column for each signal, and name their signals."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ood_monitor.recordings.tables.table import Block, Cells, Table, is_blank
from ood_monitor.robot.description import UNITS
from ood_monitor.robot.sizes import MAX_SIGNALS
from ood_monitor.robot.transitions import Flags, Floats

_DAY = 86_400
_NUMBERED = re.compile(r"(.*?)[._\[ /]*(\d+)\]?")
_EPISODE = re.compile(
    r"(episode|run|trial|demo|traj|trajectory|session|flight)[ _]?(id|index|idx|name|number)?",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"(nano|micro|milli|[mun])sec|(?<![a-z])[mun]s$", re.IGNORECASE)
_LABELS = re.compile(
    r"(^|[^a-z])(id|i|instance|topic|name|signal|variable|series|field|channel|sensor|source|"
    r"device|joint|motor|wheel|leg|axis|imu|robot)s?$"
)


class ByJoint(Table):
    """Adds `elbow.position` to a table with `name0`, `position0`, `name1` and so on."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.path, table.episode)
        self._table, self.ROW = table, table.ROW
        self.notes, self.rate, self.decimal = table.notes, table.rate, table.decimal
        stems: dict[str, dict[str, str]] = {}
        for match in filter(None, map(_NUMBERED.fullmatch, table.head.cells)):
            stems.setdefault(match[1], {})[match[2]] = match[0]
        # For each new column: its joint, and the (name, value) columns that may hold it.
        self.joints: dict[str, tuple[str, list[tuple[str, str]]]] = {}
        for stem, names in stems.items():
            if named := re.fullmatch(r"(.*?)(joint_?)?names?", stem, re.IGNORECASE):
                self._add(named[1], names, {s: own for s, own in stems.items() if s != stem})
        self.columns = [*table.columns, *self.joints]

    def _add(self, start: str, names: dict[str, str], stems: dict[str, dict[str, str]]) -> None:
        cells = np.transpose([self.values(self._table.head.cells[n]) for n in names.values()])
        joints = dict.fromkeys(cell for cell in cells.ravel().tolist() if isinstance(cell, str))
        for stem, own in stems.items():
            if stem.startswith(start) and own.keys() == names.keys() and len(joints) <= MAX_SIGNALS:
                pairs = [(names[number], own[number]) for number in names]
                field = stem.removeprefix(start)
                self.joints |= {f"{start}{joint}.{field}": (joint, pairs) for joint in joints}

    def blocks(self, columns: Sequence[str], rows: int) -> Iterator[Block]:
        """Yield the rows, with each joint's values taken from wherever the row names it."""
        own = {name: self.joints[name] for name in columns if name in self.joints}
        needed = [column for _, pairs in own.values() for pair in pairs for column in pair]
        plain = [name for name in columns if name not in own]
        for block in self._table.blocks(list(dict.fromkeys([*plain, *needed])), rows):
            values = {column: self.values(block.cells[column]) for column in set(needed)}
            for name, (joint, pairs) in own.items():
                places = [values[label].astype(object) == joint for label, _ in pairs]
                block.cells[name] = np.select(places, [values[v] for _, v in pairs], np.nan)
            yield block


def with_joints(table: Table) -> Table:
    """Add columns by joint, if the table names its joints in cells."""
    if table.signals or not any(re.search(r"(?i)names?\W*_?\d+\]?$", c) for c in table.columns):
        return table
    return named if (named := ByJoint(table)).joints else table


def labels_of(table: Table, block: Block, columns: Sequence[str]) -> Cells:
    """Give each row's label: its cells in `columns`, joined by dots."""
    parts = [table.values(block.cells[column]).tolist() for column in columns]
    words = (
        (x if isinstance(x, str) else f"{x:.15g}" for x in row if not is_blank(x))
        for row in zip(*parts, strict=True)
    )
    return np.array(list(map(".".join, words)), dtype=object)


def labelled(label: str, column: str) -> str:
    """Name the signal that a column holds in the rows with this label."""
    return label if column.casefold() == "value" else f"{label}.{column}"


def find_labels(table: Table, block: Block, times: Floats) -> list[str]:
    """Find the columns that say which signal or sensor each row belongs to."""
    block, times = block.take(timed := np.isfinite(times)), times[timed]
    values = {name: table.values(cells) for name, cells in block.cells.items()}
    numbers = [each for each in values.values() if each.dtype != object]
    found: list[str] = []
    before = np.zeros(len(times), int)
    for name, own in values.items() if len(times) > 20 else ():
        few = own.dtype == object or len(np.unique(own[:200])) <= 64
        if few and not (blanks(own).any() or is_episode(name)):
            codes = np.unique(own.astype(str) if own.dtype == object else own, return_inverse=True)
            after = np.unique(before * len(times) + codes[1], return_inverse=True)[1]
            fits = before.max() < after.max() < min(len(times) / 3, MAX_SIGNALS)
            if fits and _untangles(before, after, times, numbers, name, own.dtype == object):
                found.append(name)
                before = after
    return found


def is_episode(name: str) -> bool:
    """Tell a column that numbers runs, whose times may overlap as sensors' do."""
    return bool(_EPISODE.fullmatch(name))


def _untangles(
    before: Cells, after: Cells, times: Floats, numbers: Sequence[Floats], name: str, text: bool
) -> bool:
    """Say whether one more label column separates series that are interleaved in time.

    A sensor's name does. A column of the robot's activity does not: each value is absent for long.
    """
    (old, old_next), (new, new_next) = _neighbours(before), _neighbours(after)
    turns = after[old] != after[old_next]
    named = _LABELS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    if named and name.lower() != "id" and (times[old_next] < times[old])[turns].all():
        return True  # sorted by label
    if turns.sum() < 3 * (after.max() + 1):
        return False
    steps = times[new_next] - times[new]
    gaps = [steps[(after[new] == label) & (steps >= 0)] for label in np.unique(after[new])]

    def mostly_within(factor: float) -> bool:
        kept = [x[x <= factor * np.median(x)].sum() >= 0.8 * x.sum() for x in gaps if len(x)]
        return sum(kept) > 0.7 * len(kept)

    simultaneous = np.mean((times[old_next] == times[old])[turns]) > 0.3 > np.mean(steps == 0)
    smoother = any(
        np.nansum(np.abs(x[new_next] - x[new])) < 0.5 * np.nansum(np.abs(x[old_next] - x[old]))
        for x in numbers
        if len(np.unique(x)) > 2 * after.max() + 2
    )
    # A column of numbers may be a signal, so it needs a label's name or two signs of one.
    signs = sum(map(bool, (simultaneous, smoother, named and mostly_within(1.4))))
    return mostly_within(2.5) and signs >= (1 if text or named else 2)


def _neighbours(labels: Cells) -> tuple[Cells, Cells]:
    """Pair each row with the next that has the same label."""
    order = np.argsort(labels, kind="stable")
    same = labels[order[:-1]] == labels[order[1:]]
    return order[:-1][same], order[1:][same]


def blanks(values: Cells) -> Flags:
    """Mark the blank ones among `Table.values`."""
    return np.asarray(values != values)  # only NaN differs from itself


def is_sparse(filled: Flags) -> bool:
    """Tell a column that is filled only in its own topic's rows from one with spells of NaN."""
    edges = np.flatnonzero(np.diff(filled, prepend=False, append=False))
    return len(edges) >= 20 and float(np.median(edges[1::2] - edges[::2])) <= 2


def second_part(table: Table, column: str) -> tuple[str, str] | None:
    """Find a column, and its unit, that completes a time of whole seconds or days.

    It is the next one, or else is named like `nanosec`.
    """
    names = list(table.head.cells)
    fractions = [name for name in names if name != column and _FRACTION.search(name)]
    for other in dict.fromkeys([*names[names.index(column) + 1 :][:1], *fractions]):
        whole, part = (table.seconds(table.head, [name], 1.0) for name in (column, other))
        whole, part = (each[np.isfinite(whole + part)] for each in (whole, part))
        dates = table.head.cells[column].dtype == object and not (whole % _DAY).any()
        if len(whole) < 3 or (whole % 1).any() or part.min() < 0:
            continue
        for unit, seconds in UNITS.items():
            steps, top = np.diff(whole + part * seconds), part.max() * seconds
            fits = unit == "s" and top <= _DAY if dates else unit != "s" and 0.002 < top < 1
            named = re.search("sec|[mun]s$", other.lower())
            # It completes them if the sum runs on evenly where the first column jumps.
            even = (steps >= 0).mean() > 0.95 and np.mean(steps > 0) > 1.5 * np.mean(
                np.diff(whole) > 0
            )
            if fits and even and (dates or named or (top > 0.5 and np.diff(whole).max() == 1)):
                return other, unit
    return None
