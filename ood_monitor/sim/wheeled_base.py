"""A simulated differential-drive base with Nav2's topics: sample bags of any length."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.recordings.mcap_writer import stamp, write_bag

START = 1_700_000_000.0
WHEELS = ["left_wheel_joint", "right_wheel_joint"]
_RADIUS, _TRACK, _LAG = 0.05, 0.3, 0.15  # m, m, s
_LEG = 2.0  # seconds between changes of command


class Sample(NamedTuple):
    """The arguments of `BagWriter.write`."""

    topic: str
    type_name: str
    seconds: float
    fields: dict[str, Any]


def drive(
    seconds: float, seed: int, rate: int = 20, weak_from: float = math.inf
) -> Iterator[Sample]:
    """Wander, idling now and then with no command. From `weak_from`, the left motor gives 60%."""
    random = np.random.default_rng(seed)
    wheels, turned, command = np.zeros(2), np.zeros(2), np.zeros(2)
    position, heading = 0j, 0.0
    for step in range(round(seconds * rate)):
        now, idle = step / rate, not command.any()
        if step % round(_LEG * rate) == 0 and step:
            command = random.uniform([-0.1, -1.0], [0.4, 1.0]) * (idle or random.random() > 0.15)
        header = {"stamp": stamp(START + now)}
        speeds = wheels + random.normal(0, 0.03, 2)
        forward, turn = _RADIUS * speeds.mean(), _RADIUS * (speeds[1] - speeds[0]) / _TRACK
        attitude = {"z": math.sin(heading / 2), "w": math.cos(heading / 2)}
        pose = {"position": {"x": position.real, "y": position.imag}, "orientation": attitude}
        twist = {"linear": {"x": forward}, "angular": {"z": turn}}
        gyro = dict(zip("xyz", random.normal([0, 0, turn], 0.01), strict=True))
        gravity = dict(zip("xyz", random.normal([0, forward * turn, 9.81], 0.05), strict=True))
        joints = {"name": WHEELS, "position": turned, "velocity": speeds}
        imu = {"orientation": attitude, "angular_velocity": gyro, "linear_acceleration": gravity}
        odometry = {"pose": {"pose": pose}, "twist": {"twist": twist}}
        for topic, type_name, delay, fields in (
            ("/joint_states", "sensor_msgs/msg/JointState", 0.0010, joints),
            ("/odom", "nav_msgs/msg/Odometry", 0.0012, odometry),
            ("/imu", "sensor_msgs/msg/Imu", 0.0014, imu),
        ):
            yield Sample(topic, type_name, START + now + delay, {"header": header, **fields})

        # As in Nav2, one zero precedes the silence.
        if command.any() or not idle:
            fields = {"linear": {"x": command[0]}, "angular": {"z": command[1]}}
            yield Sample("/cmd_vel", "geometry_msgs/msg/Twist", START + now - 0.0005, fields)
        target = (command[0] + np.array([-0.5, 0.5]) * _TRACK * command[1]) / _RADIUS
        target[0] *= 0.6 if now >= weak_from else 1.0
        wheels = wheels + (target - wheels) * (1 - math.exp(-1 / (rate * _LAG)))
        turned = turned + wheels / rate
        position += forward / rate * complex(math.cos(heading), math.sin(heading))
        heading += turn / rate


def save(path: Path, samples: Iterable[Sample]) -> None:
    """Write `samples` as a bag."""
    with write_bag(path) as bag:
        for sample in samples:
            bag.write(*sample)
