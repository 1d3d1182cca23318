"""LeRobot data sets, v2 and v3: `meta/info.json` names the signals of the Parquet files in `data/`.

A file holds one episode in v2 and many in v3. Videos are never needed.
"""

import json
import math
import re
from itertools import product
from pathlib import Path
from typing import Any

from ood_monitor.errors import MonitorError

INFO = "meta/info.json"
EPISODE, FRAME, TIME = "episode_index", "frame_index", "timestamp"

# A policy takes `observation.state` and gives `action`. Other features often repeat them.
_STATES = (
    r"observation\.state",
    r"observation\.(state|velocity|effort)s?([._].*)?",
    r"state|observations?(\..*)?",
)
_ACTIONS = "action", r"actions?([._].*)?"


def info_for(file: Path) -> dict[str, Any] | None:
    """Read the description of the data set that `file` belongs to, if it does."""
    roots = (folder.parent for folder in file.absolute().parents[:3] if folder.name == "data")
    if not (path := next((root / INFO for root in roots if (root / INFO).is_file()), None)):
        return None
    try:
        info = json.loads(path.read_bytes())
        names = {key: each.get("names") for key, each in info["features"].items()}
        if not 0 < (rate := float(info["fps"])) < math.inf:
            raise ValueError(f"`fps` is {rate}")
        return {"fps": rate, "names": names, "episodes": int(info.get("total_episodes") or 0)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise MonitorError(
            f"{path}: it needs a LeRobot data set's `fps` and `features` ({error}). Copy it again."
        ) from error


def names_of(info: dict[str, Any] | None, feature: str, width: int | None) -> list[str]:
    """Name a feature's elements. One with two axes may have a list of names for each."""
    given = info["names"].get(feature) if info else None
    if len(flat := _flat(given)) == width or not isinstance(given, list | dict):
        return flat
    axes = [_flat(axis) for axis in (given.values() if isinstance(given, dict) else given)]
    return list(map(".".join, product(*axes))) if len(axes) == 2 else []


def episode_in_name(file: Path) -> int | None:
    """Return the number of a v2 file, which saves opening it."""
    match = re.fullmatch(r"episode_(\d+)\.parquet", file.name)
    return int(match[1]) if match else None


def is_finished(file: Path) -> bool:
    """Tell whether a Parquet file has its footer, which is written when the recording ends."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 4, 4))
        return stream.read() == b"PAR1"


def roles(features: list[str]) -> tuple[list[str], list[str]]:
    """Pick the features that are the robot's state, and those that are its actions."""

    def first(patterns: tuple[str, ...]) -> list[str]:
        found = ([name for name in features if re.fullmatch(each, name)] for each in patterns)
        return next(filter(None, found), [])

    return first(_STATES), first(_ACTIONS)


def _flat(names: Any) -> list[str]:
    """Names come as a list, as a list in a list, or by group as in `{"motors": [...]}`."""
    if isinstance(names, dict):
        numbered = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if numbered else list(names.values())
    if isinstance(names, list):
        return [name for each in names for name in _flat(each)]
    return [] if names is None else [str(names)]
