"""Recordings for `adapt`: with which description to read them, and which mode they are in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ood_monitor.adaptation.matching import listed
from ood_monitor.errors import MonitorError
from ood_monitor.evaluation.labels import read_values
from ood_monitor.model.folder import DESCRIPTION, Model
from ood_monitor.recordings.dataset import Dataset
from ood_monitor.recordings.npz import read_npz
from ood_monitor.recordings.sources import Recording
from ood_monitor.robot.description import GYM_STATE, Description, dump_description
from ood_monitor.robot.transitions import Flags, Transitions
from ood_monitor.scoring.conditions import mode_key

Modes = dict[str, NDArray[np.str_]]

_MAY_CHANGE = ("mode", "limits")  # keys of the description, when a condition is added


def have_other_names(
    model: Model, recordings: Sequence[Recording], msg_paths: Sequence[Path]
) -> bool:
    """Whether the recordings name their own signals, and not as the model does.

    Read with the model's description, those would be taken for its signals by position.
    """
    vectors, rate = model.description.state[0].topic == GYM_STATE, model.layout.rate
    wanted = frozenset(model.layout.state_names), frozenset(model.layout.action_names)
    found = {}
    for recording in recordings:
        if recording.kind == "arrays":
            arrays = read_npz(recording.path, default_rate=rate)
            found[frozenset(arrays.state_names), frozenset(arrays.action_names)] = recording
        elif vectors and (signals := recording.open(msg_paths).signals(rate)):
            found[frozenset(signals.state_names), frozenset(signals.action_names)] = recording
    if len(found) > 1:
        first, second, *_ = (recording.path for recording in found.values())
        raise MonitorError(f"{first} and {second} name different signals. Give those of one robot.")
    return bool(found) and wanted not in found


def redescribed(model: Model, description: Description) -> Model:
    """Return `model` with a description that may differ in its mode and its limits."""
    for key in Description.model_fields:
        if key not in _MAY_CHANGE and getattr(description, key) != getattr(model.description, key):
            raise MonitorError(
                f"--config: with --add, only `mode` and `limits` may differ from the model's "
                f"{DESCRIPTION}, and `{key}` does. Start from a copy of that file."
            )
    return model.with_files({DESCRIPTION: dump_description(description).encode()})


def read_modes(data: Dataset, recordings: Sequence[Recording], msg_paths: Sequence[Path]) -> Modes:
    """Return the value of `mode` at each row of the runs that have one."""
    feed, modes = data.description.mode, {}
    for recording in recordings:
        run = data.runs.get(str(recording.path))
        if feed and run and recording.kind != "arrays":
            times, values = read_values(recording, data.description, feed, msg_paths)
            keys = np.array(["", *map(mode_key, values)])
            news = np.append(True, keys[1:] != "nan")  # after a blank, the last value holds
            times, keys = times[news[1:]], keys[news]
            modes[str(recording.path)] = keys[np.searchsorted(times, run.times, side="right")]
    return modes


def values_of(modes: Modes) -> list[str]:
    """Return the values that occur."""
    return sorted({str(key) for keys in modes.values() for key in np.unique(keys) if key})


def in_one_mode(data: Dataset, modes: Modes, name: str) -> tuple[Dataset, str]:
    """Return the part of `data` that is in the condition `name`, and the value of its mode.

    That value is `name` if the recordings hold it, or else the only one that they hold.
    """
    if not (seen := values_of(modes)):
        return data, ""
    if len(seen) > 1 and mode_key(name) not in seen:
        raise MonitorError(
            f"--add {name}: `mode` has several values in these recordings: {listed(seen)}. Name "
            "the condition after one of them, or leave out the others with --skip."
        )
    mode = mode_key(name) if len(seen) > 1 else seen[0]
    runs = {
        path: _rows(run, modes[path] == mode) if path in modes else run
        for path, run in data.runs.items()
    }
    return replace(data, runs={path: run for path, run in runs.items() if run}), mode


def _rows(run: Transitions, kept: Flags) -> Transitions:
    cut = replace(run, starts=run.starts | ~np.append(False, kept[:-1]))
    return Transitions(*(column[kept] for column in vars(cut).values()))
