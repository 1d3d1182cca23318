"""Which tables are the parts of one run, and which column is their clock."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.proposal import names as words
from ood_monitor.proposal.behaviour import rate_of
from ood_monitor.proposal.draft import Draft
from ood_monitor.proposal.names import common_start, mentions, words_of
from ood_monitor.recordings.tables.shapes import find_labels, second_part
from ood_monitor.recordings.tables.table import Table, key_of
from ood_monitor.robot.description import UNITS
from ood_monitor.robot.transitions import Floats

Timing = tuple[Sequence[str], float, float | None]  # the arguments of `Table.timed`


def holds_commands(file: str) -> bool:
    """Tell a file that is named like a command's topic, as `cmd_vel.csv` is."""
    return mentions(file, words.COMMAND - {"goal", "target", "teleop", "master"})


def runs_of(tables: Sequence[Table]) -> tuple[list[tuple[str, list[Table]]], list[list[Table]]]:
    """Group tables that log the same signals, each with its `file` pattern; and list whole runs."""
    found: list[tuple[set[str], list[Table]]] = []
    for table in tables:
        names = set(map(key_of, filter(None, table.columns)))
        for keys, family in found:
            same_role = holds_commands(table.path.name) == holds_commands(family[0].path.name)
            if len(names & keys) > max(len(names), len(keys)) / 2 and same_role:
                family.append(table)
                break
        else:
            found.append((names, [table]))
    families, lead = [family for _, family in found], tables[0].path
    if len(families) == 1:
        return [("", families[0])], [[table] for table in tables]
    paths = [
        max(
            (t.path for t in each),
            key=lambda p: (p.parent == lead.parent, len("".join(_shared(lead, p)))),
        )
        for each in families
    ]
    if len({path.parent for path in paths}) > 1:
        raise MonitorError(
            f"{', '.join(map(str, paths))}: these have different columns and are in different "
            "folders. Give the files of one run."
        )
    start, end = _shared(*paths)
    # On a tie, the part with a number names the run. A flight log's `_0` does not count.
    options = [(0.0, [f"*/{path.name}" for path in paths])]
    if start:
        numbered = bool(re.search(r"[1-9]|\d\d", start))
        options.append((1 + numbered, [path.name.replace(start, "*", 1) for path in paths]))
    if end:
        score = 1 + bool(re.search(r"[1-9]|\d\d", end)) + 0.5 * (end != "0")
        options.append((score, ["*".join(path.name.rsplit(end, 1)) for path in paths]))
    _, patterns = max(options, key=lambda option: (len(_runs(families, option[1])), option[0]))
    return list(zip(patterns, families, strict=True)), _runs(families, patterns)


def _shared(*paths: Path) -> list[str]:
    """Return the words that the files' names start and end with, such as `03` of `imu_03.csv`."""
    stems = (Path(path.name.removesuffix(".gz")).stem for path in paths)
    parts = [re.findall(r"\d+|[^\W\d_]+|.", stem) for stem in stems]
    start, end = common_start(parts), common_start([each[::-1] for each in parts])[::-1]
    return ["".join(part).strip("_-. ") for part in (start, end)]


def _runs(families: Sequence[Sequence[Table]], patterns: Sequence[str]) -> list[list[Table]]:
    runs: dict[tuple[Path, str], list[Table]] = {}
    for family, pattern in zip(families, patterns, strict=True):
        before, _, after = map(re.escape, pattern.removeprefix("*/").partition("*"))
        for table in family:
            if match := re.fullmatch(f"{before}(.*){after}", table.path.name):
                runs.setdefault((table.path.parent, match[1]), []).append(table)
    return [run for run in runs.values() if len(run) == len(families)]


