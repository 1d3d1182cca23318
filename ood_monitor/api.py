"""`ood_monitor.train`: the `train` command, for arrays as well as recordings."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import TypeAdapter, ValidationError

from ood_monitor.errors import MonitorError
from ood_monitor.loop import as_floats
from ood_monitor.monitor import Monitor
from ood_monitor.proposal.propose import load_or_propose
from ood_monitor.recordings.dataset import dataset_of
from ood_monitor.recordings.npz import Arrays, as_arrays
from ood_monitor.robot.description import load_description
from ood_monitor.training.settings import Settings, check_settings
from ood_monitor.training.stretches import Stretch, leave_out, without_folders

Episode = tuple[ArrayLike, ArrayLike | None]
AnyPath = str | PathLike[str]


def train(
    episodes: Iterable[Episode] | Iterable[AnyPath] | AnyPath,
    rate: float | None = None,
    *,
    state_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
    config: AnyPath | None = None,
    start: float | None = None,
    end: float | None = None,
    skip: Iterable[str] | str = (),
    msg_path: Iterable[AnyPath] | AnyPath = (),
    **flags: Any,
) -> Monitor:
    """Fit and calibrate a monitor on a robot behaving well. Bad input raises `MonitorError`.

    `episodes` are pairs of n + 1 states and the n actions between them, `rate` steps a second; or
    else paths of recordings. Every other flag of `ood-monitor train` but `--jobs` is a keyword, as
    in `false_stops_per_hour=1`.
    """
    settings = _settings(flags)
    from ood_monitor.training.fit import fit_model  # needs the `train` extra

    check_settings(settings)
    description = load_description(Path(config)) if config else None
    stretches = [Stretch.parse(text) for text in _several(skip)]
    given = (
        _several(episodes) if isinstance(episodes, str | PathLike) else list(map(_own, episodes))
    )
    if not given:
        raise MonitorError("train: give at least one episode, as (states, actions).")
    if all(isinstance(each, str | PathLike) for each in given):
        if state_names or action_names:
            raise MonitorError("train: recordings name their own signals. Use `names` in `config`.")
        paths, folders = list(map(Path, given)), list(map(Path, _several(msg_path)))
        data = load_or_propose(
            paths, description, start=start, end=end, rate=rate, msg_paths=folders
        )
        data = without_folders(leave_out(data, stretches), paths)
    else:
        if not (rate := rate or (description.rate if description else None)):
            raise MonitorError("train: give the steps a second, as in `rate=50`.")
        names = {"state_names": state_names, "action_names": action_names}
        arrays = {
            f"episode {number}": _arrays(f"episode {number}", episode, rate, names)
            for number, episode in enumerate(given)
        }
        data = leave_out(dataset_of(arrays, description, start, end), stretches)
    model = fit_model(data.runs, data.description, data.layout, settings, notes=data.notes)
    for note in (*model.manifest.training.notes, *model.manifest.calibration.notes):
        if note.startswith("Warning"):  # such as that the model is blind; the command prints all
            warnings.warn(note.removeprefix("Warning: "), stacklevel=2)
    return Monitor(model)


def _own(episode: Any) -> Any:
    """Copy an episode's arrays at once: a generator may fill the same buffers with the next."""
    if isinstance(episode, tuple | list):
        return [part.copy() if isinstance(part, np.ndarray) else part for part in episode]
    return episode


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | PathLike) else list(given)


def _settings(flags: dict[str, Any]) -> Settings:
    known = {
        field.name.removesuffix("_pipeline").removesuffix("_graph"): field.name
        for field in fields(Settings)
    }
    for name in flags.keys() - known.keys():
        raise MonitorError(f"train: there is no `{name}`. Choose from: {', '.join(known)}.")
    given = {known[name]: value for name, value in flags.items()}
    if isinstance(given.get("detectors"), str):
        given["detectors"] = given["detectors"].lower().replace(",", " ").split()
    try:
        settings = TypeAdapter(Settings).validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise MonitorError(f"train: `{first['loc'][0]}`: {first['msg']}.") from error
    for name, value in vars(settings).items():
        may_be_zero = name in ("seed", "edsvm_noise") or isinstance(value, bool)
        if isinstance(value, int | float) and not (
            0 < value < 2**32 or (may_be_zero and not value)
        ):
            raise MonitorError(f"train: `{name}` cannot be {value}. Give a positive number.")
    return settings


def _arrays(name: str, episode: Any, rate: float, names: dict[str, Sequence[str] | None]) -> Arrays:
    try:
        first, second = episode
        states = _steps(first)
        actions = np.empty((len(states[1:]), 0)) if second is None else _steps(second)
    except (TypeError, ValueError) as error:
        raise MonitorError(
            f"{name}: give a list of (states, actions), each of them numbers with a row for each "
            f"step and one length for all rows ({error})."
        ) from error
    if len(states) != len(actions) + 1 or not len(actions):
        raise MonitorError(
            f"{name}: it has {len(states)} states and {len(actions)} actions. An episode is n "
            "actions and n + 1 states: add the last state, or drop the last action."
        )
    arrays = {"observations": states[:-1], "actions": actions, "next_observations": states[1:]}
    arrays |= {key: np.array(each, dtype=str) for key, each in names.items() if each is not None}
    return as_arrays(name, arrays, rate)


def _one_buffer(rows: list[Any]) -> bool:
    return (isinstance(rows[0], list) or bool(getattr(rows[0], "ndim", 0))) and all(
        row is rows[0] for row in rows
    )


def _steps(values: Any) -> NDArray[Any]:
    if isinstance(values, list) and len(values) > 2 and _one_buffer(values):
        raise ValueError("every row is the same array: append a copy of it at each step")
    first = values[0] if isinstance(values, list | tuple) and values else values
    if hasattr(first, "detach"):  # tensors, of which whole numbers are a discrete choice
        array = as_floats(values).astype(float if first.is_floating_point() else int)
    else:
        array = np.asarray(values)
    if array.dtype.kind not in "fiub" or not array.ndim:
        raise ValueError(f"not {array.dtype} of shape {array.shape}")
    return array.reshape(len(array), int(np.prod(array.shape[1:])))
