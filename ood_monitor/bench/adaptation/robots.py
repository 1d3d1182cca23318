"""The G1 in three versions, and the runs that the benchmark takes of each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ood_monitor.files import atomic_output
from ood_monitor.model.folder import digest
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import Environment, find_environment
from ood_monitor.sim.faults import altered
from ood_monitor.sim.rollout import trial

SIMULATOR = ""
OTHER = "mass=1.05,friction=0.7,joint_friction=1.5,latency=0.006,sensor_noise=1.5"
LOADED = "payload=3"
FAULTS = (
    "gain:left_knee=0.8",
    "gain:left_knee=0.5",
    "gain:left_knee=0.15",
    "payload=10",
    "friction=0.1",
    "push=400,for=10",
    "bias:gyro_y=0.2",
    "offset:left_knee=0.1",
    "delay=1",
    "delay=3",
    "jam:left_knee",
)
MINUTE, ONSET, FAULTY_STEPS = 3000, 500, 1000  # steps
_REPEATS = 3


@dataclass(frozen=True)
class Robot:
    """One version of the G1. Runs are kept on disk, and no two purposes share a seed."""

    changes: str
    seed: int
    cache: Path

    @property
    def environment(self) -> Environment:
        """The G1 with the changes."""
        g1 = find_environment("g1")
        return altered(g1, self.changes) if self.changes else g1

    def training(self, minutes: int) -> list[Transitions]:
        """Return runs of a minute to learn from."""
        return [self.run(MINUTE, minute) for minute in range(minutes)]

    def healthy(self, minutes: int) -> list[Transitions]:
        """Return other runs of a minute."""
        return [self.run(MINUTE, 100 + minute) for minute in range(minutes)]

    def faulty(self) -> list[Transitions]:
        """Return three runs of each fault, which starts at `ONSET`. A fall ends a run."""
        faults = [fault for fault in FAULTS for _ in range(_REPEATS)]
        return [self.run(FAULTY_STEPS, 200 + at, fault) for at, fault in enumerate(faults)]

    def run(self, steps: int, number: int, fault: str | None = None) -> Transitions:
        """Return one run."""
        seed = 1000 * self.seed + number
        path = self.cache / f"{seed}-{steps}-{digest(f'{self.changes} {fault}'.encode())[:8]}.npz"
        if not path.is_file():
            run, _ = trial(self.environment, steps, seed, fault, ONSET)
            with atomic_output(path) as draft:
                np.savez(draft, **vars(run))
        with np.load(path) as arrays:
            return Transitions(**arrays)
