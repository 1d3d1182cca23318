"""One more column, field or array of a recording, read beside its signals."""

from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.recordings.npz import read_npz
from ood_monitor.recordings.sources import Recording
from ood_monitor.review.marks import Mark
from ood_monitor.robot.description import Description
from ood_monitor.robot.field_paths import compile_path
from ood_monitor.robot.schema import Mode
from ood_monitor.robot.transitions import Floats

_HEALTHY_WORDS = ("", "0", "false", "none", "ok", "normal", "nominal", "healthy")


def label_marks(
    recording: Recording, label: str | None, model: Model, msg_paths: Sequence[Path] = ()
) -> list[Mark]:
    """Mark the fault from the first label that says so to the last; with no `label`, throughout.

    `label` is a table's column, an .npz's array, or a bag's `TOPIC:FIELD`.
    """
    if not label:
        return [Mark(recording=str(recording.path), mark="fault")]
    if recording.kind == "arrays":
        times, values = _from_arrays(recording.path, label, model.layout.rate)
    else:
        times, values = _from_messages(recording, label, model.description, msg_paths)
    try:
        faulty = times[np.array(list(map(_is_faulty, values)), bool)].clip(0)
    except (TypeError, ValueError) as error:
        raise MonitorError(
            f"{recording.path}: --label {label} must give one number, flag or word at a time."
        ) from error
    span = {"start": faulty.min(), "end": faulty.max()} if len(faulty) else {}
    return [Mark(recording=str(recording.path), mark="fault" if span else "fine", **span)]


def _is_faulty(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() not in _HEALTHY_WORDS
    return abs(float(value)) > 0  # false for a blank, which is NaN


def _from_arrays(path: Path, label: str, rate: float) -> tuple[Floats, list[Any]]:
    times = read_npz(path, default_rate=rate).transitions.times
    with np.load(path) as arrays:
        if label not in arrays or arrays[label].size != len(times):
            raise MonitorError(
                f"{path}: --label {label} must be an array with a value for each of its "
                f"{len(times)} transitions. It has: {', '.join(arrays)}."
            )
        return times, arrays[label].ravel().tolist()


def _from_messages(
    recording: Recording, label: str, description: Description, msg_paths: Sequence[Path]
) -> tuple[Floats, list[Any]]:
    topic, _, field = label.partition(":")
    try:
        if description.tabular:
            first = description.state[0]
            feed = Mode(column=label, file=first.file, sparse=first.sparse)
        else:
            feed = Mode(topic=topic, field=field or "data")
    except ValidationError as error:
        raise MonitorError(
            f"--label {label}: give a table's column, or a bag's TOPIC:FIELD, as in /fault:data."
        ) from error
    times, values = read_values(recording, description, feed, msg_paths)
    if not values:
        raise MonitorError(f"{recording.path}: it has no value of --label {label}.")
    return times, values


def read_values(
    recording: Recording, description: Description, feed: Mode, msg_paths: Sequence[Path]
) -> tuple[Floats, list[Any]]:
    """Return each value of `feed` and its time, read as the description's `mode` would be."""
    read = compile_path(feed.field) if feed.field else itemgetter(feed.column)
    messages = recording.messages(description.model_copy(update={"mode": feed}), msg_paths)
    try:
        rows = [(each.arrival, read(each.body)) for each in messages if each.topic == feed.key]
    except (AttributeError, LookupError) as error:
        raise MonitorError(f"{recording.path}: {feed.key} has no field `{feed.field}`.") from error
    return np.array([time for time, _ in rows]) - recording.start, [value for _, value in rows]
