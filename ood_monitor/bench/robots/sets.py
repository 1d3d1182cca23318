"""The real robots' recordings: which are healthy, which belong together, and when faults begin."""

import csv
import gzip
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.recordings.dataset import Dataset, load_dataset
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import load_description
from ood_monitor.robot.transitions import Transitions

ROBOTS = ("acrobot", "rosa", "haizhe", "crazyflie", "husky", "lerobot")
# The robots with no healthy runs set aside: their nominal folder, and each session's runs in it.
_SESSIONS: dict[str, tuple[str, list[tuple[int, ...]]]] = {
    "crazyflie": ("normal_flight", [(0, 1), (2, 3, 4), (5, 6), (7, 8, 9), (10, 11)]),
    "husky": ("ASPHALT", [(run,) for run in range(7)]),  # its data names no sessions
}
_TRAINING_EPISODES = 70
_ELBOW = "kRightElbow"
_OFFSET, _JITTER = 0.1, 0.05  # rad


class Trial(NamedTuple):
    """A run, and the second from which a stop counts."""

    run: Transitions
    onset: float = 0.0


@dataclass(frozen=True)
class Recorded:
    """One robot's recordings."""

    nominal: Dataset
    held_out: list[list[str]]  # for each model, the nominal runs that it is tested on instead
    faulty: dict[str, list[Trial]]

    def splits(self) -> Iterator[tuple[dict[str, Transitions], list[Trial]]]:
        """Yield each model's training runs and its healthy trials."""
        runs = self.nominal.runs
        for held in self.held_out:
            training = {name: run for name, run in runs.items() if name not in held}
            yield training, [Trial(runs[name]) for name in held]


def read_robot(robot: str, data: Path) -> Recorded:
    """Read one of `ROBOTS` from the data folder."""
    folder = data / "logs" / robot if robot == "lerobot" else data / "recordings" / robot
    if not folder.is_dir():
        raise MonitorError(f"{folder}: no such folder. Set OOD_MONITOR_DATA.")
    if robot == "lerobot":
        return _edited_episodes(folder)
    own, sessions = _SESSIONS.get(robot, ("train", []))
    config = share_dir() / "config" / "benchmarks" / f"{robot}.yaml"
    description = load_description(config if sessions else folder / "robot.yaml")

    def paths(name: str) -> list[Path]:
        return [each.path for each in find_recordings([folder / name], description)]

    nominal = load_dataset(paths(own), description)
    others = {
        each.name: load_dataset(paths(each.name), description, layout=nominal.layout).runs
        for each in sorted(folder.iterdir())
        if each.is_dir() and each.name != own
    }
    names, healthy = list(nominal.runs), others.pop("healthy", {})
    held_out = [[names[at] for at in session] for session in sessions] or [list(healthy)]
    faulty = {
        fault: [Trial(run, 0.0 if sessions else _onset(name)) for name, run in runs.items()]
        for fault, runs in others.items()
    }
    return Recorded(replace(nominal, runs=nominal.runs | healthy), held_out, faulty)


def _onset(path: str) -> float:
    """Return the second at which the column `fault` first marks a row."""
    with gzip.open(path, "rt") as file:
        rows = [(float(row["t"]), float(row["fault"])) for row in csv.DictReader(file)]
    return next((time for time, fault in rows if fault), rows[0][0]) - rows[0][0]


def _edited_episodes(folder: Path) -> Recorded:
    """Edit faults of one elbow into the later episodes, from a third of the way through each."""
    nominal = load_dataset([folder], None)
    layout, held = nominal.layout, list(nominal.runs)[_TRAINING_EPISODES:]
    state, command = (
        next(at for at, name in enumerate(names) if name.endswith(_ELBOW))
        for names in (layout.state_names, layout.action_names)
    )

    def edit(fault: str, run: Transitions, seed: int) -> Trial:
        at = len(run) // 3
        states, actions = np.vstack((run.states, run.next_states[-1:])), run.actions.copy()
        if fault == "frozen elbow":
            states[at:, state] = states[at, state]
        elif fault == "elbow 0.1 rad off":
            states[at + 1 :, state] += _OFFSET
        else:
            actions[at:, command] += np.random.default_rng(seed).normal(0, _JITTER, len(run) - at)
        edited = replace(run, states=states[:-1], actions=actions, next_states=states[1:])
        return Trial(edited, float(run.times[at]))

    faulty = {
        fault: [edit(fault, nominal.runs[name], seed) for seed, name in enumerate(held)]
        for fault in ("frozen elbow", "elbow 0.1 rad off", "elbow command jitter of 0.05 rad")
    }
    return Recorded(nominal, [held], faulty)
