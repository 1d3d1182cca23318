"""A low-cost arm (SO-101 class), its table and a cube, in MuJoCo.

Signals are as LeRobot's: five joints in degrees, from 12-bit encoders, and a gripper from 0 to 100.
"""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from ood_monitor.robot.transitions import Floats

FPS, STEP = 30, 1 / 600
NAMES = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
SCALE = np.array([180 / np.pi] * 5 + [100 / 0.035])  # from SI units
TICK = 360 / 4096  # an encoder's step
HOME = np.array([0.14, 0.0, 0.10])

_SCENE = f"""
<mujoco><compiler angle="radian"/>
<option timestep="{STEP}" integrator="implicitfast" cone="elliptic" impratio="10"/>
<default><joint axis="0 1 0" damping=".6" frictionloss=".052" armature=".028"/>
  <geom type="capsule" size=".015" mass=".1" contype="2" conaffinity="1" solref=".008 1"/>
  <position kp="17.8" forcerange="-2.9 2.9"/>
  <default class="jaw">
    <joint type="slide" range="0 .035" damping="40" frictionloss=".3" armature=".5"/>
    <geom type="box" size=".012 .003 .025" mass=".02" condim="4" friction="1.2 .02"/>
  </default></default>
<worldbody>
  <body mocap="true" pos="1 1 .1">
    <geom name="obstacle" type="box" size=".05 .01 .1" contype="1"/></body>
  <body mocap="true"><geom name="table" type="plane" size="1 1 .1" contype="1"/></body>
  <body pos="0 0 .11"><joint name="j0" axis="0 0 1"/><geom type="sphere" size=".025"/>
  <body><joint name="j1"/><geom fromto="0 0 0 .15 0 0"/>
  <body pos=".15 0 0"><joint name="j2"/><geom fromto="0 0 0 .15 0 0"/>
  <body pos=".15 0 0"><joint name="j3"/><geom fromto="0 0 0 .03 0 0" mass=".06"/>
  <body pos=".03 0 0" euler="0 -1.5708 0">
    <joint name="j4" axis="0 0 1"/><geom fromto="0 0 0 0 0 -.03" mass=".06"/>
    <body pos="0 .003 -.075" childclass="jaw"><joint name="a" axis="0 1 0"/><geom/></body>
    <body pos="0 -.003 -.075" childclass="jaw"><joint name="b" axis="0 -1 0"/><geom/></body>
  </body></body></body></body></body>
  <body><freejoint/>
    <geom name="cube" type="box" size=".015 .015 .015" mass=".03" contype="1"/></body>
</worldbody>
<equality><joint joint1="a" joint2="b"/></equality>
<actuator>{"".join(f'<position joint="j{i}"/>' for i in range(5))}
  <position joint="a" kp="900" forcerange="-15 15"/></actuator></mujoco>"""


def joints(place: Any, grip: float) -> Floats:
    """Return the command that puts the fingertips, pointing down, at `place` (x, y, z)."""
    x, y, z = place
    reach, height = np.hypot(x, y), z + 0.13 - 0.11
    elbow = np.arccos(np.clip((reach * reach + height * height) / (2 * 0.15**2) - 1, -1, 1))
    lift = -np.arctan2(height, reach) - elbow / 2
    angles = np.degrees([np.arctan2(y, x), lift, elbow, np.pi / 2 - lift - elbow, 0])
    return np.append(angles, grip)


@dataclass
class Run:
    """One episode. `states`, `loads` and `times` have one row more than `actions` and `forces`."""

    states: Floats
    loads: Floats  # servo torque, in % of the maximum
    times: Floats
    actions: Floats
    forces: Floats  # peak newtons of the arm on the table or the obstacle, in each step
    cube: Floats
    success: bool
    onset: int | None  # the step in which the fault began to act


class Arm:
    """The robot and its table. Each `day` has a slightly other friction and supply voltage."""

    def __init__(self, rng: np.random.Generator, cube: Floats, day: int = 0) -> None:
        self.rng, self.cube, self.offset = rng, cube, np.zeros(6)
        self.model = model = mujoco.MjModel.from_xml_string(_SCENE)
        self.data = data = mujoco.MjData(model)
        friction, volts = 1 + np.random.default_rng(day).uniform(-1, 1, 2) * [0.15, 0.04]
        model.dof_frictionloss[:5] *= friction
        model.actuator_gainprm[:, 0] *= volts
        model.actuator_biasprm[:, 1] *= volts
        data.ctrl[:] = data.qpos[:6] = joints(HOME + rng.normal(0, 0.005, 3), 5) / SCALE
        half = np.arctan2(cube[1], cube[0]) / 2 + rng.normal(0, 0.04)
        data.qpos[6:] = data.qpos[5], *cube, 0.015, np.cos(half), 0, 0, np.sin(half)
        mujoco.mj_step(model, data, 200)
        self.rows = [self.read()]
        self.sent: list[tuple[Floats, float]] = []  # each command, and its peak force

    def read(self) -> tuple[Floats, Floats, float]:
        """Return the joints' positions, their loads, and the time."""
        angle = self.data.qpos[:6] * SCALE + self.offset + self.rng.normal(0, 0.02, 6)
        load = 100 * self.data.actuator_force / self.model.actuator_forcerange[:, 1]
        load = np.round(load + self.rng.normal(0, 0.5, 6), 1)
        return np.round(angle / TICK) * TICK, load, self.data.time

    def wait(self, seconds: float) -> None:
        """Let time pass, with the last command in force."""
        mujoco.mj_step(self.model, self.data, round(seconds / STEP))

    def send(self, action: Floats, seconds: float) -> None:
        """Command the servos, which hear it about 10 ms later, and wait."""
        mujoco.mj_step(self.model, self.data, 6)
        self.data.ctrl[:], peak = (action - self.offset) / SCALE, 0.0
        for steps in np.array_split(np.arange(round(seconds / STEP) - 6), 3):
            mujoco.mj_step(self.model, self.data, len(steps))
            peak = max(peak, self._force())
        self.rows.append(self.read())
        self.sent.append((action, peak))

    def damage(self, fault: str) -> None:
        """Seize a servo (`stall`), cut one out (`limp`), or let the cube slip (`drop`)."""
        model = self.model
        if fault == "stall":
            model.dof_frictionloss[0], model.dof_solimp[0, :2] = 6, 0.9999
        elif fault == "limp":
            model.actuator_gainprm[1, 0] = model.actuator_biasprm[1, 1] = 0
        elif fault == "drop":
            model.geom_conaffinity[-3:-1] = 0

    def result(self, goal: Floats, onset: int | None = None) -> Run:
        """Return the episode so far. It is a success if the cube lies at `goal`."""
        place, table = self.data.qpos[7:10], self.data.mocap_pos[1, 2]
        placed = np.linalg.norm(place[:2] - goal) < 0.04 and place[2] < table + 0.02
        states, loads, times = map(np.array, zip(*self.rows, strict=True))
        actions, forces = map(np.array, zip(*self.sent, strict=True))
        return Run(states, loads, times, actions, forces, self.cube, bool(placed), onset)

    def _force(self) -> float:
        pairs, wrench, total = self.data.contact.geom, np.zeros(6), 0.0
        for i in np.flatnonzero((pairs.min(1) < 2) & (pairs.max(1) < self.model.ngeom - 1)):
            mujoco.mj_contactForce(self.model, self.data, i, wrench)
            total += wrench[0]
        return total
