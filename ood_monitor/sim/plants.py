"""The physics: Gymnasium's bare environments, with parameters that can change mid-episode."""

import copy
import math
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.arm import Arm
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.g1 import G1
from ood_monitor.sim.plant import Plant, import_mujoco


class _Gymnasium(Plant):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        try:
            self._env: Any = gymnasium.make(environment.id).unwrapped
        except gymnasium.error.DependencyNotInstalled as error:
            raise (error.__cause__ or error) from None  # the command line explains a missing module

    def reset(self, seed: int | None) -> Floats:
        return np.asarray(self._env.reset(seed=seed)[0], np.float64)

    def _advance(self, action: Floats | int) -> tuple[Floats, float, bool]:
        state, reward, terminated, _, _ = self._env.step(action)
        return np.asarray(state, np.float64), float(reward), bool(terminated)


class _CartPole(_Gymnasium):
    def configure(self, parameters: Mapping[str, float]) -> None:
        env = self._env
        self._force = parameters["force"]
        env.gravity, env.length = parameters["gravity"], parameters["pole_length"]
        env.masscart, env.masspole = parameters["cart_mass"], parameters["pole_mass"]
        env.total_mass = env.masspole + env.masscart
        env.polemass_length = env.masspole * env.length

    def step(self, action: Floats, gains: Floats | None) -> tuple[Floats, float, bool]:
        right = int(action[0])
        force = self._force if gains is None else self._force * gains[0]
        self._env.force_mag = force + (self.push if right else -self.push)
        return self._advance(right)

    def set_velocity(self, name: str, value: float) -> None:
        self._env.state[self._environment.state_names.index(name)] = value


class _Pendulum(_Gymnasium):
    def configure(self, parameters: Mapping[str, float]) -> None:
        env = self._env
        env.g, env.m, env.l = parameters["gravity"], parameters["mass"], parameters["length"]
        env.max_speed = parameters["max_speed"]

    def step(self, action: Floats, gains: Floats | None) -> tuple[Floats, float, bool]:
        env = self._env
        if self.push:
            # A force at the tip of a rod of inertia m l^2 / 3; its angle grows towards -x.
            env.state[1] -= 3 * self.push * math.cos(env.state[0]) / (env.m * env.l) * env.dt
        return self._advance(action if gains is None else action * gains)

    def set_velocity(self, name: str, value: float) -> None:  # noqa: ARG002
        self._env.state[1] = value


class _LunarLander(_Gymnasium):
    def __init__(self, environment: Environment) -> None:
        with warnings.catch_warnings():
            # Box2D's bindings warn on import, and crash where that warning is an error.
            warnings.simplefilter("ignore", DeprecationWarning)
            super().__init__(environment)

    def reset(self, seed: int | None) -> Floats:
        self._env.wind_idx = None
        return super().reset(seed)

    def configure(self, parameters: Mapping[str, float]) -> None:
        env = self._env
        env.gravity = -parameters["gravity"]
        env.world.gravity = (0, env.gravity)
        env.wind_power, env.turbulence_power = parameters["wind"], parameters["turbulence"]
        env.enable_wind = bool(env.wind_power or env.turbulence_power)

    def step(self, action: Floats, gains: Floats | None) -> tuple[Floats, float, bool]:
        env, engine = self._env, int(action[0])
        lander = env.lander
        if env.enable_wind and env.wind_idx is None:
            # Gymnasium draws the wind's phase only at a reset. A copy leaves its stream as it is.
            env.wind_idx, env.torque_idx = copy.deepcopy(env.np_random).integers(-9999, 9999, 2)
        if self.push:
            lander.ApplyForceToCenter((self.push, 0.0), True)
        if gains is None or not engine:
            return self._advance(engine)
        # The engines' power is a constant of Gymnasium's module, so scale the impulse itself.
        gain, fire = gains[engine - 1], lander.ApplyLinearImpulse
        lander.ApplyLinearImpulse = lambda kick, *at: fire((kick[0] * gain, kick[1] * gain), *at)
        try:
            return self._advance(engine)
        finally:
            del lander.ApplyLinearImpulse

    def set_velocity(self, name: str, value: float) -> None:
        # Gymnasium reports metres a second over 5 and 7.5, and radians a second over 2.5.
        lander = self._env.lander
        (x, y), spin = lander.linearVelocity, lander.angularVelocity
        x = 5 * value if name == "x_velocity" else x
        y = 7.5 * value if name == "y_velocity" else y
        spin = 2.5 * value if name == "angular_velocity" else spin
        lander.linearVelocity, lander.angularVelocity = (x, y), spin
        for leg in self._env.legs:
            leg.linearVelocity = lander.GetLinearVelocityFromWorldPoint(leg.worldCenter)
            leg.angularVelocity = spin


class _Mujoco(_Gymnasium):
    def __init__(self, environment: Environment) -> None:
        import_mujoco()
        super().__init__(environment)
        self._gears = self._env.model.actuator_gear.copy()
        self._force_on_torso = self._env.data.body("torso").xfrc_applied

    def configure(self, parameters: Mapping[str, float]) -> None:
        model = self._env.model
        model.opt.gravity[2] = -parameters["gravity"]
        model.actuator_gear[:] = self._gears * parameters["torque"]

    def step(self, action: Floats, gains: Floats | None) -> tuple[Floats, float, bool]:
        self._force_on_torso[0] = self.push
        return self._advance(action if gains is None else action * gains)

    def set_velocity(self, name: str, value: float) -> None:
        data = self._env.data
        data.qvel[self._environment.velocities.index(name)] = value
        self._env.set_state(data.qpos, data.qvel)


def make_plant(environment: Environment) -> Plant:
    """Build the plant of `environment`, at its nominal parameters."""
    kinds: dict[str, type[Plant]] = {
        "cartpole": _CartPole,
        "pendulum": _Pendulum,
        "lunarlander": _LunarLander,
        "g1": G1,
        "arm": Arm,
    }
    plant = kinds.get(environment.name, _Mujoco)(environment)
    plant.configure(environment.parameters)
    return plant
