"""Nominal recordings as transitions to train or calibrate on."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from ood_monitor.errors import MonitorError, printable
from ood_monitor.inputs.counts import counted
from ood_monitor.inputs.learning.layout import learn_layout
from ood_monitor.inputs.learning.naming import find_encoding, list_signals
from ood_monitor.inputs.learning.source import UnheardError
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.offline import align, between
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.checks import check_angles, check_memory, copied_actions, too_large
from ood_monitor.recordings.npz import Arrays, check_arrays, keep_rows, read_npz
from ood_monitor.recordings.reader import CSV, Signals
from ood_monitor.recordings.sources import Recording, find_recordings
from ood_monitor.robot.description import (
    GYM_STATE,
    Description,
    columns_description,
    gym_description,
)
from ood_monitor.robot.layout import Layout, gym_layout
from ood_monitor.robot.sizes import MAX_MAGNITUDE, MAX_RATE
from ood_monitor.robot.transitions import Transitions

__all__ = ["Dataset", "check_arrays", "check_rate", "dataset_of", "load_dataset"]

_Run = tuple[Transitions, list[str]]  # with its notes
_NAMED = 5  # recordings with the same note


@dataclass(frozen=True)
class Dataset:
    """Finite, monitored transitions by recording, and all that the user should know about them."""

    description: Description
    layout: Layout
    runs: dict[str, Transitions]
    notes: list[str]


def load_dataset(
    paths: Iterable[Path | str],
    description: Description | None,
    *,
    layout: Layout | None = None,
    start: float | None = None,
    end: float | None = None,
    rate: float | None = None,
    msg_paths: Sequence[Path] = (),
    report: Report = silent,
) -> Dataset:
    """Read recordings from `start` to `end`, in seconds from the start of each.

    With no `layout`, it is learnt from them. `rate` overrides the description's, and an npz's `dt`.
    """
    _check_options(start, end, rate)
    recordings, notes = _distinct(find_recordings(paths, description))
    default_rate = layout.rate if layout else description.rate if description else None
    arrays = {
        name: read_npz(recording.path, rate, default_rate)
        for name, recording in recordings.items()
        if recording.kind == "arrays"
    }
    if description is None:
        description, layout = _undescribed(recordings, arrays, msg_paths, rate)
    elif layout is None and len(arrays) == len(recordings):
        layout = _layout_for_arrays(description, arrays)
    elif layout is None and rate is not None:
        description = description.model_copy(update={"rate": rate})

    streamed = {name: each for name, each in recordings.items() if name not in arrays}
    origins = {name: partial(getattr, each, "start") for name, each in streamed.items()}

    def read(name: str, described: Description) -> Iterator[Message]:
        recording = streamed[name]
        stream = recording.messages(described, msg_paths, report)
        if end is not None and recording.kind == "bag":  # in time order: the rest stays unread
            stream = takewhile(lambda message: message.arrival - recording.start <= end, stream)
        return between(stream, origins[name], start, end)

    window = " between --start and --end" if (start, end) != (None, None) else ""
    readers = {name: partial(read, name, description) for name in streamed}
    first = next(iter((streamed or recordings).values()))
    for recording in streamed.values() if end is None else ():
        _check_size(recording, description)
    try:
        if layout is None:
            survey = learn_layout(description, readers, origins)
            layout, aligned = survey.layout, survey.runs
            notes += survey.notes
        else:
            aligned = {n: align(description, layout, readers[n](), origins[n]) for n in streamed}
    except UnheardError as error:
        raise MonitorError(_unheard(f"{error}{window}", first, len(streamed))) from error
    except MemoryError as error:
        raise too_large(first.path) from error

    parts = {name: _of_arrays(name, each, layout, start, end) for name, each in arrays.items()}
    parts |= {name: (each.transitions, each.notes) for name, each in aligned.items()}
    found = {n: (parts[n][0], [*each.notes, *parts[n][1]]) for n, each in recordings.items()}
    episodes = {name for name, each in recordings.items() if each.episode is not None}
    return _gathered(Dataset(description, layout, {}, notes), found, window, episodes)


def dataset_of(
    episodes: dict[str, Arrays],
    description: Description | None,
    start: float | None = None,
    end: float | None = None,
) -> Dataset:
    """Do what `load_dataset` does, for arrays that are in memory."""
    first = next(iter(episodes.values()))
    _check_options(start, end, first.rate)
    description = description or gym_description(*first.signals)
    layout = _layout_for_arrays(description, episodes)
    found = {name: _of_arrays(name, each, layout, start, end) for name, each in episodes.items()}
    return _gathered(Dataset(description, layout, {}, []), found, "", episodes)


def _gathered(
    data: Dataset, found: dict[str, _Run], window: str, episodes: Collection[str]
) -> Dataset:
    """Keep the finite transitions. A run with none is an error, unless it is among `episodes`."""
    runs, remarked = {}, dict[str, list[str]]()
    for name, (whole, given) in found.items():
        run, dropped = _finite(whole, data.layout)
        said = [note.removeprefix(f"{Path(name).name}: ") for note in given]
        remarks = [*said, *dropped, *_copies(run, data.layout)]
        if len(run):
            runs[name] = run
        elif name in episodes and (runs or name != next(reversed(found))):
            remarks.append(f"Left out, as it has no usable transition{window}.")
        else:
            raise MonitorError(" ".join([f"{name}: no usable transition{window}.", *remarks]))
        for remark in remarks:
            remarked.setdefault(remark, []).append(name)
    check_angles(runs, data.layout)
    notes = list(data.notes)
    for remark, names in remarked.items():
        several = [f"{names[0]} and {len(names) - 1} more"] if len(names) > _NAMED else names
        notes += [f"{name}: {remark}" for name in several]
    return replace(data, runs=runs, notes=list(map(printable, notes)))


def _copies(run: Transitions, layout: Layout) -> list[str]:
    copies = [
        (layout.action_names[a], layout.state_names[s]) for a, s in copied_actions(run).items()
    ]
    return [
        f"Warning: the action `{action}` is only a copy of the state `{state}`. Unless that state "
        "is itself a command, the response to this action is not watched. Record what was sent."
        for action, state in copies[:1]
    ]


def _check_options(start: float | None, end: float | None, rate: float | None) -> None:
    if not (start or 0) < (math.inf if end is None else end):
        raise MonitorError("--start must be before --end, in seconds from a recording's start.")
    check_rate(rate)


def check_rate(rate: float | None) -> None:
    """Refuse a `--rate` that no robot has."""
    if rate is not None and not 0 < rate <= MAX_RATE:
        raise MonitorError(f"--rate must be above 0 and at most {MAX_RATE:g}, not {rate:g}.")


def _check_size(recording: Recording, description: Description) -> None:
    """Refuse at once a CSV whose transitions, some four times their text, will not fit."""
    if recording.format == CSV and not recording.problem and not description.files:
        size = recording.files[0].stat().st_size
        if size > 1 << 26 and description.tabular:
            share = len(description.columns(description.state[0].key))
            check_memory(recording.path, 4 * size * share / len(recording.tables()[0].columns))


def _unheard(problem: str, first: Recording, recordings: int) -> str:
    """Say what the first recording holds instead."""
    others = ", nor in the other recordings" if recordings > 1 else ""
    topics = [first.bag().contents()] if first.kind == "bag" else []
    return " ".join([f"{first.path}: {problem}{others}.", *topics, *first.notes])


def _distinct(found: Sequence[Recording]) -> tuple[dict[str, Recording], list[str]]:
    """Keep each recording once: a copy among the held-out runs would flatter the calibration."""
    first: dict[Path, Recording] = {}
    notes = [
        f"{each.path}: it was given twice, and is used once."
        for each in found
        if first.setdefault(each.path.resolve(), each) is not each
    ]
    return {str(each.path): each for each in first.values()}, notes


def _own_signals(
    name: str, recording: Recording, msg_paths: Sequence[Path], rate: float | None
) -> Signals:
    """Return the states and actions that a recording names itself, or say how to name them."""
    signals = recording.open(msg_paths).signals(rate)
    if not signals:
        raise MonitorError(
            f"{name}: say which of its signals to use with --config robot.yaml. "
            f"`ood-monitor init {name} -o robot.yaml` proposes that file."
        )
    if not signals.rate:
        raise MonitorError(
            f"{name}: it does not state its rate. Give the steps a second with --rate."
        )
    return signals


def _undescribed(
    recordings: dict[str, Recording],
    arrays: dict[str, Arrays],
    msg_paths: Sequence[Path],
    rate: float | None,
) -> tuple[Description, Layout | None]:
    """Describe recordings that name their own signals. A table's layout is still to be learnt."""
    name, first = next(iter(recordings.items()))
    signals = arrays[name].signals if name in arrays else _own_signals(name, first, msg_paths, rate)
    if first.kind == "table":
        if not (rate or first.tables()[0].rate):
            first.notes.append(
                f"It states no rate, and is taken to run at {signals.rate:g} Hz. See --rate."
            )
        return columns_description(*signals), None
    for other in recordings.keys() - arrays.keys() - {name}:
        _own_signals(other, recordings[other], msg_paths, rate or signals.rate)
    return gym_description(*signals), gym_layout(*signals)


