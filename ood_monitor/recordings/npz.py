"""Transitions in an `.npz` file, with the keys of offline reinforcement-learning data sets."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from ood_monitor.errors import MonitorError, printable
from ood_monitor.files import atomic_output
from ood_monitor.recordings.checks import match_signals
from ood_monitor.recordings.reader import RATE_TOLERANCE, Signals, numbered
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.sizes import MAX_SIGNALS
from ood_monitor.robot.transitions import Flags, Floats, Transitions

__all__ = [
    "Arrays",
    "LoopIncident",
    "as_arrays",
    "check_arrays",
    "numbered",
    "read_npz",
    "write_npz",
]

_STEPS = ("observations", "actions", "next_observations")
_ENDINGS = ("terminals", "timeouts")
_TIMES = ("dt", "decimation", "timestamps", "seconds")
_KEYS = (*_STEPS, *_ENDINGS, *_TIMES, "state_names", "action_names", "incident")
_LONGEST = 1.75  # steps; over a longer time, frames were lost


class LoopIncident(BaseModel):
    """What a `Recorder` saves beside its transitions."""

    format: Literal[1] = 1
    model: str  # the hash of the model that judged them
    monitor: dict[str, Any]  # its snapshot before the first of them
    stop: str = ""  # what it said, as a sentence


@dataclass(frozen=True)
class Arrays:
    """What an `.npz` holds. Rows may be non-finite: the caller decides what that means."""

    transitions: Transitions
    state_names: list[str]
    action_names: list[str]
    discrete: bool
    rate: float
    notes: list[str]
    incident: LoopIncident | None = None

    @property
    def signals(self) -> Signals:
        """Its names and rate."""
        return Signals(self.state_names, self.action_names, self.discrete, self.rate)


def write_npz(
    path: Path,
    transitions: Transitions,
    state_names: Sequence[str],
    action_names: Sequence[str],
    discrete: bool,
    rate: float,
    incident: LoopIncident | None = None,
) -> None:
    """Write `transitions`, marking each episode's last row in `terminals`."""
    terminals = np.zeros(len(transitions), dtype=bool)
    terminals[:-1] = transitions.starts[1:]
    extra: dict[str, Any] = {"incident": incident.model_dump_json()} if incident else {}
    extra |= {"seconds": transitions.seconds} if np.isfinite(transitions.seconds).any() else {}
    with atomic_output(path) as draft, draft.open("wb") as file:
        np.savez_compressed(
            file,
            observations=transitions.states,
            actions=transitions.actions[:, 0].astype(np.int64) if discrete else transitions.actions,
            next_observations=transitions.next_states,
            terminals=terminals,
            dt=1 / rate,
            state_names=np.array(state_names, dtype=str),
            action_names=np.array(action_names, dtype=str),
            **extra,
        )


def read_npz(path: Path, rate: float | None = None, default_rate: float | None = None) -> Arrays:
    """Read transitions, at `rate`, or else at the file's `dt`, or else at `default_rate`."""
    return as_arrays(path, _load(path), rate, default_rate)


