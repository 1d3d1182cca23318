"""What a fault does to commands, to the physics and to readings."""

from collections import deque

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.faults import Effect, Fault
from ood_monitor.sim.plant import Plant


class Injector:
    """Stands between the policy and the plant. At strength 0 it changes nothing."""

    def __init__(
        self, fault: Fault, environment: Environment, plant: Plant, rng: np.random.Generator
    ) -> None:
        self._effects, self._environment, self._plant = fault.effects, environment, plant
        self._rng = rng
        self._strength = 0.0
        self._delay = round(self._total("delay"))
        self._action_noise = self._total("action_noise")
        self._commands: deque[Floats] = deque(maxlen=self._delay + 1)
        self._last_sound: Floats | None = None

    def set_strength(self, strength: float) -> None:
        """Move every effect to this share of the way from nominal to its value."""
        if strength == self._strength:
            return
        self._strength = strength
        self._plant.push = strength * self._total("push")
        self._plant.jammed = strength * self._by_actuator("jam", 1.0) > 0
        self._plant.offsets = strength * self._by_actuator("offset")
        parameters = dict(self._environment.parameters)
        for effect in self._effects:
            if effect.kind in parameters:
                parameters[effect.kind] += strength * (effect.value - parameters[effect.kind])
        self._plant.configure(parameters)

    def new_episode(self) -> None:
        """Forget the commands still under way."""
        self._commands.clear()

    def actuate(self, command: Floats) -> tuple[Floats, Floats | None]:
        """Return the action that reaches the actuators, and their gains if any is off."""
        self._commands.append(command)
        if not self._strength:
            return command, None
        age = min(round(self._strength * self._delay), len(self._commands) - 1)
        action = self._commands[-1 - age]
        if self._action_noise:
            action = self._perturb(action, self._strength * self._action_noise)
        gains = np.ones(len(self._environment.actuators))
        for effect in self._of_kind("gain"):
            part = _part(gains, effect)
            upper = effect.value if effect.upper is None else effect.upper
            part *= 1 + self._strength * (self._rng.uniform(effect.value, upper, len(part)) - 1)
        return action, gains

    def sense(self, state: Floats) -> Floats:
        """Return what the sensors report for the true `state`."""
        if not self._strength or self._last_sound is None:
            self._last_sound = state
        if not self._strength:
            return state
        reading = state.copy()
        for effect in self._effects:
            if effect.kind == "noise":
                part = _part(reading, effect)
                part += self._rng.normal(0, self._strength * effect.value, len(part))
            elif effect.kind == "bias":
                reading[effect.index] += self._strength * effect.value
        for effect in self._of_kind("stuck"):
            reading[effect.index] *= 1 - self._strength
            reading[effect.index] += self._strength * self._last_sound[effect.index]
        return reading

    def _perturb(self, action: Floats, share: float) -> Floats:
        environment, rng = self._environment, self._rng
        if not environment.discrete:
            return action + rng.normal(0, share * 2 * environment.action_limit, len(action))
        if rng.random() < share:
            return np.array([float(rng.integers(environment.choices))])
        return action

    def _of_kind(self, kind: str) -> list[Effect]:
        return [effect for effect in self._effects if effect.kind == kind]

    def _by_actuator(self, kind: str, value: float | None = None) -> Floats:
        values = np.zeros(len(self._environment.actuators))
        for effect in self._of_kind(kind):
            _part(values, effect)[:] = effect.value if value is None else value
        return values

    def _total(self, kind: str) -> float:
        return sum(effect.value for effect in self._of_kind(kind))


def _part(values: Floats, effect: Effect) -> Floats:
    """Return a view of the entries that `effect` acts on."""
    return values if effect.index is None else values[effect.index : effect.index + 1]
