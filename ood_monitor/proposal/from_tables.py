"""A bounded sample of the columns of some tables, as groups of signals."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ood_monitor.errors import MonitorError
from ood_monitor.proposal import names as words
from ood_monitor.proposal.behaviour import Relations, Signal, Trace
from ood_monitor.proposal.draft import Draft, Group, Role, spread
from ood_monitor.proposal.names import mentions
from ood_monitor.proposal.table_layout import Timing, holds_commands, runs_of, settle_time
from ood_monitor.recordings.sources import Recording
from ood_monitor.recordings.tables import shapes
from ood_monitor.recordings.tables.table import Table
from ood_monitor.robot.sizes import MAX_SOURCES
from ood_monitor.robot.transitions import Floats

_MOST_RUNS, _MOST_CELLS = 24, 5_000_000
_RUNS_A_FILE = 1000  # episodes that are told apart within one table
_SENSED = words.MEASURED | words.RATE | words.EFFORT | words.POSITION | words.SLOW


def table_groups(
    draft: Draft, recordings: Sequence[Recording], rate: float | None
) -> tuple[list[Group], Relations]:
    """Sample the columns that every run has, and say how they move together."""
    episodes = [each for each in recordings if each.episode is not None]
    opened = [*(each for each in recordings if each.episode is None), *spread(episodes, _MOST_RUNS)]
    families, runs = runs_of([shapes.with_joints(each.tables()[0]) for each in opened])
    runs, samples = spread(runs, _MOST_RUNS), []
    timing = settle_time(draft, runs[0], rate)
    for tables, (pattern, family) in zip(zip(*runs, strict=True), families, strict=True):
        signals, sparse = _sample(draft, tables, family, timing, len(families))
        keys = ({"file": pattern} if pattern else {}) | ({"sparse": True} if sparse else {})
        samples.append(Group(tables[0].path.name, keys, signals, 0, None))
    relations = Relations([signal for each in samples for signal in each.signals.values()])
    if runs[0][0].signals:
        return list(_declared(draft, runs[0][0], samples[0], relations)), relations
    commands = _commands(samples, relations)
    return [group for each in samples for group in _split(each, commands)], relations


def _declared(draft: Draft, table: Table, sample: Group, relations: Relations) -> Iterator[Group]:
    """Keep a data set's own vectors, and add any feature that follows what they leave unwatched."""
    assert table.signals
    found = sample.signals
    states, actions = ([name for name in each if name in found] for each in table.signals[:2])
    free = [a for a in actions if not any(relations.close(found[s], found[a]) for s in states)]
    rest = [name for name in found if name not in {*states, *actions}]
    stems = {name: re.sub(r"(\[\d+\]|\.[^.]*)$", "", name) for name in rest}
    led = (n for n in rest if any(relations.close(found[n], found[a]) for a in free))
    followers = {stems[name] for name in led if name.startswith("obs") and "action" not in name}
    states += [name for name in rest if stems[name] in followers]
    rest = [name for name in rest if name not in states]
    draft.leave_out(sample.origin, rest, "not among the data set's states and actions")
    rate = found[states[0]].rate if states else 0
    said = [f"{rate:.4g} Hz. The data set names them."]
    whole = replace(sample, rate=rate, comments=said, whole=True)
    yield replace(whole, signals={name: found[name] for name in states}, role="state")
    action = replace(whole, signals={name: found[name] for name in actions}, role="action")
    action.add({"discrete": table.signals.discrete or None}, "A whole number that names a choice.")
    yield action


def _commands(samples: Sequence[Group], relations: Relations) -> list[Signal]:
    """Pick the commands by name, as far as what follows what bears the names out."""
    sure, likely, plain = list[Signal](), list[Signal](), list[Signal]()
    for sample in samples:
        for name, signal in sample.signals.items():
            if mentions(name, words.COMMAND) or (samples[1:] and holds_commands(sample.origin)):
                sure.append(signal)
            elif mentions(name, ("act", "u", "ref", "reference")):
                likely.append(signal)
            elif not mentions(name, _SENSED - words.POSITION):
                drives = mentions(name, words.DRIVES) and not mentions(name, _SENSED)
                (likely if drives else plain).append(signal)

    def follows(one: Signal, other: Signal) -> bool:
        return relations.close(one, other) and relations.lags(one, other)

    named = [*sure, *likely]
    every = [signal for sample in samples for signal in sample.signals.values()]
    leaders = [] if named else [a for a in plain if any(follows(b, a) for b in every)]
    kept = [each for each in likely if not any(follows(each, other) for other in named)]
    return [*sure, *kept, *leaders * (len(leaders) > 1)]  # one pair may be two sensors


def _split(sample: Group, commands: Sequence[Signal]) -> Iterator[Group]:
    """Group signals that are sampled together or, if that gives too many sources, equally often."""
    for exact in (True, False):
        parts: dict[tuple[Role, object], dict[str, Signal]] = defaultdict(dict)
        for name, signal in sample.signals.items():
            times = next((t.times for t in signal.traces.values()), np.zeros(1))
            pace = (len(times), times[0], times[-1]) if exact else f"{signal.rate:.2g}"
            parts["action" if signal in commands else "state", pace][name] = signal
        if len(parts) < MAX_SOURCES / 2:
            break
    for (role, _), signals in parts.items():
        rate = next(iter(signals.values())).rate
        said = [f"{rate:.4g} Hz. Told by names and by what follows what: check the role."]
        yield replace(sample, signals=signals, rate=rate, role=role, comments=said)


