"""A policy driving a plant, one step at a time, with a fault from a chosen step."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.faults import Fault, parse_fault
from ood_monitor.sim.injection import Injector
from ood_monitor.sim.plants import make_plant
from ood_monitor.sim.policy import make_controller


class Simulation:
    """A closed loop. Call `step` until `done`, then `new_episode`.

    Steps count from 0 across episodes. Step `fault_at` is the first that the fault touches; up to
    it, the run equals the nominal run of the same seed. `start` gives velocities, by state name,
    at which every episode begins.
    """

    state: Floats  # what the sensors report now
    action: Floats  # the policy's command for `state`, before any fault acts on it; can be replaced
    done: bool  # the episode has ended, by itself or at its time limit
    fell: bool  # it has ended in a fall
    episode_return: float

    def __init__(
        self,
        environment: Environment,
        policy: Path | None = None,
        seed: int = 0,
        fault: Fault | str | None = None,
        fault_at: int = 0,
        start: Mapping[str, float] | None = None,
    ) -> None:
        self.environment = environment
        self.fault = parse_fault(fault, environment) if isinstance(fault, str) else fault
        self.fault_at = fault_at
        self.steps = 0
        self.episode = -1
        self.falls: list[float] = []  # seconds from the first step
        self._seed = seed
        self._start = dict(start or {})
        if seed < 0:
            raise MonitorError(f"The seed is {seed}. Give a whole number from 0.")
        if unknown := set(self._start) - set(environment.velocities):
            raise MonitorError(
                f"{environment.name} cannot start at a given `{min(unknown)}`. "
                f"Choose from: {', '.join(environment.velocities)}."
            )
        self.controller = make_controller(environment, policy, seed)
        self.plant = make_plant(environment)
        self._fault = self.fault or Fault("", (), duration=0)
        # A stream of its own, so that drawing noise does not shift the environment's draws.
        rng = np.random.default_rng([seed, 1])
        self._injector = Injector(self._fault, environment, self.plant, rng)
        self.new_episode()

    def halt(self, halted: bool = True) -> None:
        """From the next `action` on, have the arm stand still or the G1 walk in place, or go on."""
        self.controller.halted = halted

    def new_episode(self) -> None:
        """Put the robot at a new start. The jump to this `state` is not a transition."""
        self._update_fault()
        self._injector.new_episode()
        self.controller.new_episode()
        self.episode += 1
        state = self.plant.reset(self._seed if self.episode == 0 else None)
        for name, value in self._start.items():
            self.plant.set_velocity(name, value)
            state[self.environment.state_names.index(name)] = value
        self._last_step = self.steps + self.environment.episode_steps
        self.done, self.fell, self.episode_return = False, False, 0.0
        self._observe(state)

    def step(self) -> None:
        """Apply `action`, then update `state`, `action`, `done` and `fell`."""
        self._update_fault()
        state, reward, ended = self.plant.step(*self._injector.actuate(self.action))
        self.steps += 1
        self.episode_return += reward
        self.fell = ended and self.environment.can_fall
        if self.fell:
            self.falls.append(self.steps / self.environment.rate)
        self.done = ended or self.steps >= self._last_step
        self._observe(state)

    def _update_fault(self) -> None:
        self._injector.set_strength(self._fault.strength(self.steps - self.fault_at))

    def _observe(self, state: Floats) -> None:
        self.state = self._injector.sense(state)
        self.action = self.controller(self.state)
