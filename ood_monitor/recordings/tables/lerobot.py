"""LeRobot data sets, v2 and v3: `meta/info.json` names the signals of the Parquet files in `data/`.

A file holds one episode in v2 and many in v3. Videos are never needed.
"""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from ood_monitor.errors import MonitorError

INFO = "meta/info.json"
EPISODE, FRAME = "episode_index", "frame_index"

_ROBOT_STATE = re.compile(r"observation\.(state|velocity|effort)s?([._].*)?")
_ANY_STATE = re.compile(r"state|observations?(\..*)?")
_ACTION = re.compile(r"actions?([._].*)?")


class Info(NamedTuple):
    """What a data set says of its Parquet files."""

    rate: float
    names: dict[str, list[str]]  # of each feature's elements, where they have any


def info_for(file: Path) -> Info | None:
    """Read the description of the data set that `file` belongs to, if it does."""
    roots = (folder.parent for folder in file.absolute().parents[:3] if folder.name == "data")
    if not (path := next((root / INFO for root in roots if (root / INFO).is_file()), None)):
        return None
    try:
        info = json.loads(path.read_bytes())
        names = {key: _flat(each.get("names")) for key, each in info["features"].items()}
        if not 0 < (rate := float(info["fps"])) < float("inf"):
            raise ValueError(f"`fps` is {rate}")
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise MonitorError(
            f"{path}: it needs a LeRobot data set's `fps` and `features` ({error}). Copy it again."
        ) from error
    return Info(rate, names)


def episode_in_name(file: Path) -> int | None:
    """Return the number of a v2 file, which saves opening it."""
    match = re.fullmatch(r"episode_(\d+)\.parquet", file.name)
    return int(match[1]) if match else None


def roles(features: list[str]) -> tuple[list[str], list[str]]:
    """Pick the features that are the robot's state, and those that are its actions."""

    def matching(*patterns: re.Pattern[str]) -> list[str]:
        return next(filter(None, (list(filter(p.fullmatch, features)) for p in patterns)), [])

    # A policy takes `observation.state` and gives `action`. Other features often repeat them.
    return (
        matching(re.compile(r"observation\.state"), _ROBOT_STATE, _ANY_STATE),
        matching(re.compile("action"), _ACTION),
    )


def _flat(names: Any) -> list[str]:
    """Names come as a list, as a list in a list, or by group as in `{"motors": [...]}`."""
    if isinstance(names, dict):
        numbered = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if numbered else list(names.values())
    if isinstance(names, list):
        return [name for each in names for name in _flat(each)]
    return [] if names is None else [str(names)]
