"""HDF5 files. Each data set of numbers, a row a step, gives a column for each of its elements.

ALOHA writes one episode a file. robomimic and Isaac Lab write theirs as `data/demo_N`, Minari as
`episode_N`, ManiSkill as `traj_N`. D4RL writes them end to end, and marks the last row of each.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.reader import Signals
from ood_monitor.recordings.tables.table import Table, elements
from ood_monitor.robot.sizes import MAX_SIGNALS

_TIME = r"(.*[/_])?(times?|(time)?stamps?)"
# With no observations, as in ManiSkill's demonstrations, the simulator's state of the robot serves.
_STATES = r"(obs|observations?)(/.*)?", r"(env_)?states/articulations?/.*", "env_states"
_ACTION = r"(actions?|base_action)(/.*)?"
_CAMERA = re.compile(r"(^|/)((sensor|camera)_(param|data)|pointcloud)/")
_PICTURE = re.compile(r"image|rgb|depth|cam", re.IGNORECASE)
_ALOHA_RATE, _MANISKILL_RATE = 50.0, 20.0  # their defaults, which their files do not state


class Hdf5(Table):
    """Only slices of the data sets that are asked for are read."""

    def __init__(self, path: Path, episode: int | None = None, _: Collection[str] = ()) -> None:
        super().__init__(path, episode)
        with _open(path) as file:
            usual = (f"data/demo_{episode}", f"episode_{episode}", f"traj_{episode}")
            name = "/" if episode is None else next((n for n in usual if n in file), "")
            group = file[name or _groups(file).get(episode or 0, "/")]
            self._group, self.rate, found = group.name, _stated_rate(file, path), _arrays(group)
            plain = [name for name in found if not re.fullmatch(_TIME, name)]
            matches = ([n for n in plain if re.fullmatch(each, n)] for each in _STATES)
            states = next(filter(None, matches), [])
            length = Counter([len(found[n]) for n in states or found] or [0]).most_common(1)[0][0]
            # An episode may have one state more than it has actions.
            found = {n: data for n, data in found.items() if abs(length - len(data)) <= 1}
            widths = {n: math.prod(d.shape[1:]) if d.ndim > 1 else None for n, d in found.items()}
            flat = episode is not None and group.name == "/"
            self._span = _spans(group)[episode or 0] if flat else range(length)
            whole = {name for name, data in found.items() if data.dtype.kind != "f"}
            clocks = [n for n in found if n not in plain and len(found[n]) >= length]
        columns = {name: elements(name, width) for name, width in widths.items()}
        self._homes = {c: (name, i) for name in columns for i, c in enumerate(columns[name])}
        self.columns = list(self._homes)
        if not self.columns:
            raise MonitorError(f"{path}: it holds no data set of numbers with a row for each step.")
        states = [c for c, (name, _) in self._homes.items() if name in states]
        actions = [
            c for c, (n, _) in self._homes.items() if n in plain and re.fullmatch(_ACTION, n)
        ]
        if states and actions:
            any(self.use_frame_times(columns[name][0]) for name in sorted(clocks, key=len))
            discrete = len(actions) == 1 and self._homes[actions[0]][0] in whole
            assumed = _ALOHA_RATE * ("observations/qpos" in columns and "action" in columns)
            assumed += _MANISKILL_RATE * self._group.startswith("/traj_")
            self.signals = Signals(states, actions, discrete, self.rate or assumed)

    @staticmethod
    def episodes(path: Path) -> list[int]:
        """List the numbers of the episodes' groups, or count the marked ends."""
        with _open(path) as file:
            return sorted(_groups(file)) or list(range(len(_spans(file))))

    def frames(self, columns: Sequence[str], rows: int) -> Iterator[pd.DataFrame]:
        """Yield the steps. The state after the last action gets that action again."""
        homes = {column: self._homes[column] for column in columns}
        with _open(self.path) as file:
            for first in self._span[::rows]:
                steps, parts = np.arange(first, min(first + rows, self._span.stop)), {}
                for name in {name for name, _ in homes.values()}:
                    own = steps.clip(max=len(data := file[self._group][name]) - 1)
                    parts[name] = data[own[0] : own[-1] + 1][own - own[0]].reshape(len(own), -1)
                cells = {c: parts[name][:, i].astype(float) for c, (name, i) in homes.items()}
                yield pd.DataFrame(cells, steps + 1)


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        raise MonitorError(
            f"{path}: not a readable HDF5 file ({error}). Check that it was copied whole."
        ) from error


def _groups(file: h5py.File) -> dict[int, str]:
    parent = file["data"] if isinstance(file.get("data"), h5py.Group) else file
    matches = (re.fullmatch(r"(?:demo|episode|traj)_(\d+)", name) for name in parent)
    return {int(match[1]): f"{parent.name}/{match[0]}" for match in matches if match}


def _spans(file: h5py.Group) -> list[range]:
    """Find the rows of episodes that lie end to end; none if the file is a single run."""
    marks = [file[n] for n in ("terminals", "timeouts") if isinstance(file.get(n), h5py.Dataset)]
    marks = [np.ravel(each) for each in marks if each.dtype.kind in "fiub" and each.ndim]
    ends = {int(row) + 1 for each in marks for row in np.flatnonzero(each)}
    edges = sorted({0, *ends, *map(len, marks)})
    return [range(*pair) for pair in pairwise(edges)] if len(edges) > 2 else []


def _arrays(group: h5py.Group) -> dict[str, h5py.Dataset]:
    """List the data sets of numbers, less pictures, in the order in which users join them."""
    found = {}

    def visit(name: str, data: object) -> None:
        if isinstance(data, h5py.Dataset) and data.dtype.kind in "fiub" and data.ndim and data.size:
            picture = data.ndim > 1 and _PICTURE.search(name) and data.dtype.kind != "f"
            small = data.ndim <= 3 and math.prod(data.shape[1:]) <= MAX_SIGNALS
            if small and not (picture or _CAMERA.search(name)):
                padded = re.sub(r"\d+", lambda number: number[0].zfill(9), name)
                found[name.endswith("/effort"), name == "base_action", padded] = name, data

    group.visititems(visit)
    return dict(found[key] for key in sorted(found))


def _stated_rate(file: h5py.File, path: Path) -> float:
    """Find the rate among the file's attributes, or in the JSON that ManiSkill puts beside it."""
    found = _flat(dict(file.attrs))
    with suppress(LookupError, TypeError, ValueError):
        found |= _flat(dict(file["data"].attrs))
    with suppress(LookupError, TypeError, ValueError, OSError):
        found |= _beside(side := path.with_suffix(".json"), side.stat().st_mtime_ns)
    with suppress(LookupError, TypeError, ValueError, ZeroDivisionError):
        # A simulator takes `decimation` steps of its physics for each action.
        stated = found.get("control_freq") or found.get("fps")
        rate = float(stated or 1 / (found["dt"] * found.get("decimation", 1)))
        return rate if 0 < rate < math.inf else 0.0
    return 0.0


@lru_cache(maxsize=1)
def _beside(path: Path, _changed: int) -> dict[str, Any]:
    return _flat(json.loads(path.read_bytes())["env_info"])


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    """Gather nested settings, some of which are JSON text. An outer one beats an inner one."""
    inner: dict[str, Any] = {}
    for value in settings.values():
        with suppress(ValueError, RecursionError):
            nested = json.loads(value) if isinstance(value, str | bytes) else value
            inner |= _flat(nested) if isinstance(nested, dict) else {}
    return inner | {key: value for key, value in settings.items() if value is not None}