def _layout_for_arrays(description: Description, arrays: dict[str, Arrays]) -> Layout:
    name, first = next(iter(arrays.items()))
    if description.state[0].topic != GYM_STATE:
        raise MonitorError(f"{name}: an .npz has no topics or columns. Leave out --config.")
    states = description.state[0].names or first.state_names
    actions = [name for source in description.action for name in source.names] or first.action_names
    layout = gym_layout(states, actions, first.discrete, first.rate)
    sources = zip((*description.state, *description.action), layout.sources, strict=False)
    keys = zip(("state_encoding", "action_encoding"), sources, strict=False)
    found = {key: list_signals(*pair, key == "action_encoding") for key, pair in keys}
    return layout.model_copy(update={key: find_encoding(each) for key, each in found.items()})


def _of_arrays(
    name: str, arrays: Arrays, layout: Layout, start: float | None, end: float | None
) -> _Run:
    fitted = check_arrays(name, arrays, layout)
    run = fitted.transitions
    return keep_rows(
        run, (run.times > (start or 0)) & (run.times <= (end or math.inf))
    ), fitted.notes


def _finite(run: Transitions, layout: Layout) -> tuple[Transitions, list[str]]:
    states, next_states = layout.encode_states(run.states), layout.encode_states(run.next_states)
    usable = np.ones(len(run), dtype=bool)
    for values in (states, layout.encode_actions(run.actions), next_states):
        usable &= (np.abs(values) <= MAX_MAGNITUDE).all(axis=1)
    lost = len(run) - int(usable.sum())
    notes = [f"Left out {counted(lost, 'transition')} with NaN, infinite or huge values."]
    return keep_rows(run, usable), notes if lost else []
