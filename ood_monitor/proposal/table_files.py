"""Which tables are runs of one robot, and which are parts of one run."""

import re
from collections.abc import Sequence
from pathlib import Path

from ood_monitor.errors import MonitorError
from ood_monitor.proposal.names import COMMAND, common_start, mentions
from ood_monitor.recordings.tables.table import Table, key_of


def families(tables: Sequence[Table]) -> list[list[Table]]:
    """Group tables that log the same signals. A run has one of each group."""
    found: list[tuple[set[str], list[Table]]] = []
    for table in tables:
        names = set(map(key_of, filter(None, table.columns)))
        for keys, family in found:
            same_role = holds_commands(table.path) == holds_commands(family[0].path)
            if len(names & keys) > max(len(names), len(keys)) / 2 and same_role:
                family.append(table)
                break
        else:
            found.append((names, [table]))
    return [family for _, family in found]


def holds_commands(path: Path) -> bool:
    """Tell a file that is named like a command's topic, as `cmd_vel.csv` is."""
    return mentions(path.name, COMMAND - {"u", "ref", "reference", "goal", "target", "act"})


def pair_up(groups: Sequence[Sequence[Table]]) -> tuple[list[str | None], list[list[Table]]]:
    """Return a `file` pattern for each family, and the runs that have a table of each."""
    if len(groups) == 1:
        return [None], [[table] for table in groups[0]]
    lead = groups[0][0].path

    def likeness(path: Path) -> tuple[bool, int]:
        return path.parent == lead.parent, sum(map(len, _shared([lead, path])))

    paths = [max((table.path for table in family), key=likeness) for family in groups]
    if len({path.parent for path in paths}) > 1:
        raise MonitorError(
            f"{', '.join(map(str, paths))}: these have different columns and are in different "
            "folders. Give the files of one run."
        )
    start, end = _shared(paths)
    options = [[f"*/{path.name}" for path in paths]]
    if start:
        options.append([path.name.replace(start, "*", 1) for path in paths])
    if end:
        options.append(["*".join(path.name.rsplit(end, 1)) for path in paths])
    # On a tie, the part with a number names the run. A flight log's `_0` does not count.
    numbered = [0.0, *(1 + bool(re.search(r"[1-9]|\d\d", part)) for part in (start, end) if part)]
    numbered[-1] += 0.5 * (end not in ("", "0"))
    runs = [_runs(groups, patterns) for patterns in options]
    best = max(range(len(options)), key=lambda i: (len(runs[i]), numbered[i]))
    return list(options[best]), runs[best]


def _shared(paths: Sequence[Path]) -> list[str]:
    """Return the words that the files' names start and end with, such as `03` of `imu_03.csv`."""
    stems = (Path(path.name.removesuffix(".gz")).stem for path in paths)
    words = [re.findall(r"\d+|[^\W\d_]+|.", stem) for stem in stems]
    start, end = common_start(words), common_start([each[::-1] for each in words])[::-1]
    return ["".join(part).strip("_-. ") for part in (start, end)]


def _runs(groups: Sequence[Sequence[Table]], patterns: Sequence[str]) -> list[list[Table]]:
    runs: dict[tuple[Path, str], list[Table]] = {}
    for family, pattern in zip(groups, patterns, strict=True):
        before, _, after = map(re.escape, pattern.removeprefix("*/").partition("*"))
        for table in family:
            if match := re.fullmatch(f"{before}(.*){after}", table.path.name):
                runs.setdefault((table.path.parent, match[1]), []).append(table)
    return [run for run in runs.values() if len(run) == len(groups)]
