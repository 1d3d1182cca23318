"""A value of a Gymnasium space as one row, in the order of a model's signals."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import takewhile
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import spaces

from ood_monitor.errors import MonitorError
from ood_monitor.loop import as_floats
from ood_monitor.robot.transitions import Floats

_Path = tuple[str | int, ...]  # the keys that lead to one part of a space


class Flattener:
    """Parts of a `Dict` are found by name. If no name has a key in it, the space's order holds."""

    def __init__(self, space: spaces.Space[Any], names: Sequence[str], noun: str) -> None:
        sizes = dict(_parts(space, ())) if names else {}
        self._paths, total = list(sizes), sum(sizes.values())
        self._order = _by_name(sizes, names, noun) if isinstance(space, spaces.Dict) else None
        if self._order is None and total != len(names):
            raise MonitorError(
                f"The environment's {noun} have {total} values, but the model takes {len(names)}. "
                "Use a model of this environment."
            )

    def __call__(self, value: Any) -> Floats:
        """Copy `value` into a row. Unlike in `spaces.flatten`, a discrete choice is one number."""
        parts = [as_floats(reduce(getitem, path, value)).ravel() for path in self._paths]
        row = np.concatenate(parts) if parts else np.empty(0)
        return row if self._order is None else row[self._order]


def _parts(space: spaces.Space[Any], path: _Path) -> Iterator[tuple[_Path, int]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(part, (*path, key))
    elif space.shape is not None:  # such as text, which has none
        yield path, int(np.prod(space.shape))


def _by_name(sizes: dict[_Path, int], names: Sequence[str], noun: str) -> list[int] | None:
    """Return each name's place in the joined parts; nothing if the names have no keys in them."""
    words = [_words(name) for name in names]
    keys = {path: _words(".".join(map(str, path))) for path in sizes}
    owners = [_owner(each, keys) for each in words]
    prefix = takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))
    if shared := len(list(prefix)):  # such as `observation`, which may be a key too
        own = [_owner(each[shared:], keys) for each in words]
        owners = own if all(own) else owners
    if not any(owners):
        return None
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    order, taken = [], dict.fromkeys(sizes, 0)
    for name, parts, owner in zip(names, words, owners, strict=True):
        place = taken[owner] if owner else 0
        if owner and parts[-1].isdigit() and owners.count(owner) < sizes[owner]:
            place = int(parts[-1])  # the model watches only some of this part
        elif not owner or owners.count(owner) != sizes[owner]:
            owner = None
        if not owner or place >= sizes[owner]:
            listed = ", ".join(f"{'.'.join(keys[path])} ({size})" for path, size in sizes.items())
            raise MonitorError(
                f"The model's `{name}` is not among the environment's {noun}: {listed}. "
                "Name each signal after its key, as in `goal[0]`."
            )
        order.append(starts[owner] + place)
        taken[owner] += 1
    return order


def _words(name: str) -> list[str]:
    return re.findall(r"[^./\[\], ]+", re.sub(r"_(\d+)$", r".\1", name))


def _owner(words: list[str], keys: dict[_Path, list[str]]) -> _Path | None:
    """Return the part whose key comes first in a name's `words`, and of those the longest."""
    for start in range(len(words)):
        if found := [path for path, key in keys.items() if words[start:][: len(key)] == key]:
            return max(found, key=lambda path: len(keys[path]))
    return None
