"""Which column of a table is its clock, and in what unit."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.proposal.behaviour import rate_of
from ood_monitor.proposal.draft import Draft
from ood_monitor.proposal.names import TIME, mentions, words_of
from ood_monitor.recordings.tables.rows import Timing
from ood_monitor.recordings.tables.shapes import find_labels, second_part
from ood_monitor.recordings.tables.table import Table
from ood_monitor.robot.description import UNITS
from ood_monitor.robot.transitions import Floats

_SPELLINGS = {"sec": "s", "secs": "s", "seconds": "s", "millis": "ms", "micros": "us"}
_SPELLINGS |= {"msec": "ms", "milliseconds": "ms", "usec": "us", "microseconds": "us"}


def settle_time(draft: Draft, run: Sequence[Table], rate: float | None) -> Timing:
    """Find the times that the tables of a run share, and write down the keys for them."""
    table = run[0]
    if not len(table.head.rows):
        raise MonitorError(f"{table.path}: it has column names, but no rows under them.")
    if table.signals and (stated := table.rate or rate or table.signals.rate):
        return Timing((), 1.0, stated)
    shared = [name for name in table.head.cells if all(each.has(name) for each in run)]
    times = {name: table.seconds(table.head, [name], 1.0) for name in shared}
    times = {name: each[np.isfinite(each)] for name, each in times.items()}
    named = [name for name in shared if mentions(name, TIME) or _is_text(table, name)]
    # Prefer short names: `time` and `t_s` before `motor_time_constant`.
    named = sorted((n for n in named if len(times[n])), key=lambda n: len(words_of(n)) > 2)
    moving = [name for name in named if _advances(times[name]) or second_part(table, name)]
    unnamed = [] if rate or table.signals else [n for n in shared if _is_a_clock(times[n])]
    if not (found := moving or unnamed or ([] if rate else named)):
        if not rate and (unread := [name for name in shared if _is_text(table, name)]):
            raise MonitorError(
                f"{table.path}: the times in `{unread[0]}` cannot be read. Write them as numbers, "
                "as 10:15:02.5 or as 2024-03-01 10:15:02.5, or give the rows a second with --rate."
            )
        if not rate:
            raise MonitorError(
                f"{table.path}: no column holds times. Name it `time`, or give the rows a second "
                f"with --rate. {table.contents()}"
            )
        return Timing((), 1.0, rate)
    finest = max(len(np.unique(times[name])) for name in found)
    column = next(
        n for n in found if second_part(table, n) or len(np.unique(times[n])) > finest / 2
    )
    # `nanosec` may stand before the seconds that it completes.
    column = next((n for n in found if column in (second_part(table, n) or ())[:1]), column)
    if pair := second_part(table, column):
        columns, unit, reason = [column, pair[0]], pair[1], "Of the second column."
        draft.settings["time_column"] = columns, "When each row was measured: the two add up."
    else:
        columns, (unit, reason) = [column], _unit(table, column, times[column])
        guess = "" if column in named else " A guess: it is the column that rises evenly."
        draft.settings["time_column"] = column, f"When each row was measured.{guess}"
    if unit != "s":
        draft.settings["time_unit"] = unit, reason
    return Timing(columns, UNITS[unit], rate)


def _is_text(table: Table, name: str) -> bool:
    cells = table.head.cells[name].tolist()
    return sum(isinstance(cell, str) and ":" in cell for cell in cells) > len(cells) / 2


def _advances(times: Floats) -> bool:
    steps = np.diff(times)
    return bool(np.sum(steps > 0) > 3 * np.sum(steps < 0))


def _is_a_clock(times: Floats) -> bool:
    """Tell a clock from a total, whose steps vary, and from a row's number."""
    steps = np.diff(times)
    if len(steps) < 10 or (usual := np.median(steps)) <= 0 or usual == 1:
        return False
    return bool(np.mean(np.abs(steps - usual) < 0.3 * usual) > 0.9)


def _unit(table: Table, column: str, times: Floats) -> tuple[str, str]:
    if _is_text(table, column):
        return "s", ""
    words = [_SPELLINGS.get(word, word) for word in words_of(re.sub("[µμ]", "u", column))]
    if unit := next((word for word in words if word in UNITS), None):
        return unit, "From the column's name."
    step = 1 / (rate_of([np.unique(times)]) or 1)
    for unit, seconds in UNITS.items():
        if 1e9 < times[0] * seconds < 4e9 and step * seconds < 10:
            return unit, "Only this makes them dates."
    rounded = step == 1 and len(times) >= 5 * len(np.unique(times))
    if rounded and not find_labels(table, table.head, table.seconds(table.head, [column], 1.0)):
        return "s", ""  # whole seconds: as milliseconds, these rows would come at 5 kHz or more
    # Only one unit puts the rate between 2 Hz and 2 kHz.
    unit = list(UNITS)[int(np.clip(math.log(step / 0.0005, 1000), 0, 3))]
    return unit, f"A guess: rows are {step:.4g} apart. One of s, ms, us and ns."
