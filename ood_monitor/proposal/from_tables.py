"""Propose a description from tables: commands are told by the format, or else by their names."""

import re
from collections.abc import Sequence
from pathlib import Path

from ood_monitor.errors import MonitorError
from ood_monitor.proposal import names as words
from ood_monitor.proposal.behaviour import Commands, Signal
from ood_monitor.proposal.draft import Draft, Entry, Role
from ood_monitor.proposal.idle import idle_keys, silences_in
from ood_monitor.proposal.judge import Judge
from ood_monitor.proposal.names import mentions
from ood_monitor.proposal.sampling import spread
from ood_monitor.proposal.table_files import families, holds_commands, pair_up
from ood_monitor.proposal.table_signals import MOST_CELLS, Sample, sample_tables
from ood_monitor.proposal.table_times import settle_time
from ood_monitor.recordings.recording import Recording
from ood_monitor.recordings.tables.shapes import with_joints
from ood_monitor.recordings.tables.table import Table
from ood_monitor.robot.sizes import MAX_SOURCES

_MOST_RUNS = 24
_SENSED = words.MEASURED | words.RATE | words.EFFORT | words.POSITION | words.SLOW


def draft_from_tables(recordings: Sequence[Recording], rate: float | None) -> Draft:
    """Judge the columns that every run has."""
    episodes = [each for each in recordings if each.episode is not None]
    opened = [*(each for each in recordings if each.episode is None), *spread(episodes, _MOST_RUNS)]
    groups = families([with_joints(each.tables()[0]) for each in opened])
    patterns, runs = pair_up(groups)
    runs, draft = spread(runs, _MOST_RUNS), Draft()
    timing = settle_time(draft, runs[0], rate)
    samples = [
        sample_tables(draft, tables, family, timing, MOST_CELLS // len(groups))
        for tables, family in zip(zip(*runs, strict=True), groups, strict=True)
    ]
    parts = list(zip(runs[0], samples, strict=True))
    roles = _roles(draft, parts)
    named = zip(samples, roles, strict=True)
    commands = Commands(
        {f"{i}{n}": s.signals[n] for i, (s, r) in enumerate(named) for n in r["action"]}
    )
    speeds = [
        sample.signals[name]
        for sample, own in zip(samples, roles, strict=True)
        for name in own["state"]
        if mentions(name, words.VELOCITY) and sample.signals[name].finite.any()
    ]
    for (table, sample), own, pattern in zip(parts, roles, patterns, strict=True):
        for role, names in own.items():
            signals = {name: sample.signals[name] for name in names}
            judge = Judge(
                signals, commands if role == "state" else None, keep_constants=bool(table.signals)
            )
            _add_sources(draft, table, sample, role, judge, pattern, speeds)
    draft.entries.sort(key=lambda entry: -round(entry.rate, 1))
    _check(draft, runs[0][0].path, timing.columns)
    if samples[0].labels:
        draft.settings["label_column"] = samples[0].labels, "Says which signal each row holds."
    if len(groups) == 1 and samples[0].episode:
        draft.settings["episode"] = samples[0].episode, "No transition spans a change in this."
    return draft


def _roles(draft: Draft, parts: Sequence[tuple[Table, Sample]]) -> list[dict[Role, list[str]]]:
    """Sort each table's signals into states and commands."""
    table, sample = parts[0]
    if declared := table.signals:
        states, actions = ([n for n in each if n in sample.signals] for each in declared[:2])
        rest = [name for name in sample.signals if name not in {*states, *actions}]
        draft.leave_out(table.path.name, rest, "not among the data set's states and actions")
        return [{"state": states, "action": actions}]

    def named(table: Table, name: str) -> bool:
        drive = mentions(name, words.DRIVES) and not mentions(name, _SENSED)
        in_file = len(parts) > 1 and holds_commands(table.path)
        return drive or in_file or mentions(name, words.COMMAND)

    found = [[name for name in sample.signals if named(table, name)] for table, sample in parts]
    if not any(found):
        efforts = ([n for n in sample.signals if mentions(n, words.EFFORT)] for _, sample in parts)
        found = [[name for name in each if not mentions(name, words.SLOW)] for each in efforts]
        draft.remarks.append(
            "No column is named like a command. "
            + "Effort or current stands in for one. " * any(found)
            + "If a state is really a command, move it to `action`."
        )
    return [
        {"state": [name for name in sample.signals if name not in own], "action": own}
        for (_, sample), own in zip(parts, found, strict=True)
    ]


def _add_sources(
    draft: Draft,
    table: Table,
    sample: Sample,
    role: Role,
    judge: Judge,
    pattern: str | None,
    speeds: Sequence[Signal],
) -> None:
    findings = judge.findings()
    draft.note_left_out(table.path.name, findings)
    for names in _by_times(sample, findings.kept):
        signals = [sample.signals[name] for name in names]
        keys = ({"file": pattern} if pattern else {}) | {"columns": names}
        entry = Entry.of(
            role, keys, signals[0].rate, findings.about(dict(zip(names, names, strict=True)))
        )
        how = "The data set names them." if table.signals else "Told by name: check the role."
        entry.comments.insert(0, f"{entry.rate:.4g} Hz. {how}")
        if sample.sparse and not sample.labels:
            entry.add({"sparse": True}, "`sparse`: the rows of other sources leave these blank.")
        if role == "action" and table.signals and table.signals.discrete:
            entry.add({"discrete": True}, "One whole number, which names a choice.")
        if role == "action" and (sample.sparse or pattern) and (gaps := silences_in(signals)):
            velocity = all(re.search("vel|speed|linear|angular", name) for name in names)
            entry.add(*idle_keys(gaps, velocity, False, speeds))
        if (
            role == "state"
            and len(signals[0].values) < 10 * len(signals[0].traces)
            and sample.sparse
        ):
            entry.comments.append("It has too few samples.")
            draft.candidates.append(entry)
        else:
            draft.entries.append(entry)


def _by_times(sample: Sample, names: Sequence[str]) -> list[list[str]]:
    """Group signals that are sampled together or, if that gives too many sources, equally often."""
    for exact in (True, False):
        groups: dict[object, list[str]] = {}
        for name in names:
            signal = sample.signals[name]
            times = next(iter(signal.traces.values())).times
            key = (len(times), times[0], times[-1]) if exact else f"{signal.rate:.2g}"
            groups.setdefault(key, []).append(name)
        if len(groups) < MAX_SOURCES / 2:
            break
    return list(groups.values())


def _check(draft: Draft, path: Path, clock: Sequence[str]) -> None:
    if not (states := draft.chosen("state")):
        reasons = " ".join(draft.remarks)
        raise MonitorError(f"{path}: no column looks like a state of the robot. {reasons}")
    if not states[0].rate:
        raise MonitorError(f"{path}: the times in `{clock[0]}` never advance.")