def as_arrays(
    path: Path | str,
    arrays: dict[str, NDArray[Any]],
    rate: float | None,
    default_rate: float | None = None,
) -> Arrays:
    """Check arrays that have an npz's keys, and find their episodes."""
    states, actions = (_matrix(path, key, arrays[key]) for key in _STEPS[:2])
    starts = np.append(True, _endings(path, arrays, len(actions))[:-1])[: len(actions)]
    rows = np.arange(len(actions))
    if "next_observations" in arrays:
        next_states = _matrix(path, _STEPS[2], arrays[_STEPS[2]])
    else:  # an episode is n + 1 states and the n actions between them
        rows += np.cumsum(starts) - 1 if len(states) > len(actions) + 1 else 0
        if len(states) != rows.max(initial=-1) + 2:
            raise MonitorError(
                f"{path}: it has {len(states)} `observations` and {len(actions)} `actions`. Add "
                "`next_observations`, or give each episode one observation more than actions."
            )
        states, next_states = states[rows], states[rows + 1]
    if states.shape != next_states.shape or len(actions) != len(states):
        shapes = ", ".join(f"`{key}` is {arrays[key].shape}" for key in _STEPS)
        raise MonitorError(f"{path}: the arrays need one row a transition each, but {shapes}.")
    if not states.size:
        raise MonitorError(f"{path}: `observations` is empty, so there is no usable transition.")

    notes: list[str] = []
    seconds = _durations(path, arrays, rows)
    rate = _rate(path, arrays, seconds, rate, default_rate)
    jumps = np.zeros(len(states) + 2, dtype=bool)  # padded by a row at each end
    with np.errstate(invalid="ignore"):
        jumps[2:-1] = ~starts[1:] & _differ(states[1:], next_states[:-1])
    # A lone jump is a reset. A run of them is noise, whose history the detectors must keep.
    resets = jumps[1:-1] & ~jumps[:-2] & ~jumps[2:]
    if incident := _incident(path, arrays):
        starts[0] = False  # the snapshot holds the rows before, and every episode is marked
        notes += filter(None, [printable(incident.stop)])
    elif jumps.any():
        starts |= resets
        notes.append(
            f"{jumps.sum()} rows do not start where the row before ended, and have no `terminals` "
            f"or `timeouts` mark. The {resets.sum()} isolated ones are taken to start an episode."
        )
    times = np.cumsum(np.where(np.isnan(seconds), 1, seconds * rate)) / rate
    run = Transitions(states, actions, next_states, times, starts, seconds)
    if "timestamps" in arrays and (lost := seconds > _LONGEST / rate).any():
        run = keep_rows(run, ~lost)
        notes.append(f"Gaps in `timestamps`, not scored as motion: {lost.sum():,}.")
    return Arrays(
        run,
        _names(path, arrays, "state", states.shape[1]),
        _names(path, arrays, "action", actions.shape[1]),
        discrete=arrays["actions"].dtype.kind in "iub" and actions.shape[1] == 1,
        rate=rate,
        notes=notes,
        incident=incident,
    )


def check_arrays(name: str, arrays: Arrays, layout: Layout) -> Arrays:
    """Refuse arrays of another robot or rate than `layout`'s, and return them in its order."""
    found = len(arrays.state_names), len(arrays.action_names), arrays.rate
    wanted = len(layout.state_names), len(layout.action_names), layout.rate
    if found[:2] != wanted[:2] or not math.isclose(found[2], wanted[2], rel_tol=RATE_TOLERANCE):
        shape = "{} states and {} actions at {:g} Hz"
        raise MonitorError(
            f"{name}: it has {shape.format(*found)}, but the model has {shape.format(*wanted)}. "
            "Use recordings of one robot, at one rate."
        )
    own, known = ((each.state_names, each.action_names) for each in (arrays, layout))
    states, actions = match_signals(name, own, known)
    run = arrays.transitions
    if states != sorted(states) or actions != sorted(actions):
        before, after = run.states[:, states], run.next_states[:, states]
        run = replace(run, states=before, actions=run.actions[:, actions], next_states=after)
    return replace(arrays, transitions=run)


def keep_rows(run: Transitions, rows: Flags) -> Transitions:
    """Keep some transitions. One that follows a dropped one continues nothing."""
    starts = run.starts | ~np.append(True, rows[:-1])
    whole = vars(replace(run, starts=starts))
    return run if rows.all() else Transitions(**{key: each[rows] for key, each in whole.items()})


