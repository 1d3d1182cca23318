"""What a simulation needs from the physics."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.sim.environments import Environment

_log = logging.getLogger(__name__)


class Plant(ABC):
    """A robot and its world."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.push = 0.0  # newtons along the world's x axis
        self.limp = False  # servos only damp, and no longer pull towards their targets
        # Of each joint that has a servo: whether it is seized, and its encoder's error in radians.
        self.jammed: Flags = np.zeros(len(environment.actuators), bool)
        self.offsets: Floats = np.zeros(len(environment.actuators))

    @abstractmethod
    def reset(self, seed: int | None) -> Floats:
        """Start an episode and return its state. Without a seed the random stream goes on."""

    @abstractmethod
    def configure(self, parameters: Mapping[str, float]) -> None:
        """Set all of the environment's parameters, with effect from the next step."""

    @abstractmethod
    def step(self, action: Floats, gains: Floats | None) -> tuple[Floats, float, bool]:
        """Step with one gain per actuator. Return the state, reward, and whether it has ended."""

    @abstractmethod
    def set_velocity(self, name: str, value: float) -> None:
        """Set one of the environment's `velocities`, in the units of the state."""


def import_mujoco() -> Any:
    """Return MuJoCo, told to log its warnings rather than print them and write them to a file."""
    import mujoco

    mujoco.set_mju_user_warning(_log.info)
    return mujoco
