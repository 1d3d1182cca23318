"""What the benchmarks share: simulated runs, models trained as a user would, AUCs and tables."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import ood_monitor
from ood_monitor import Monitor
from ood_monitor.recordings.npz import write_npz
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.policy import policy_path
from ood_monitor.sim.rollout import rollout
from ood_monitor.training.settings import Settings

DATA = Path(os.environ.get("OOD_MONITOR_DATA", "../shared")).expanduser()
CACHE = Path.home() / ".cache/ood_monitor/benchmarks"
TRAINING_STEPS = 20_000
RECORDINGS = 10  # to train on. Their seeds count from 0, so other runs take seeds from 1000.


def policies(robot: Environment) -> Path | None:
    """Return the folder of outside policies, or None for a robot that has its own."""
    return None if robot.servos else DATA / "policies"


def simulate(
    robot: Environment, steps: int, seed: int, fault: str | None = None, at: int = 0
) -> Transitions:
    """Return one run, with `fault` from step `at`."""
    return rollout(robot, steps, seed, policies(robot), fault, at)


def cached(name: str, inputs: object, train: Callable[[], Monitor]) -> Path:
    """Return the folder of `train`'s model. It is kept until `inputs` or our code change."""
    key = hashlib.sha256(repr(inputs).encode())
    for package in ("inputs", "model", "robot", "scoring", "sim", "training"):
        for file in sorted((Path(ood_monitor.__file__).parent / package).rglob("*.py")):
            key.update(file.read_bytes())
    folder = CACHE / f"{name}-{key.hexdigest()[:12]}"
    if not folder.is_dir():
        train().save(folder)
    return folder


def trained(robot: Environment, steps: int = TRAINING_STEPS, **flags: Any) -> Path:
    """Return the folder of the model that `train` makes of so many healthy steps."""

    def train() -> Monitor:
        signals = robot.state_names, robot.action_names, robot.discrete, robot.rate
        with tempfile.TemporaryDirectory() as scratch:
            for seed in range(RECORDINGS):
                run = simulate(robot, steps // RECORDINGS, seed)
                write_npz(Path(scratch, f"{seed}.npz"), run, *signals)
            return ood_monitor.train(scratch, **flags)

    policy = policy_path(robot, policies(robot)).read_bytes()
    return cached(robot.name, (robot, steps, flags, policy), train)


def leaving_out(detector: str) -> dict[str, Any]:
    """Return the flags of `train` for the default detectors but one; none for no `detector`."""
    chosen = [each for each in Settings.detectors if each != detector]
    return {"detectors": chosen} if detector else {}


def auc(healthy: ArrayLike, faulty: ArrayLike) -> float:
    """Return the chance that a faulty score is above a healthy one. A tie counts half."""
    ordered, faulty = np.sort(healthy, axis=None), np.ravel(faulty)
    below, up_to = (np.searchsorted(ordered, faulty, side) for side in ("left", "right"))
    return float((below + up_to).mean() / (2 * len(ordered)))


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it has been measured."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