def _sample(
    draft: Draft, tables: Sequence[Table], family: Sequence[Table], timing: Timing, files: int
) -> tuple[dict[str, Signal], bool]:
    """Read `tables`, a run each. Say also whether their rows are sparse."""
    first, traces = tables[0], defaultdict[str, dict[int, Trace]](dict)
    cells = _MOST_CELLS // files // len(tables)
    times, frame = _read(first, timing, cells)
    names = [name for name in frame if name not in timing[0]]
    episode = [n for n in names if words.EPISODE.fullmatch(n) and all(t.has(n) for t in family)][:1]
    names, labels = [name for name in names if name not in episode], []
    if not first.signals:
        labels = shapes.find_labels(first, frame, times, names, words.is_label)
        _check_one_clock(first, frame, times, timing[1])
    if labels:
        draft.settings["label_column"] = labels, "Says which signal each row holds."
    if episode and files == 1 and first.episode is None:
        draft.settings["episode"] = episode[0], "No transition spans a change in this."
    columns = _usable(draft, first, family, [name for name in names if name not in labels])
    for number, table in enumerate(tables):
        times, frame = _read(table, timing, cells) if number else (times, frame)
        values = {column: table.numbers(frame[table.find(column)]) for column in columns}
        kinds, runs = (shapes.labels_of(table, frame, each) for each in (labels, episode))
        for label, own in pd.Series(kinds).groupby(kinds).indices.items():
            # A run ends with its episode, or as time restarts.
            ends = (np.diff(times[own]) < -1) | (runs[own[1:]] != runs[own[:-1]])
            edges = [0, *(np.flatnonzero(ends) + 1)[: _RUNS_A_FILE - 1], len(own)]
            for run, (start, end) in enumerate(pairwise(edges), number * _RUNS_A_FILE):
                for column in columns:
                    name = shapes.labelled(label, column) if labels else column
                    traces[name][run] = Trace(times[own[start:end]], values[column][own[start:end]])
    filled = (~np.isnan(next(iter(each.values())).values) for each in traces.values())
    sparse = not first.signals and (bool(labels) or any(map(shapes.is_sparse, filled)))
    for own in traces.values() if sparse else ():
        own |= {run: Trace(*(x[t.values == t.values] for x in t)) for run, t in own.items()}
    signals = {name: Signal(own) for name, own in traces.items()}
    # A label need not use every column.
    return {n: s for n, s in signals.items() if len(s.values) or not labels}, sparse and not labels


def _read(table: Table, timing: Timing, cells: int) -> tuple[Floats, pd.DataFrame]:
    parts, count = [], 0
    for part in table.timed(list(table.head), *timing):
        parts.append(part)
        if (count := count + len(part[0])) * len(table.columns) > cells:
            break
    if count < 3 and table.episode is None:
        raise MonitorError(f"{table.path}: it has only {count} rows with a time.")
    times, frames = zip(*parts or [(np.empty(0), table.head)], strict=True)
    return np.concatenate(times), pd.concat(frames)


def _check_one_clock(table: Table, frame: pd.DataFrame, times: Floats, unit: float) -> None:
    """Refuse tables of different rates saved side by side, since a row then mixes times."""
    for name in (name for name in frame if mentions(name, words.TIME)):
        count = int(np.isfinite(own := table.seconds(frame, [name], unit)).sum())
        # It fills fewer rows, and yet spans the same time.
        shorter = 10 <= count < 0.9 * len(times) and (np.diff(own[:count]) > 0).all()
        if shorter and abs(np.ptp(own[:count]) - np.ptp(times)) < 0.05 * np.ptp(times):
            raise MonitorError(
                f"{table.path}: `{name}` is a second time column, with rows of its own. Save "
                "each time column with its signals as a file, and give all of the files."
            )


def _usable(draft: Draft, table: Table, family: Sequence[Table], names: list[str]) -> list[str]:
    joints = table.joints.values() if isinstance(table, shapes.ByJoint) else ()
    numbered = {column for _, pairs in joints for pair in pairs for column in pair}

    def is_text(name: str) -> bool:
        cells = [cell for cell in table.values(table.head[name]).tolist() if cell == cell]
        # Cells such as `3 V` are a signal that needs mending, which reading them will say.
        text = [cell for cell in cells if isinstance(cell, str)]
        measures = {cell for cell in text if re.fullmatch(r"\(?-?\d+[.,]\d+ ?[^\d\s]{1,6}", cell)}
        return len(text) > len(cells) / 2 and len(measures) < 20

    reasons = {
        "two columns have the name": lambda name: table.columns.count(name) > 1,
        "read by joint name, as their order may change": numbered.__contains__,
        "not in every file": lambda name: not all(other.has(name) for other in family),
        "text": is_text,
    }
    for reason, applies in reasons.items():
        draft.leave_out(table.path.name, unusable := list(filter(applies, names)), reason)
        names = [name for name in names if name not in unusable]
    return names