def settle_time(draft: Draft, run: Sequence[Table], rate: float | None) -> Timing:
    """Find the times that the tables of a run share, and write down the keys for them."""
    table = run[0]
    if not len(table.head):
        raise MonitorError(f"{table.path}: it has column names, but no rows under them.")
    if table.signals and (stated := table.rate or rate or table.signals.rate):
        draft.settings["rate"] = (
            stated if stated % 1 else int(stated),
            "Transitions a second: the data set's own.",
        )
        if not (table.rate or rate):
            draft.notes.append(
                f"It states no rate, and is taken to run at {stated:g} Hz. See --rate."
            )
        return (), 1.0, stated
    shared = [name for name in table.head if all(each.has(name) for each in run)]
    times = {name: table.seconds(table.head, [name], 1.0) for name in shared}
    times = {name: each[np.isfinite(each)] for name, each in times.items()}
    texts = [n for n in shared if np.mean([":" in str(c) for c in table.head[n].iloc[:50]]) > 0.5]
    # Prefer short names: `time` and `t_s` before `motor_time_constant`.
    named = [n for n in shared if len(times[n]) and (mentions(n, words.TIME) or n in texts)]
    named.sort(key=lambda name: len(words_of(name)) > 2)
    pairs = {name: pair for name in named if (pair := second_part(table, name))}
    steps = {name: np.diff(times[name]) for name in shared}
    moving = [n for n in named if np.sum(steps[n] > 0) > 3 * np.sum(steps[n] < 0) or n in pairs]
    moving = [name for name in moving if name in pairs or not _is_rounded(table, times[name])]
    unnamed = [] if rate or table.signals else [name for name in shared if _ticks(steps[name])]
    if not (found := moving or unnamed):
        if rate:
            return (), 1.0, rate
        unread = [name for name in texts if not len(times[name])]
        problem = f"the times in `{(unread or named or [''])[0]}` " + (
            "cannot be read. Write them as 12.5, as 10:15:02.5 or as 2024-03-01 10:15:02.5"
            if unread
            else "do not advance in each row. Put the oldest first, and keep every digit"
        )
        problem = problem if unread or named else "no column holds times. Name it `time`"
        raise MonitorError(
            f"{table.path}: {problem}, or give the rows a second with --rate. {table.contents()}"
        )
    finest = max(len(np.unique(times[name])) for name in found)
    column = next(n for n in found if n in pairs or len(np.unique(times[n])) > finest / 2)
    column = next((n for n in pairs if pairs[n][0] == column), column)  # `nanosec` may stand first
    if column in pairs:
        columns, unit, reason = (
            [column, pairs[column][0]],
            pairs[column][1],
            "Of the second column.",
        )
        draft.settings["time_column"] = columns, "When each row was measured: the two add up."
    else:
        columns = [column]
        unit, reason = ("s", "") if column in texts else _unit(column, times[column])
        guess = "" if column in named else " A guess: it is the column that rises evenly."
        draft.settings["time_column"] = column, f"When each row was measured.{guess}"
    if unit != "s":
        draft.settings["time_unit"] = unit, reason
    return columns, UNITS[unit], rate


def _is_rounded(table: Table, times: Floats) -> bool:
    """Tell a time that many rows share, and not because they are of different sensors."""
    head = table.head
    shared = len(head) == len(times) >= 5 * len(np.unique(times)) and not (times % 1).any()
    coarse = shared and np.diff(np.unique(times)).min(initial=2) == 1
    return bool(coarse and not find_labels(table, head, times, list(head), words.is_label))


def _ticks(steps: Floats) -> bool:
    """Tell a clock from a total, whose steps vary, and from a row's number."""
    if len(steps) < 10 or (usual := np.median(steps)) <= 0 or usual == 1:
        return False
    return bool(np.mean(np.abs(steps - usual) < 0.3 * usual) > 0.9)


def _unit(column: str, times: Floats) -> tuple[str, str]:
    spelt = [words.UNIT_WORDS.get(word, word) for word in words_of(re.sub("[µμ]", "u", column))]
    if unit := next((word for word in spelt if word in UNITS), None):
        return unit, "From the column's name."
    step = 1 / (rate_of([np.unique(times)]) or 1)
    for unit, seconds in UNITS.items():
        if 1e9 < times[0] * seconds < 4e9 and step * seconds < 10:
            return unit, "Only this makes them dates."
    # Only one unit puts the rate between 2 Hz and 2 kHz.
    unit = list(UNITS)[int(np.clip(math.log(step / 0.0005, 1000), 0, 3))]
    return unit, f"A guess: rows are {step:.4g} apart. One of s, ms, us and ns."
