"""A MuJoCo robot with a position servo on each joint: torque = kp (target - angle) - kd speed."""

from abc import abstractmethod
from collections import deque
from collections.abc import Mapping

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.faults import LONGEST_LATENCY
from ood_monitor.sim.plant import Plant, import_mujoco

TICK = 0.002  # seconds a step of the physics and the servos
_SEIZED = 1e8  # kg m^2: a rotor that no torque can turn. Friction would let a joint creep.


class ServoRobot(Plant):
    """The model's joints and actuators must be in the order of the environment's actions."""

    stiffness: Floats  # kp, N m / rad
    damping: Floats  # kd, N m s / rad
    noise: Floats  # the deviation of each reading
    carrier: str  # the body that takes payloads and pushes

    def __init__(self, environment: Environment, xml: str) -> None:
        super().__init__(environment)
        self._mujoco = import_mujoco()
        model = self._model = self._mujoco.MjModel.from_xml_string(xml)
        model.opt.timestep = TICK
        model.actuator_biastype[:] = self._mujoco.mjtBias.mjBIAS_AFFINE
        self._data, self._scratch = self._mujoco.MjData(model), self._mujoco.MjData(model)
        self._angles, self._speeds = self._data.qpos[-model.nu :], self._data.qvel[-model.nu :]
        self._rotors = model.dof_armature[-model.nu :]
        self._carrier = model.body(self.carrier).id
        self._built = {
            name: getattr(model, name).copy()
            for name in ("body_mass", "body_inertia", "dof_frictionloss", "dof_armature")
        }
        self._ticks = round(1 / (environment.rate * TICK))
        self._targets: deque[Floats] = deque(maxlen=round(LONGEST_LATENCY * environment.rate) + 2)
        self._rng = np.random.default_rng(0)

    def reset(self, seed: int | None) -> Floats:
        """Start an episode and return its state."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._mujoco.mj_resetData(self._model, self._data)
        self._targets.clear()
        self._set_servos(1.0)
        self._place()
        return self._read()

    def configure(self, parameters: Mapping[str, float]) -> None:
        """Set all of the environment's parameters."""
        model, built = self._model, self._built
        model.opt.gravity[2] = -parameters["gravity"]
        model.body_mass[:] = built["body_mass"] * parameters["mass"]
        model.body_mass[self._carrier] += parameters["payload"]
        model.body_inertia[:] = built["body_inertia"] * parameters["mass"]
        model.dof_frictionloss[:] = built["dof_frictionloss"] * parameters["joint_friction"]
        model.dof_armature[:] = built[
            "dof_armature"
        ]  # a seized rotor would skew the solver's scales
        self._mujoco.mj_setConst(model, self._scratch)
        self._late_ticks = round(parameters["latency"] / TICK)
        self._noise = self.noise * parameters["sensor_noise"]

    def step(self, action: Floats, gains: Floats | None) -> tuple[Floats, float, bool]:
        """Run the servos towards `action` for one period; a gain scales a servo's torque."""
        self._set_servos(1.0 if gains is None else gains)
        self._rotors[:] = self._built["dof_armature"][-len(action) :] + _SEIZED * self.jammed
        self._speeds[self.jammed] = 0
        self._data.xfrc_applied[self._carrier, 0] = self.push
        self._targets.appendleft(action)
        age, early = divmod(self._late_ticks, self._ticks)
        self._drive(age + 1, early)
        self._drive(age, self._ticks - early)
        return self._read(), 0.0, self._fallen()

    def set_velocity(self, name: str, value: float) -> None:
        """Set one joint's speed."""
        self._speeds[self._environment.velocities.index(name)] = value

    def _set_servos(self, gains: Floats | float) -> None:
        model = self._model
        model.actuator_gainprm[:, 0] = 0.0 if self.limp else gains * self.stiffness
        model.actuator_biasprm[:, 1] = -model.actuator_gainprm[:, 0]
        model.actuator_biasprm[:, 2] = -gains * self.damping

    def _drive(self, age: int, ticks: int) -> None:
        """Hold the target of `age` steps ago, in one call so that no Python runs between ticks."""
        if ticks:
            self._data.ctrl[:] = self._targets[min(age, len(self._targets) - 1)] - self.offsets
            self._mujoco.mj_step(self._model, self._data, ticks)

    def _read(self) -> Floats:
        true = np.concatenate((self._angles + self.offsets, self._speeds, self._other_readings()))
        return true + self._noise * self._rng.standard_normal(len(true))

    def _fallen(self) -> bool:
        return False

    @abstractmethod
    def _place(self) -> None:
        """Put the robot in its starting pose."""

    @abstractmethod
    def _other_readings(self) -> Floats:
        """Return the states that follow the joints' angles and speeds."""
