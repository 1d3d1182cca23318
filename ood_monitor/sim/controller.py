"""What a simulation needs from whatever drives the robot."""

import inspect
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.environments import Environment


class Controller(ABC):
    """Answers each state with a command. It is called once a step, so it can keep time."""

    def __init__(self, environment: Environment, seed: int = 0) -> None:
        self._environment = environment
        self._rng = np.random.default_rng([seed, 2])  # apart from the plant's and the fault's
        self.halted = False  # a controller that has a task then stays where it is
        self.wish: Floats = np.zeros(0)  # the velocity that a walking controller's script asks for
        self.steered: Floats | None = None  # a velocity to walk at instead

    @classmethod
    def source(cls) -> Path:
        """Return the file that decides how it behaves; benchmarks key their caches on it."""
        return Path(inspect.getfile(cls))

    def new_episode(self) -> None:  # noqa: B027
        """Forget the episode before, if it remembers anything."""

    @abstractmethod
    def __call__(self, state: Floats) -> Floats:
        """Return the command for `state`."""
