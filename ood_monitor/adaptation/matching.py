"""Which signal of a new robot is which signal of a model, by name."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.npz import numbered
from ood_monitor.robot.layout import Layout

_SAME = {
    "position": ("angle", "pos", "q", "qpos"),
    "velocity": ("vel", "dq", "qvel"),
    "effort": ("torque", "tau"),
    "angular velocity": ("gyro", "gyroscope"),
    "linear acceleration": ("accel", "accelerometer"),
    "": ("joint", "imu"),
}
_WORDS = {word: meaning.split() for meaning, words in _SAME.items() for word in words}
_COMMAND_WORDS = {"target", "cmd", "command"}  # ignored in a command's name
_LISTED = 6


class Match(NamedTuple):
    """For each of the model's states and commands, its column on the new robot; None if absent."""

    states: list[int | None]
    actions: list[int | None]
    notes: list[str]


def match_by_name(old: Layout, new: Layout, allowed: Sequence[str] = ()) -> Match:
    """Match by name, never by position. A signal that is absent must be `allowed`."""
    if old.discrete != new.discrete:
        raise MonitorError("One robot's action is a choice and the other's is not. Train afresh.")
    states, notes = _match("state", old.state_names, new.state_names, allowed)
    actions, more = _match("command", old.action_names, new.action_names, allowed)
    if all(column is None for column in states):
        raise MonitorError("None of the model's states is in these recordings. Train afresh.")
    return Match(states, actions, notes + more)


def is_allowed(name: str, allowed: Sequence[str]) -> bool:
    """Whether `name` is one of the names, or fits one of the patterns, given with --allow."""
    return any(name == each or fnmatchcase(name, each) for each in allowed)


def listed(names: Sequence[str]) -> str:
    """Quote the first few of `names`."""
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(f"`{name}`" for name in names[:_LISTED]) + more


def _match(
    role: str, old: Sequence[str], new: Sequence[str], allowed: Sequence[str]
) -> tuple[list[int | None], list[str]]:
    exact = {name: column for column, name in enumerate(new)}
    old_keys, new_keys = (
        {name: _key(name, role) for name in names if name not in others}
        for names, others in ((old, exact), (new, old))
    )
    keys = [*old_keys.values(), *new_keys.values()]
    alike = {key: name for name, key in new_keys.items() if keys.count(key) == 2}
    renamed = {name: alike[key] for name, key in old_keys.items() if key in alike}
    absent = [name for name in old_keys if name not in renamed]
    spare = [name for name in new_keys if name not in renamed.values()]
    if refused := [name for name in absent if not is_allowed(name, allowed)]:
        raise MonitorError(_refusal(role, refused, spare, new))

    pairs = [f"`{ours}` as `{theirs}`" for theirs, ours in renamed.items()]
    notes = {
        f"Matched by similar names: {', '.join(pairs)}.": pairs,
        f"No longer watched: the {role} {listed(absent)}.": absent,
        f"New to the model, and learned from these recordings alone: {listed(spare)}.": spare,
    }
    columns = [exact.get(renamed.get(name, name)) for name in old]
    return columns, [note for note, names in notes.items() if names]


def _key(name: str, role: str) -> tuple[str, ...]:
    """Reduce a name to its words, so that `LeftKnee_q` is `left_knee_joint.position`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    found = re.findall(r"[^\W\d_]+|\d+", spaced)
    words = [each for word in found for each in _WORDS.get(word, [word])]
    return tuple(word for word in words if role == "state" or word not in _COMMAND_WORDS)


def _refusal(role: str, absent: Sequence[str], spare: Sequence[str], new: Sequence[str]) -> str:
    nameless = list(new) == numbered("state" if role == "state" else "action", len(new))
    others = f" They have {listed(spare)}, which the model lacks." if spare else ""
    remedy = (
        "Save the model's names in the .npz, as `state_names` and `action_names`."
        if nameless and new
        else "Where one is the same quantity, give it the model's name with `names` in robot.yaml."
    )
    return (
        f"These recordings have no {role} named {listed(absent)}.{others} {remedy} "
        "To go on without a signal, give --allow NAME."
    )
