"""A six-joint arm of 16 kg and 0.9 m reach, and a controller that moves it from pose to pose."""

from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.controller import Controller
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.servos import ServoRobot


class _Link(NamedTuple):
    axis: str  # of the joint at its start; at angle 0 every link but the first points along x
    tip: str  # m: where the next link starts
    mass: float  # kg
    rotor: float  # kg m^2, as felt through the gear
    friction: float  # N m
    most_torque: float  # N m
    stiffness: float  # N m / rad
    damping: float  # N m s / rad
    home: float  # rad
    travel: float  # rad to either side of home


_LINKS = (
    _Link("0 0 1", "0 0 0.15", 4.0, 0.6, 2.0, 150, 1200, 90, 0.0, 1.4),
    _Link("0 1 0", "0.4 0 0", 5.0, 0.6, 2.5, 150, 1500, 100, -0.9, 0.6),
    _Link("0 1 0", "0.32 0 0", 3.0, 0.4, 1.5, 100, 900, 50, 1.3, 0.7),
    _Link("0 1 0", "0.07 0 0", 1.4, 0.1, 0.5, 28, 200, 10, 0.4, 0.9),
    _Link("0 0 1", "0.06 0 0", 1.2, 0.1, 0.4, 28, 150, 8, 0.0, 1.0),
    _Link("1 0 0", "0.05 0 0.03", 0.9, 0.1, 0.3, 28, 100, 6, 0.0, 1.5),
)
HOME = np.array([link.home for link in _LINKS])
_TRAVEL = np.array([link.travel for link in _LINKS])
_SETTLING_TICKS = 500


def _model() -> str:
    """Return the arm in MuJoCo's format, built from the tool inwards."""
    body = """<body name="tool" pos="{}"><geom size="0.04" mass="0.5"/></body>"""
    for number, link in reversed(list(enumerate(_LINKS))):
        body = f"""<body pos="{{}}">
            <joint name="{number}" axis="{link.axis}" armature="{link.rotor}"
                frictionloss="{link.friction}" damping="{link.friction}"
                actuatorfrcrange="-{link.most_torque} {link.most_torque}"/>
            <geom type="capsule" size="0.045" fromto="0 0 0 {link.tip}" mass="{link.mass}"/>
            {body.format(link.tip)}</body>"""
    motors = "".join(f'<motor joint="{number}"/>' for number in range(len(_LINKS)))
    return f"""<mujoco><option><flag contact="disable"/></option>
        <worldbody>{body.format("0 0 0")}</worldbody><actuator>{motors}</actuator></mujoco>"""


class Arm(ServoRobot):
    """Its servos do not compensate for gravity, so it sags a little. It measures their torque."""

    stiffness = np.array([link.stiffness for link in _LINKS], float)
    damping = np.array([link.damping for link in _LINKS], float)
    noise = np.concatenate(
        (np.repeat([0.0002, 0.005], len(_LINKS)), [0.002 * link.most_torque for link in _LINKS])
    )
    carrier = "tool"

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment, _model())

    def _place(self) -> None:
        self._angles[:], self._data.ctrl[:] = HOME, HOME - self.offsets
        self._mujoco.mj_step(self._model, self._data, _SETTLING_TICKS)

    def _other_readings(self) -> Floats:
        return np.asarray(self._data.qfrc_actuator)


class PickAndPlace(Controller):
    """Smooth moves to random poses, with a rest after each. Halted, it keeps its last target."""

    def new_episode(self) -> None:
        """Start at rest, at home."""
        self._target: Floats = HOME
        self._rest()

    def __call__(self, state: Floats) -> Floats:  # noqa: ARG002
        """Return the joints' targets."""
        if self.halted:
            self._rest()
        self._time += 1 / self._environment.rate
        if self._time > self._moving + self._resting:
            self._plan()
        x = min(self._time / self._moving, 1.0)
        progress = x**3 * (10 - 15 * x + 6 * x**2)  # the path of least jerk
        self._target = self._start + progress * (self._goal - self._start)
        return self._target

    def _rest(self) -> None:
        self._start = self._goal = self._target
        self._time, self._moving, self._resting = 0.0, 0.5, 0.0

    def _plan(self) -> None:
        self._start, self._time = self._target, 0.0
        self._goal = HOME + _TRAVEL * self._rng.uniform(-1, 1, len(HOME))
        mean_speed = self._rng.uniform(0.5, 1.1)  # rad/s, of the joint that goes furthest
        self._moving = max(0.8, np.abs(self._goal - self._start).max() / mean_speed)
        self._resting = self._rng.uniform(0.1, 1.5)