def _load(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if missing := [key for key in _STEPS[:2] if key not in archive]:
                raise MonitorError(
                    f"{path}: it needs the arrays {', '.join(missing)}. "
                    f"It has: {', '.join(archive) or 'none'}."
                )
            _check_size(path, archive)
            return {key: np.asarray(archive[key]) for key in _KEYS if key in archive}
    except OSError as error:
        raise MonitorError(f"{path}: cannot read it ({error.strerror or error}).") from error
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise MonitorError(
            f"{path}: not a readable .npz ({error}). "
            "Save it again with numpy.savez, as plain arrays of numbers."
        ) from error


def _incident(path: Path | str, arrays: dict[str, NDArray[Any]]) -> LoopIncident | None:
    try:
        return (
            LoopIncident.model_validate_json(str(arrays["incident"]))
            if "incident" in arrays
            else None
        )
    except ValidationError as error:
        raise MonitorError(
            f"{path}: its `incident` is damaged, or a later release wrote it. Upgrade ood_monitor."
        ) from error


def _check_size(path: Path, archive: Any) -> None:
    """Refuse too many signals from the arrays' headers, before anything is unpacked."""
    signals = 0
    for key in _STEPS[:2]:
        with archive.zip.open(f"{key}.npy") as member:
            newer = np.lib.format.read_magic(member) > (1, 0)
            read = getattr(np.lib.format, f"read_array_header_{1 + newer}_0")
            signals += math.prod(read(member)[0][1:2])
    if signals > MAX_SIGNALS:
        raise MonitorError(
            f"{path}: it has {signals:,} states and actions, and the limit is {MAX_SIGNALS}. "
            "Save fewer columns."
        )


def _matrix(path: Path | str, key: str, array: NDArray[Any]) -> Floats:
    if array.dtype.kind not in "fiub" or array.ndim not in (1, 2):
        raise MonitorError(
            f"{path}: `{key}` must be numbers of shape (rows,) or (rows, signals), "
            f"not {array.dtype} of shape {array.shape}."
        )
    return np.ascontiguousarray(array[:, None] if array.ndim == 1 else array, dtype=np.float64)


def _differ(states: Floats, previous: Floats) -> Flags:
    # The tolerance lets one of the two have been stored as float32.
    return np.asarray((np.abs(states - previous) > 1e-6 * (1 + np.abs(previous))).any(axis=1))


def _endings(path: Path | str, arrays: dict[str, NDArray[Any]], rows: int) -> Flags:
    ended = np.zeros(rows, dtype=bool)
    for key in arrays.keys() & _ENDINGS:
        marks = _matrix(path, key, arrays[key])
        if marks.shape != (rows, 1):
            raise MonitorError(
                f"{path}: `{key}` needs one flag for each of {rows} rows, "
                f"but its shape is {arrays[key].shape}."
            )
        ended |= marks[:, 0] != 0
    return ended


def _durations(path: Path | str, arrays: dict[str, NDArray[Any]], rows: NDArray[Any]) -> Floats:
    """Give how long each transition took, or NaN. `timestamps` are those of the observations."""
    if not (key := next((key for key in ("seconds", "timestamps") if key in arrays), None)):
        return np.full(len(rows), np.nan)
    given = _matrix(path, key, arrays[key]).ravel()
    if not 0 <= len(given) - (len(rows) if key == "seconds" else rows[-1] + 1) <= 1:
        raise MonitorError(f"{path}: `{key}` needs one number of seconds for each observation.")
    steps = given[: len(rows)] if key == "seconds" else np.diff(given, append=np.nan)[rows]
    return np.where((steps > 0) & (steps < np.inf), steps, np.nan)


def _rate(
    path: Path | str,
    arrays: dict[str, NDArray[Any]],
    seconds: Floats,
    rate: float | None,
    default: float | None,
) -> float:
    if "timestamps" in arrays and np.isfinite(seconds).any():
        return float(f"{1 / seconds[seconds < _LONGEST * np.nanmedian(seconds)].mean():.4g}")
    if rate is None and "dt" in arrays:
        rate = 1.0
        for key in arrays.keys() & {"dt", "decimation"}:  # a simulator's step is their product
            value = arrays[key]
            if value.size != 1 or value.dtype.kind not in "fiu" or not 0 < value.item() < np.inf:
                raise MonitorError(f"{path}: `{key}` must be one positive number.")
            rate /= float(value.item())
    if (rate := default if rate is None else rate) is None:
        raise MonitorError(f"{path}: it has no `dt`. Give the steps a second with --rate.")
    if not 0 < rate < np.inf:
        raise MonitorError(f"--rate must be a positive number of steps a second, not {rate}.")
    return rate


def _names(path: Path | str, arrays: dict[str, NDArray[Any]], role: str, width: int) -> list[str]:
    names = arrays.get(f"{role}_names")
    if names is None:
        return numbered(role, width)
    if names.shape != (width,) or (width and names.dtype.kind not in "US"):
        raise MonitorError(f"{path}: `{role}_names` must be {width} strings, one a column.")
    return list(map(str, names.astype(str)))
