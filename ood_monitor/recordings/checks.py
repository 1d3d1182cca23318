"""What would give a wrong model or a wrong verdict, found before anything is scored."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ood_monitor.errors import MonitorError, printable
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats, Transitions

_DEGREES = 180 / math.pi


def match_signals(
    name: str, found: Sequence[Sequence[str]], wanted: Sequence[Sequence[str]]
) -> list[list[int]]:
    """Say which of the `found` states and actions is each of a model's.

    Only signals that are merely numbered are taken in order.
    """
    orders = []
    for role, own, known in zip(("state", "action"), found, wanted, strict=True):
        if len(own) != len(known):
            raise MonitorError(
                f"{name}: it has {len(own)} {role}s, but the model has {len(known)}. "
                "Use recordings of one robot."
            )
        # A data set's `action.elbow` is a model's `elbow`.
        ends = [(i, printable(each).split(".")) for i, each in enumerate(own)]
        places = {".".join(parts[cut:]): i for cut in (3, 2, 1, 0) for i, parts in ends}
        order = [places.get(each, -1) for each in known]
        if sorted(order) != list(range(len(own))):
            if not (_numbered(own) or _numbered(known)):
                lacking = next((each for each in known if each not in places), known[0])
                raise MonitorError(
                    f"{name}: it has no {role} `{lacking}`, which the model reads. It has: "
                    f"{', '.join(own[:40])}. Name its signals as the model does or, for another "
                    "robot, use `ood-monitor adapt`."
                )
            order = list(range(len(own)))
        orders.append(order)
    return orders


def _numbered(names: Sequence[str]) -> bool:
    stems = {re.sub(r"(?<=^state)_\d+$|(?<=^action)_\d+$|\[\d+\]$", "", name) for name in names}
    return len(stems) == 1 and stems.isdisjoint(names)


def check_units(name: str, states: Floats, spread: Floats, other: str = "the model") -> None:
    """Refuse `states` in degrees where `other`, whose `spread` is given, had radians.

    The reverse is refused too. A robot that rests, has one wild signal, or goes wild, is not.
    """
    states = states[np.isfinite(states).all(axis=1)]
    if len(states) < 10:
        return
    own, size = states.std(axis=0), np.abs(states).max(axis=0)
    moving = np.diff(states, axis=0).std(axis=0) < 0.5 * own
    degrees = (size > 4 * math.pi) & (spread < math.pi) & (own > _DEGREES / 4 * spread)
    degrees &= (own < 4 * _DEGREES * spread) & (states[: len(states) // 4].std(axis=0) > 4 * spread)
    radians = (size < 2 * math.pi) & (spread > math.pi) & (spread > _DEGREES / 2 * own)
    radians &= (spread < 4 * _DEGREES * own) & (own > 0.05)
    for found, units in ((degrees, "degrees radians"), (radians, "radians degrees")):
        if (found & moving).sum() > max(1, len(own) / 2):
            ours, theirs = units.split()
            raise MonitorError(
                f"{name}: its angles seem to be in {ours}, and those of {other} in {theirs}: their "
                "motions differ some 57 times in size. Use recordings in one unit."
            )


def check_angles(runs: Mapping[str, Transitions], layout: Layout) -> None:
    """Refuse degrees that would be taken for radians: within a run, or against the others."""
    joined = [(name, run.states) for name, run in runs.items()]
    typical = np.median([states.std(axis=0) for _, states in joined], axis=0)
    for name, states in joined if len(joined) > 2 else ():
        check_units(name, states, typical, "the other recordings")
    if len(joined) == 2:
        check_units(*joined[1], joined[0][1].std(axis=0), joined[0][0])
    for name, run in runs.items():
        for values, names, encoding in (
            (run.states, layout.state_names, layout.state_encoding),
            (run.actions, layout.action_names, layout.action_encoding),
        ):
            for at in set(encoding.angles) - set(encoding.degrees):
                steps = np.abs(np.diff(values[:, at]))[~run.starts[1:]]
                if (np.abs(steps - 360) < 30).any() and np.ptp(values[:, at]) <= 360:
                    raise MonitorError(
                        f"{name}: the angle `{names[at]}` jumps by 360, so it is in degrees. "
                        "Set `angle_unit: deg`."
                    )


def copied_actions(run: Transitions) -> dict[int, int]:
    """Map each action that only repeats a state, of this step or the next, to that state."""
    rows = np.linspace(0, len(run) - 1, min(len(run), 200)).astype(int)
    copies = {}
    for action, values in enumerate(run.actions[rows].T):
        moved = np.append(True, np.diff(values) != 0)  # at rest, a joint may be just on its target
        for states in (run.states[rows], run.next_states[rows]) if moved.sum() > 9 else ():
            same = np.isclose(states, values[:, None], 1e-6, 0)[moved].mean(axis=0)
            if same.max() > 0.95:
                copies[action] = int(same.argmax())
    return copies


def check_memory(path: Path, needed: float) -> None:
    """Refuse at once what would take more bytes than this computer, or its container, has."""
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if needed > limit:
        raise too_large(path)


def too_large(path: Path) -> MonitorError:
    """Make the error for a recording that does not fit in memory."""
    return MonitorError(
        f"{path}: it is too large for this computer's memory. Take a part of it with --start and "
        "--end, set a lower `rate`, or split the file."
    )
