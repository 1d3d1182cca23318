"""Transitions in an `.npz` file, with the keys of offline reinforcement-learning data sets."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output
from ood_monitor.robot.transitions import Flags, Floats, Transitions

_REQUIRED = ("observations", "actions", "next_observations")
_ENDINGS = ("terminals", "timeouts")
_OPTIONAL = (*_ENDINGS, "dt", "state_names", "action_names")


@dataclass(frozen=True)
class Arrays:
    """What an `.npz` holds. Rows may be non-finite: the caller decides what that means."""

    transitions: Transitions
    state_names: list[str]
    action_names: list[str]
    discrete: bool
    rate: float
    notes: list[str]


def write_npz(
    path: Path,
    transitions: Transitions,
    state_names: Sequence[str],
    action_names: Sequence[str],
    discrete: bool,
    rate: float,
) -> None:
    """Write `transitions`, marking each episode's last row in `terminals`."""
    terminals = np.zeros(len(transitions), dtype=bool)
    terminals[:-1] = transitions.starts[1:]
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
        )


def read_npz(path: Path, rate: float | None = None, default_rate: float | None = None) -> Arrays:
    """Read transitions, at `rate`, or else at the file's `dt`, or else at `default_rate`."""
    arrays = _load(path)
    states, actions, next_states = (_matrix(path, key, arrays[key]) for key in _REQUIRED)
    if states.shape != next_states.shape or len(actions) != len(states):
        shapes = ", ".join(f"`{key}` is {arrays[key].shape}" for key in _REQUIRED)
        raise MonitorError(f"{path}: the arrays need one row a transition each, but {shapes}.")
    if not states.size:
        raise MonitorError(f"{path}: `observations` is empty, so there is no usable transition.")

    notes = []
    rate = _rate(path, arrays, rate, default_rate)
    starts = np.ones(len(states), dtype=bool)
    starts[1:] = _endings(path, arrays, len(states))[:-1]
    jumps = np.zeros(len(states) + 2, dtype=bool)  # padded by a row at each end
    with np.errstate(invalid="ignore"):
        jumps[2:-1] = ~starts[1:] & _differ(states[1:], next_states[:-1])
    # A lone jump is a reset. A run of them is noise, whose history the detectors must keep.
    resets = jumps[1:-1] & ~jumps[:-2] & ~jumps[2:]
    starts |= resets
    if jumps.any():
        notes.append(
            f"{jumps.sum()} rows do not start where the row before ended, and have no `terminals` "
            f"or `timeouts` mark. The {resets.sum()} isolated ones are taken to start an episode."
        )
    times = np.arange(1, len(states) + 1) / rate
    return Arrays(
        Transitions(states, actions, next_states, times.astype(np.float64), starts),
        _names(path, arrays, "state", states.shape[1]),
        _names(path, arrays, "action", actions.shape[1]),
        discrete=arrays["actions"].dtype.kind in "iub" and actions.shape[1] == 1,
        rate=rate,
        notes=notes,
    )


def _load(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            missing = [key for key in _REQUIRED if key not in archive]
            if missing:
                raise MonitorError(
                    f"{path}: it needs the arrays {', '.join(missing)}. "
                    f"It has: {', '.join(archive) or 'none'}."
                )
            wanted = [key for key in (*_REQUIRED, *_OPTIONAL) if key in archive]
            return {key: np.asarray(archive[key]) for key in wanted}
    except OSError as error:
        raise MonitorError(f"{path}: cannot read it ({error.strerror or error}).") from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise MonitorError(
            f"{path}: not a readable .npz ({error}). "
            "Save it again with numpy.savez, as plain arrays of numbers."
        ) from error


def _matrix(path: Path, key: str, array: NDArray[Any]) -> Floats:
    if array.dtype.kind not in "fiub" or array.ndim not in (1, 2):
        raise MonitorError(
            f"{path}: `{key}` must be numbers of shape (rows,) or (rows, signals), "
            f"not {array.dtype} of shape {array.shape}."
        )
    return np.ascontiguousarray(array[:, None] if array.ndim == 1 else array, dtype=np.float64)


def _differ(states: Floats, previous: Floats) -> Flags:
    # The tolerance lets one of the two have been stored as float32.
    return np.asarray((np.abs(states - previous) > 1e-6 * (1 + np.abs(previous))).any(axis=1))


def _endings(path: Path, arrays: dict[str, NDArray[Any]], rows: int) -> Flags:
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


def _rate(
    path: Path, arrays: dict[str, NDArray[Any]], rate: float | None, default: float | None
) -> float:
    if rate is None and "dt" in arrays:
        dt = arrays["dt"]
        if dt.size != 1 or dt.dtype.kind not in "fiu" or not 0 < dt.item() < np.inf:
            raise MonitorError(f"{path}: `dt` must be one positive number, the seconds a step.")
        return 1 / float(dt.item())
    rate = default if rate is None else rate
    if rate is None:
        raise MonitorError(f"{path}: it has no `dt`. Give the steps a second with --rate.")
    if not 0 < rate < np.inf:
        raise MonitorError(f"--rate must be a positive number of steps a second, not {rate}.")
    return rate


def _names(path: Path, arrays: dict[str, NDArray[Any]], role: str, width: int) -> list[str]:
    names = arrays.get(f"{role}_names")
    if names is None:
        return numbered(role, width)
    if names.shape != (width,) or (width and names.dtype.kind not in "US"):
        raise MonitorError(f"{path}: `{role}_names` must be {width} strings, one a column.")
    return list(map(str, names.astype(str)))


def numbered(role: str, width: int) -> list[str]:
    """Name signals that their recording does not."""
    return [f"{role}_{index}" for index in range(width)]
