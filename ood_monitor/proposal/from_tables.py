"""Propose a description from CSV files: columns are told apart by their names."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.proposal.draft import Draft, Entry, Role, listing
from ood_monitor.proposal.evidence import (
    COMMAND,
    DRIVES,
    MEASURED,
    RATE,
    common_start,
    judge,
    mentions,
    rate_of,
    words_of,
)
from ood_monitor.recordings.tables.cells import is_text
from ood_monitor.recordings.tables.csv import Csv as Table
from ood_monitor.recordings.tables.rows import Rows, Timing
from ood_monitor.robot.transitions import Floats

_MOST_CELLS = 5_000_000
_TIME = ("time", "timestamp", "t", "stamp", "datetime", "sec", "secs", "seconds", "elapsed", "ts")
_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SPELLINGS = {"sec": "s", "secs": "s", "seconds": "s", "millis": "ms", "micros": "us"}
_EFFORTS = ("effort", "torque", "tau", "cur", "current")
_SENSED = (
    MEASURED | RATE | {*_EFFORTS, "pos", "position", "angle", "q", "rpm", "temp", "temperature"}
)


def draft_from_tables(paths: Sequence[Path], rate: float | None) -> tuple[Draft, Path]:
    """Return the draft, and a file of the run that it was drawn from."""
    families = _families([Table(path) for path in paths])
    run = [_partner(families[0][0], family) for family in families]
    patterns = _patterns([table.path for table in run])
    time_column = _time_column(run, rate)
    draft, samples = Draft(), []
    for table, family in zip(run, families, strict=True):
        columns = _usable_columns(draft, table, family, time_column)
        rows = list(
            (
                (t, list(c.values()))
                for t, c in islice(
                    Rows(table, Timing([time_column] if time_column else [], 1.0, None)).whole(
                        columns, ()
                    ),
                    _MOST_CELLS // len(table.columns),
                )
            )
        )
        if len(rows) < 3:
            raise MonitorError(f"{table.path}: it has only {len(rows)} rows of numbers.")
        times, values = map(np.array, zip(*rows, strict=True))
        samples.append((times, dict(zip(columns, values.T, strict=True))))

    unit = 1 / (rate or 1)
    if time_column:
        unit = _UNITS[_settle_time(draft, run[0], time_column, samples[0][0])]
    commands = _commands(draft, [name for _, signals in samples for name in signals])
    for table, pattern, (times, signals) in zip(run, patterns, samples, strict=True):
        if not (table_rate := rate_of(times * unit)):
            raise MonitorError(f"{table.path}: the times in `{time_column}` never advance.")
        _add_sources(draft, table, pattern, table_rate, signals, commands)
    draft.entries.sort(key=lambda entry: -entry.rate)
    if not draft.chosen("state"):
        reasons = " ".join(draft.remarks)
        raise MonitorError(f"{paths[0]}: no column looks like a state of the robot. {reasons}")
    if len(run) == 1 and (episodes := [c for c in run[0].columns if c.lower() == "episode"]):
        draft.settings["episode"] = episodes[0], "No transition spans a change in this column."
    return draft, run[0].path


def _families(tables: Sequence[Table]) -> list[list[Table]]:
    """Group tables that log the same signals. A run has one of each group."""
    families: list[list[Table]] = []
    for table in tables:
        names = _keys(table)
        alike = (each for each in families if len(names & _keys(each[0])) > len(names) / 2)
        if family := next(alike, None):
            family.append(table)
        else:
            families.append([table])
    return families


def _keys(table: Table) -> set[str]:
    return {name.casefold() for name in table.columns if name}


def _partner(lead: Table, family: Sequence[Table]) -> Table:
    def likeness(table: Table) -> tuple[bool, int]:
        return table.path.parent == lead.path.parent, len(_run_name([lead.path, table.path]))

    return max(family, key=likeness)


def _run_name(paths: Sequence[Path]) -> str:
    """Return the words that the files' names start or end with, such as `03` of `imu_03.csv`."""
    words = [re.findall(r"\d+|[^\W\d_]+|.", path.stem) for path in paths]
    start, end = common_start(words), common_start([each[::-1] for each in words])[::-1]
    shared = ["".join(part).strip("_-. ") for part in (end, start)]
    return max(shared, key=lambda text: (any(map(str.isdigit, text)), bool(text)))


