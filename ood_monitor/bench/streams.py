"""Simulated runs and default models for the benchmarks, kept on disk since they take minutes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ood_monitor import sim
from ood_monitor.bench.version import code_version
from ood_monitor.files import atomic_output
from ood_monitor.model.folder import MANIFEST, Model, digest
from ood_monitor.progress import Report, silent
from ood_monitor.robot.description import gym_description
from ood_monitor.robot.layout import gym_layout
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.policy import policy_path
from ood_monitor.sim.rollout import rollout
from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings

PIECE = 50_000  # steps in memory at once


@dataclass(frozen=True)
class Streams:
    """One environment under one policy."""

    environment: Environment
    policies: Path | None
    cache: Path

    @property
    def folder(self) -> Path:
        """Where this environment's and policy's files are kept."""
        policy = digest(policy_path(self.environment, self.policies).read_bytes())
        return self.cache / f"{self.environment.name}-{policy[:12]}"

    def nominal(self, steps: int, seed: int) -> Iterator[Transitions]:
        """Yield `steps` nominal steps in pieces, each a run with the next seed."""
        for piece, first in enumerate(range(0, steps, PIECE)):
            yield self.run(min(PIECE, steps - first), seed + piece)

    def run(self, steps: int, seed: int, fault: str | None = None, at: int = 0) -> Transitions:
        """Return one run, with `fault` from step `at`."""
        key = f"{fault} {at} {code_version(Path(sim.__file__).parent)}"
        path = self.folder / f"{seed}-{steps}-{digest(key.encode())[:8]}.npz"
        if not path.is_file():
            run = rollout(self.environment, steps, seed, self.policies, fault, at)
            with atomic_output(path) as draft:
                np.savez(draft, **vars(run))
        with np.load(path) as arrays:
            return Transitions(**arrays)

    def model(self, steps: int, settings: Settings, report: Report = silent) -> Model:
        """Return the model that `train` makes of one run with the settings' seed."""
        env = self.environment
        signals = env.state_names, env.action_names, env.discrete, env.rate

        def train() -> Model:
            runs = [self.run(steps, settings.seed)]
            return fit_model(
                runs, gym_description(*signals), gym_layout(*signals), settings, report
            )

        return cached_model(self.folder / f"model-{steps}", settings, train)


def cached_model(stem: Path, key: object, make: Callable[[], Model]) -> Model:
    """Return `make()`, from a folder named after `stem` and `key` if this code made it before."""
    folder = stem.with_name(f"{stem.name}-{digest(repr((key, code_version())).encode())[:8]}")
    if not (folder / MANIFEST).is_file():
        make().save(folder)
    return Model.load(folder)
