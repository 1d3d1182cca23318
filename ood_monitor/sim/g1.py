"""Unitree's G1 humanoid and its published walking policy, both read from the data folder."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.special import expit

from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.controller import Controller
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.servos import ServoRobot

REST = np.tile([-0.1, 0.0, 0.0, 0.3, -0.2, 0.0], 2)  # rad
_START_HEIGHT, _FALLEN_HEIGHT, _FALLEN_LEAN = 0.785, 0.45, 1.0  # m, m, rad
_GAIT_PERIOD = 0.8  # s
# The walking command: forwards and sideways in m/s, and turning in rad/s.
_SLOWEST, _FASTEST = np.array([-0.5, -0.3, -0.6]), np.array([0.9, 0.3, 0.6])
_COMMAND_SCALE = np.array([2.0, 2.0, 0.25])
_ACCELERATION = 1.5  # the most that a command changes in a second


def _data_file(name: str) -> Path:
    path = Path(os.environ.get("OOD_MONITOR_DATA", "../shared")).expanduser() / "g1" / name
    if not path.is_file():
        raise MonitorError(
            f"{path}: no such file. The G1 is Unitree's and does not ship with this package: "
            "set OOD_MONITOR_DATA to the folder that holds g1/ (see docs/start.md)."
        )
    return path


class G1(ServoRobot):
    """Twelve leg joints and an IMU in the pelvis. Only the feet touch the floor."""

    stiffness = np.tile([100.0, 100.0, 100.0, 150.0, 40.0, 40.0], 2)
    damping = np.tile([2.0, 2.0, 2.0, 4.0, 2.0, 2.0], 2)
    noise = np.repeat([0.001, 0.05, 0.02, 0.005], [12, 12, 3, 3])
    carrier = "pelvis"

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment, _data_file("g1_12dof_nomesh.xml").read_text("utf-8"))

    @property
    def position(self) -> Floats:
        """Where the pelvis is, in metres."""
        return np.array(self._data.qpos[:3])

    def configure(self, parameters: Mapping[str, float]) -> None:
        """Also set the floor's friction, and how the IMU is mounted."""
        super().configure(parameters)
        self._model.geom_friction[:, 0] = parameters["friction"]
        mount = np.empty(4)
        self._mujoco.mju_euler2Quat(
            mount, [parameters["imu_roll"], parameters["imu_pitch"], 0], "xyz"
        )
        self._mount = self._rotation(mount)

    def _place(self) -> None:
        self._data.qpos[2] = _START_HEIGHT
        self._angles[:] = REST

    def _other_readings(self) -> Floats:
        return np.concatenate((self._data.qvel[3:6] @ self._mount, self._down() @ self._mount))

    def _fallen(self) -> bool:
        return bool(
            self._data.qpos[2] < _FALLEN_HEIGHT or -self._down()[2] < math.cos(_FALLEN_LEAN)
        )

    def _down(self) -> Floats:
        """Return gravity's direction in the pelvis's frame."""
        return np.asarray(-self._rotation(self._data.qpos[3:7])[2])

    def _rotation(self, quaternion: Floats) -> Floats:
        matrix = np.empty(9)
        self._mujoco.mju_quat2Mat(matrix, quaternion)
        return matrix.reshape(3, 3)


class Walk(Controller):
    """The LSTM policy, given a new walking command every 2 to 6 s. Halted, it walks in place."""

    def __init__(self, environment: Environment, seed: int = 0) -> None:
        super().__init__(environment, seed)
        with np.load(self.source()) as file:
            weights = {name: file[name].astype(np.float64) for name in file}
        self._gates = np.hstack((weights["memory.weight_ih_l0"], weights["memory.weight_hh_l0"]))
        self._gate_bias = weights["memory.bias_ih_l0"] + weights["memory.bias_hh_l0"]
        self._actor = [(weights[f"actor.{n}.weight"], weights[f"actor.{n}.bias"]) for n in (0, 2)]

    @classmethod
    def source(cls) -> Path:
        """Return the policy's weights."""
        return _data_file("g1_policy.npz")

    def new_episode(self) -> None:
        """Start from a standstill, with an empty memory."""
        self._hidden, self._cell = np.zeros((2, len(self._gate_bias) // 4))
        self.wish, self._goal = np.zeros((2, 3))
        self._output = np.zeros(len(REST))
        self._time = self._next_goal = 0.0

    def __call__(self, state: Floats) -> Floats:
        """Return the joints' targets."""
        self._steer()
        command = self.wish if self.steered is None else self.steered
        phase = 2 * math.pi * self._time / _GAIT_PERIOD
        self._time += 1 / self._environment.rate
        angles, speeds, gyro, down = state[:12], state[12:24], state[24:27], state[27:]
        observation = (
            *(0.25 * gyro, down, _COMMAND_SCALE * command, angles - REST, 0.05 * speeds),
            *(self._output, [math.sin(phase), math.cos(phase)]),
        )
        gates = self._gates @ np.concatenate((*observation, self._hidden)) + self._gate_bias
        write, keep, content, show = gates.reshape(4, -1)
        self._cell = expit(keep) * self._cell + expit(write) * np.tanh(content)
        self._hidden = expit(show) * np.tanh(self._cell)
        (first, first_bias), (last, last_bias) = self._actor
        layer = first @ self._hidden + first_bias
        self._output = last @ np.where(layer > 0, layer, np.expm1(layer)) + last_bias
        return np.asarray(REST + 0.25 * self._output)

    def _steer(self) -> None:
        if self._time >= self._next_goal:
            self._goal = self._rng.uniform(_SLOWEST, _FASTEST)
            self._next_goal = self._time + self._rng.uniform(2, 6)
        most = _ACCELERATION / self._environment.rate
        wanted = 0.0 if self.halted else self._goal
        self.wish = self.wish + np.minimum(np.maximum(wanted - self.wish, -most), most)