def _patterns(paths: Sequence[Path]) -> list[str | None]:
    if len(paths) == 1:
        return [None]
    name = _run_name(paths)
    if len({path.parent for path in paths}) > 1:
        raise MonitorError(
            f"{listing(list(map(str, paths)))}: these have different columns and are in different "
            "folders. Give the files of one run."
        )
    if not name:
        return [f"*/{path.name}" for path in paths]
    if all(path.stem.endswith(name) for path in paths):
        return [f"{path.stem.removesuffix(name)}*{path.suffix}" for path in paths]
    return [path.name.replace(name, "*", 1) for path in paths]


def _time_column(run: Sequence[Table], rate: float | None) -> str | None:
    table = run[0]
    shared = [name for name in table.head.cells if all(name.casefold() in _keys(t) for t in run)]
    clocks = [name for name in shared if _is_clock(table, name)]
    named = [name for name in shared if mentions(name, _TIME) and _numeric(table, name)]
    # `time` and `t_s` before `motor_time_constant`.
    found = sorted([*named, *clocks], key=lambda name: len(words_of(name)) > 2)
    if not (found or rate):
        raise MonitorError(
            f"{table.path}: no column is named like a time, such as `time` or `t`. Rename it, or "
            f"give the rows a second with --rate. Its columns: {listing(table.columns, 50)}."
        )
    return found[0] if found else None


def _numeric(table: Table, name: str) -> bool:
    cells = [cell for cell in table.head.cells[name] if cell == cell]
    return sum(is_text(str(cell)) for cell in cells) <= len(cells) / 2


def _is_clock(table: Table, name: str) -> bool:
    return any(":" in str(cell) for cell in table.head.cells[name][:5])


def _usable_columns(
    draft: Draft, table: Table, family: Sequence[Table], time_column: str | None
) -> list[str]:
    time = time_column and table.find(time_column)
    names = [name for name in dict.fromkeys(table.columns) if name and name != time]
    others = list(map(_keys, family))
    reasons: dict[str, Callable[[str], bool]] = {
        "two columns have the name": lambda name: table.columns.count(name) > 1,
        "not in every file": lambda name: any(name.casefold() not in keys for keys in others),
        "text": lambda name: not _numeric(table, name) or _is_clock(table, name),
    }
    for reason, applies in reasons.items():
        if unusable := list(filter(applies, names)):
            draft.remarks.append(f"Left out of {table.path.name}: {listing(unusable)} ({reason}).")
            names = [name for name in names if name not in unusable]
    return names


def _settle_time(draft: Draft, table: Table, column: str, times: Floats) -> str:
    draft.settings["time_column"] = column, "When each row was measured."
    words = [_SPELLINGS.get(word, word) for word in words_of(re.sub("[µμ]", "u", column))]
    if _is_clock(table, column):
        return "s"
    unit, reason = next((word for word in words if word in _UNITS), None), "From the column's name."
    if unit is None:
        # Only one unit puts the rate between 2 Hz and 2 kHz.
        step = 1 / (rate_of(times) or 1)
        unit = list(_UNITS)[int(np.clip(math.log(step / 0.0005, 1000), 0, 3))]
        reason = f"A guess: rows are {step:.4g} apart. One of s, ms, us and ns."
    if unit != "s":
        draft.settings["time_unit"] = unit, reason
    return unit


def _commands(draft: Draft, names: Sequence[str]) -> list[str]:
    named = [name for name in names if mentions(name, COMMAND)]
    drives = [name for name in names if mentions(name, DRIVES) and not mentions(name, _SENSED)]
    efforts = [name for name in names if mentions(name, _EFFORTS)]
    if not (named or drives):
        draft.remarks.append(
            "No column is named like a command. "
            + ("Effort or current stands in for one. " * bool(efforts))
            + "If a state is really a command, move it to `action`."
        )
    return [*named, *drives] or efforts


def _add_sources(
    draft: Draft,
    table: Table,
    pattern: str | None,
    rate: float,
    signals: dict[str, Floats],
    commands: Sequence[str],
) -> None:
    roles: tuple[Role, ...] = ("state", "action")
    for role in roles:
        command = role == "action"
        own = {name: values for name, values in signals.items() if (name in commands) == command}
        findings = judge(own, command=command, known=False)
        draft.note_left_out(table.path.name, findings)
        if findings.kept:
            keys = ({"file": pattern} if pattern else {}) | {"columns": findings.kept}
            draft.entries.append(entry := Entry.of(role, keys, rate, findings))
            entry.comments.insert(0, f"{rate:.4g} Hz. Chosen by the columns' names: check them.")
            if findings.nullable:
                entry.comments.append("If blanks mean a slower source, give that its own CSV.")
