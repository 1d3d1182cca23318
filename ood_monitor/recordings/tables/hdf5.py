"""HDF5 files. Each data set of numbers, a row a step, gives a column for each of its elements.

ALOHA writes one episode a file, robomimic its episodes as `data/demo_N`, Minari as `episode_N`.
D4RL writes them end to end, and marks the last row of each.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.reader import Signals
from ood_monitor.recordings.tables.table import Block, Cells, Table, elements
from ood_monitor.robot.sizes import MAX_SIGNALS

_STATE = re.compile(r"(obs|observations?)(/(?!(.*[/_])?(time|(time)?stamps?)$).*)?")
_ACTION = re.compile(r"(actions?|base_action)(/.*)?")
_PICTURE = re.compile(r"image|rgb|depth|cam", re.IGNORECASE)
_ALOHA_RATE = 50.0  # its scripts' fixed step, which its files do not state


class Hdf5(Table):
    """Only slices of the data sets that are asked for are read."""

    def __init__(
        self, path: Path, episode: int | None = None, expected: Collection[str] = ()
    ) -> None:
        super().__init__(path, episode, expected)
        with self._group() as group:
            found = dict(sorted(_signals(group), key=lambda each: _natural(each[0])))
            self.rate = _stated_rate(group.file)
            lengths = {name: len(data) for name, data in found.items()}
            stated = [length for name, length in lengths.items() if _STATE.fullmatch(name)]
            self._length = Counter(stated or lengths.values() or [0]).most_common(1)[0][0]
            # Minari has one observation more than it has actions.
            found = {n: data for n, data in found.items() if 0 <= self._length - len(data) <= 1}
            widths = {n: math.prod(d.shape[1:]) if d.ndim > 1 else None for n, d in found.items()}
            flat = episode is not None and group.name == "/"
            self._span = _spans(group)[episode or 0] if flat else range(self._length)
            whole = {name for name, data in found.items() if data.dtype.kind != "f"}
        columns = {name: elements(name, width) for name, width in widths.items()}
        self._homes = {c: (name, i) for name in columns for i, c in enumerate(columns[name])}
        self.columns = list(self._homes)
        states, actions = (
            [column for name in filter(role.fullmatch, columns) for column in columns[name]]
            for role in (_STATE, _ACTION)
        )
        if not self.columns:
            raise MonitorError(f"{path}: it holds no data set of numbers with a row for each step.")
        if states and actions:
            discrete = len(actions) == 1 and self._homes[actions[0]][0] in whole
            aloha = _ALOHA_RATE * ("observations/qpos" in columns and "action" in columns)
            self.signals = Signals(states, actions, discrete, self.rate or aloha)

    @staticmethod
    def episodes(path: Path) -> list[int]:
        """List the numbers of the episodes' groups, or count the marked ends."""
        with _open(path) as file:
            return sorted(_groups(file)) or list(range(len(_spans(file))))

    def blocks(self, columns: Sequence[str], rows: int) -> Iterator[Block]:
        """Yield the steps. The state after the last action gets that action again."""
        homes = {column: self._homes[column] for column in columns}
        with self._group() as group:
            wanted = {name: group[name] for name, _ in homes.values()}
            for first in (span := self._span)[::rows]:
                last = min(first + rows, span.stop)
                parts = {name: _rows(data, first, last) for name, data in wanted.items()}
                cells = {column: parts[name][:, i] for column, (name, i) in homes.items()}
                yield Block(np.arange(first, last) + 1, cells, (last - span.start) / len(span))

    @contextmanager
    def _group(self) -> Iterator[h5py.Group]:
        with _open(self.path) as file:
            if self.episode is None:
                yield file
                return
            usual = (f"data/demo_{self.episode}", f"episode_{self.episode}")
            name = next((n for n in usual if n in file), None)
            yield file[name or _groups(file).get(self.episode, "/")]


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


def _signals(group: h5py.Group) -> list[tuple[str, h5py.Dataset]]:
    """List the data sets of numbers, less pictures, whether or not they are compressed."""
    found = []

    def visit(name: str, data: object) -> None:
        if isinstance(data, h5py.Dataset) and data.dtype.kind in "fiub" and data.ndim and data.size:
            picture = data.ndim > 1 and _PICTURE.search(name) and data.dtype.kind != "f"
            if not picture and data.ndim <= 3 and math.prod(data.shape[1:]) <= MAX_SIGNALS:
                found.append((name, data))

    group.visititems(visit)
    return found


def _natural(name: str) -> tuple[bool, bool, str]:
    """Order as users join them: positions before velocities, and `_index_2` before `_index_10`."""
    padded = re.sub(r"\d+", lambda number: number[0].zfill(9), name)
    return name.endswith("/effort"), name == "base_action", padded


def _stated_rate(file: h5py.File) -> float:
    with suppress(LookupError, TypeError, ValueError):
        return float(json.loads(file["data"].attrs["env_args"])["env_kwargs"]["control_freq"])
    with suppress(LookupError, TypeError, ValueError):
        return float(file.attrs["fps"])
    return 0.0


def _rows(data: h5py.Dataset, first: int, last: int) -> Cells:
    start = min(first, len(data) - 1)
    values = data[start:last]
    return np.asarray(
        values.reshape(len(values), -1)[np.arange(first, last).clip(max=len(data) - 1) - start]
    )
