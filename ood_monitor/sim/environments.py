"""The environments as data: names, rates and physical parameters."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ood_monitor.errors import MonitorError


@dataclass(frozen=True)
class Environment:
    """What there is to know about an environment without starting it."""

    id: str  # Gymnasium's, or a name of ours
    rate: float  # steps a second
    episode_steps: int  # the time limit
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]  # a discrete action has one name
    parameters: Mapping[str, float]  # nominal values of what a fault may change
    choices: int = 0  # values of a discrete action; 0 if it is continuous
    action_limit: float = 1.0  # a continuous action lies within plus and minus this
    engines: tuple[str, ...] = ()  # what a discrete action switches between
    servos: bool = False  # an action is a target angle for each joint's position servo
    can_fall: bool = True  # an episode that ends before its time limit ends in a fall

    @property
    def name(self) -> str:
        """The short name, such as `hopper`."""
        return self.id.partition("-")[0].lower()

    @property
    def discrete(self) -> bool:
        """Whether the action is one whole number."""
        return self.choices > 0

    @property
    def actuators(self) -> tuple[str, ...]:
        """The parts that can weaken one by one."""
        return self.engines or self.action_names

    @property
    def velocities(self) -> tuple[str, ...]:
        """The states that an episode can be started at."""
        return tuple(name for name in self.state_names if name.endswith("_velocity"))


def _each(parts: Iterable[str], *quantities: str) -> tuple[str, ...]:
    return tuple(f"{part}_{quantity}" for part in parts for quantity in quantities)


def _planar_states(joints: tuple[str, ...]) -> tuple[str, ...]:
    velocities = _each(("x", "z", "pitch", *joints), "velocity")
    return ("height", "pitch", *_each(joints, "angle"), *velocities)


def _spatial_states(joints: tuple[str, ...]) -> tuple[str, ...]:
    pose = ("height", *_each(["orientation"], "w", "x", "y", "z"), *_each(joints, "angle"))
    return pose + _each(("x", "y", "z", "roll", "pitch", "yaw", *joints), "velocity")


_SIDES = ("right", "left")
_CONTACT = _each(("contact_torque", "contact_force"), "x", "y", "z")
_MUJOCO = {"gravity": 9.81, "torque": 1.0}
_HOPPER = ("thigh", "leg", "foot")
_CHEETAH = _each(("back", "front"), "thigh", "shin", "foot")
_ANT = tuple(f"{joint}_{leg}" for leg in "1234" for joint in ("hip", "ankle"))
_ANT_BODIES = ("torso", *(f"{part}_{leg}" for leg in "1234" for part in ("mount", "thigh", "shin")))
_HUMANOID = (
    *_each(["abdomen"], "z", "y", "x"),
    *_each(_SIDES, "hip_x", "hip_z", "hip_y", "knee"),
    *_each(_SIDES, "shoulder1", "shoulder2", "elbow"),
)
_HUMANOID_BODIES = (
    *("torso", "waist", "pelvis"),
    *_each(_SIDES, "thigh", "shin", "foot"),
    *_each(_SIDES, "upper_arm", "lower_arm"),
)
_INERTIA = (
    *_each(["inertia"], "xx", "yy", "zz", "xy", "xz", "yz"),
    *_each(["moment"], "x", "y", "z"),
    "mass",
)

ENVIRONMENTS = (
    Environment(
        id="CartPole-v1",
        rate=50.0,
        episode_steps=500,
        state_names=("cart_position", "cart_velocity", "pole_angle", "pole_velocity"),
        action_names=("motor",),
        parameters={
            "force": 10.0,
            "gravity": 9.8,
            "cart_mass": 1.0,
            "pole_mass": 0.1,
            "pole_length": 0.5,
        },
        choices=2,
    ),
    Environment(
        id="Pendulum-v1",
        rate=20.0,
        episode_steps=200,
        state_names=("cos_angle", "sin_angle", "angular_velocity"),
        action_names=("motor",),
        parameters={"gravity": 10.0, "mass": 1.0, "length": 1.0, "max_speed": 8.0},
        action_limit=2.0,
    ),
    Environment(
        id="LunarLander-v3",
        rate=50.0,
        episode_steps=1000,
        state_names=(
            *("x", "y", "x_velocity", "y_velocity", "angle", "angular_velocity"),
            *("left_contact", "right_contact"),
        ),
        action_names=("engine",),
        parameters={"gravity": 10.0, "wind": 0.0, "turbulence": 0.0},
        choices=4,
        engines=("left", "main", "right"),
        can_fall=False,  # it also ends by landing
    ),
    Environment("Hopper-v5", 125.0, 1000, _planar_states(_HOPPER), _HOPPER, _MUJOCO),
    Environment("HalfCheetah-v5", 20.0, 1000, _planar_states(_CHEETAH), _CHEETAH, _MUJOCO),
    Environment(
        id="Ant-v5",
        rate=20.0,
        episode_steps=1000,
        state_names=_spatial_states(_ANT) + _each(_ANT_BODIES, *_CONTACT),
        action_names=_ANT[6:] + _ANT[:6],  # the motors are not in the joints' order
        parameters=_MUJOCO,
    ),
    Environment(
        id="Humanoid-v5",
        rate=1 / 0.015,
        episode_steps=1000,
        state_names=(
            *_spatial_states(_HUMANOID),
            *_each(_HUMANOID_BODIES, *_INERTIA),
            *_each(_HUMANOID_BODIES, *_each(("spin", "speed"), "x", "y", "z")),
            *_each(_HUMANOID, "torque"),
            *_each(_HUMANOID_BODIES, *_CONTACT),
        ),
        action_names=("abdomen_y", "abdomen_z", *_HUMANOID[2:]),
        parameters=_MUJOCO,
        action_limit=0.4,
    ),
)

_G1 = _each(
    ("left", "right"), "hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll"
)
_ARM = ("base", "shoulder", "elbow", "wrist_pitch", "wrist_yaw", "wrist_roll")
_SERVO = {
    "gravity": 9.81,
    "payload": 0.0,  # kilograms
    "latency": 0.0,  # seconds from a command to its servo
    "mass": 1.0,  # this and the next two are factors
    "joint_friction": 1.0,
    "sensor_noise": 1.0,
}

SERVO_ROBOTS = (
    Environment(
        id="G1",
        rate=50.0,
        episode_steps=3000,
        state_names=(
            *_each(_G1, "angle"),
            *_each(_G1, "velocity"),
            *_each(("gyro", "gravity"), "x", "y", "z"),
        ),
        action_names=_G1,
        parameters={**_SERVO, "friction": 1.0, "imu_roll": 0.0, "imu_pitch": 0.0},
        action_limit=math.pi,
        servos=True,
    ),
    Environment(
        id="Arm",
        rate=50.0,
        episode_steps=3000,
        state_names=(*_each(_ARM, "angle"), *_each(_ARM, "velocity"), *_each(_ARM, "effort")),
        action_names=_ARM,
        parameters=_SERVO,
        action_limit=math.pi,
        servos=True,
    ),
)

# Where the COTD paper's training values (its Table 2) are not Gymnasium's.
_COTD_NOMINAL = {"cartpole": {"gravity": 10.0}, "lunarlander": {"wind": 0.3, "turbulence": 0.3}}


def find_environment(name: str, *, cotd: bool = False) -> Environment:
    """Look up `hopper`, `Hopper` or `Hopper-v5`; with `cotd`, at that paper's nominal values."""
    for environment in ENVIRONMENTS + SERVO_ROBOTS:
        if name.lower() in (environment.name, environment.id.lower()):
            changes = _COTD_NOMINAL.get(environment.name, {}) if cotd else {}
            return replace(environment, parameters={**environment.parameters, **changes})
    known = ", ".join(f"{each.name} ({each.id})" for each in ENVIRONMENTS)
    known += "".join(f", {each.name}" for each in SERVO_ROBOTS)
    raise MonitorError(f"There is no environment `{name}`. Choose one of: {known}.")
