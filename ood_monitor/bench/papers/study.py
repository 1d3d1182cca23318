"""What a benchmark run is told, its seeds, and the cache that lets it resume."""

import json
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ood_monitor.bench.version import code_version
from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output
from ood_monitor.model.folder import digest
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import Environment, find_environment
from ood_monitor.sim.policy import Policy, policy_path

Record = dict[str, Any]  # what JSON holds


@dataclass(frozen=True)
class Study:
    """One paper's protocol in one environment."""

    paper: str
    environment: Environment
    policies: Path | None
    cache: Path
    seed: int
    training_steps: int
    effort: float  # scales every network's gradient steps

    @property
    def name(self) -> str:
        """The environment's short name."""
        return self.environment.name

    def seed_for(self, *purpose: object) -> int:
        """Return a seed that depends on `purpose`, and on no size or order of work."""
        return zlib.crc32(repr((self.seed, self.paper, self.name, *purpose)).encode())

    def record(self, name: str, sizes: object, measure: Callable[[], Record], redo: bool) -> Record:
        """Return the cached result for `name` at these `sizes`, or measure it."""
        path = self._path(name, (sizes, self.training_steps, self.effort), ".json")
        if redo or not path.exists():
            result = measure()
            with atomic_output(path) as draft:
                draft.write_text(json.dumps(result))
        record: Record = _read(path, lambda: json.loads(path.read_text()))
        return record

    def runs(
        self, name: str, sizes: object, simulate: Callable[[], Sequence[Transitions]]
    ) -> list[Transitions]:
        """Return the cached runs, or simulate them: every method sees the same ones."""
        path = self._path(name, sizes, ".npz")
        if not path.exists():
            parts = simulate()
            joined = vars(Transitions.join(parts))
            with atomic_output(path) as draft:
                np.savez(draft, edges=np.cumsum([0, *map(len, parts)]), **joined)

        def load() -> list[Transitions]:
            with np.load(path) as arrays:
                whole = Transitions(*(arrays[field.name] for field in fields(Transitions)))
                edges = arrays["edges"]
            return [whole[first:end] for first, end in pairwise(edges)]

        runs: list[Transitions] = _read(path, load)
        return runs

    def describe(self) -> Record:
        """Return what a reader of the results needs to repeat them."""
        return {
            "policy": self._policy_hash()[:12],
            "shipped_policy": self.policies is None,
            "seed": self.seed,
            "training_steps": self.training_steps,
            "effort": self.effort,
        }

    def _policy_hash(self) -> str:
        return digest(policy_path(self.environment, self.policies).read_bytes())

    def _path(self, name: str, sizes: object, suffix: str) -> Path:
        key = digest(repr((code_version(), self._policy_hash(), self.seed, sizes)).encode())
        return self.cache / self.paper / self.name / f"{name}-{key[:12]}{suffix}"


def choose(what: str, given: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """Return the `known` names that are `given`, singly or with commas; all if none is."""
    names = {name for text in given or () for name in text.lower().replace(",", " ").split()}
    if unknown := names - set(known):
        raise MonitorError(
            f"{what}: this benchmark has no `{min(unknown)}`. Choose from: {', '.join(known)}."
        )
    return [name for name in known if name in names or not names]


def choose_environments(
    given: Sequence[str] | None, known: Collection[str], policies: Path | None, cotd: bool
) -> list[Environment]:
    """Return the environments to run, having checked that each has a policy."""
    names = choose("ENV", [find_environment(name).name for name in given or ()], known)
    environments = [find_environment(name, cotd=cotd) for name in names]
    for environment in environments:
        Policy(environment, policies)
    return environments


def _read(path: Path, load: Callable[[], Any]) -> Any:
    try:
        return load()
    except Exception as error:  # json, zipfile and numpy share no narrower base
        raise MonitorError(f"{path}: this cache entry is damaged ({error}). Delete it.") from error
