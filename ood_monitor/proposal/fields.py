"""Which fields of a topic to monitor, as state or as command."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np

from ood_monitor.proposal.draft import Entry, Role
from ood_monitor.proposal.evidence import (
    COMMAND,
    DRIVES,
    MEASURED,
    Findings,
    judge,
    mentions,
)
from ood_monitor.proposal.sampling import Publisher, Topic, joints_in, values_at
from ood_monitor.robot.field_paths import compile_path, is_array, is_number, numeric_paths
from ood_monitor.robot.transitions import Floats

Selection = tuple[list[Entry], Findings]


def _axes(*vectors: str) -> list[str]:
    return [f"{vector}.{axis}" for vector in vectors for axis in "xyz"]


_TWIST = _axes("linear", "angular")
_JOINTS = ["position", "velocity", "effort"]
# The fields worth having, by type. None of them is a place or a heading.
_FIELDS = {
    "JointState": _JOINTS,
    "Odometry": [f"twist.twist.{path}" for path in _TWIST],
    "Imu": _axes("angular_velocity", "linear_acceleration"),
    "Twist": _TWIST,
    "TwistStamped": [f"twist.{path}" for path in _TWIST],
    "TwistWithCovarianceStamped": [f"twist.twist.{path}" for path in _TWIST],
    "LowState": ["motor_state[:].q", "motor_state[:].dq", "imu_state.gyroscope"],
    "LowCmd": ["motor_cmd[:].q", "motor_cmd[:].tau"],
    "VehicleOdometry": ["velocity", "angular_velocity"],
    "SensorCombined": ["accelerometer_m_s2"],
    "TrajectorySetpoint": ["velocity", "yawspeed"],
}
# Controllers publish both sides. Humble has the older names too, and ROS 1 has only those.
_CONTROLLERS: dict[str, dict[Role, list[list[str]]]] = {
    "JointTrajectoryControllerState": {
        "state": [[f"{side}.positions", f"{side}.velocities"] for side in ("feedback", "actual")],
        "action": [
            [f"{side}.positions", f"{side}.velocities"] for side in ("reference", "desired")
        ],
    },
    "MultiDOFStateStamped": {
        "state": [["dof_states[:].feedback"]],
        "action": [["dof_states[:].reference", "dof_states[:].output"]],
    },
    "JointControllerState": {
        "state": [["process_value", "process_value_dot"]],
        "action": [["set_point", "command"]],
    },
    "MecanumDriveControllerState": {
        "state": [
            [f"{a}_{b}_wheel_velocity" for a in ("front", "back") for b in ("left", "right")]
        ],
        "action": [_axes("reference_velocity.linear", "reference_velocity.angular")],
    },
    "SteeringControllerStatus": {
        "state": [["traction_wheels_velocity", "steer_positions"]],
        "action": [["traction_command", "linear_velocity_command", "steering_angle_command"]],
    },
}
_MOST_ELEMENTS = 512  # a longer array is a scan or an image
_FEEDBACK = MEASURED | {"out", "position", "positions", "velocities", "pose", "encoder", "encoders"}


def is_recognised(topic: Topic) -> bool:
    """Tell whether we know what this type's fields mean."""
    return topic.kind in _FIELDS or topic.kind in _CONTROLLERS


def roles_of(topic: Topic) -> list[Role]:
    """Return what the topic is, by its type and its name; nothing if neither says."""
    if topic.kind in _CONTROLLERS:
        return ["state", "action"]
    if topic.kind in ("Odometry", "Imu", "LowState", "VehicleOdometry", "SensorCombined"):
        return [] if mentions(topic.name, COMMAND | {"in"}) else ["state"]
    if mentions(f"{topic.name} {topic.kind}", COMMAND):
        return ["action"]
    if topic.kind == "JointState" or mentions(topic.name, _FEEDBACK):
        return ["state"]
    return ["action"] if mentions(topic.name, DRIVES | {"torque", "torques"}) else []


def select(topic: Topic, role: Role) -> Selection:
    """Return sources for the topic's useful signals, and what was found about all of them."""
    first = topic.main.bodies[0]
    if topic.kind in _CONTROLLERS:
        options = _CONTROLLERS[topic.kind][role]
        paths = max(options, key=lambda paths: values_at(topic.main.bodies, paths[0]).size)
    elif topic.kind.endswith("MultiArray") or topic.kind == "GymVector":
        paths = ["data"]
    else:
        paths = _FIELDS.get(topic.kind) or _measurements(first)
    if joints_in(first):
        return _select_joints(topic, role, paths)
    return _select_fields(topic, role, paths)


def _measurements(body: Any) -> list[str]:
    """Of an unknown type: its floating-point fields or, if it has none, all of its numbers."""
    kinds = {}
    for path in numeric_paths(body):
        if path.count("[") < 2 and path[:1].isalpha():
            with suppress(ValueError):  # arrays of unequal arrays
                if (values := np.asarray(compile_path(path)(body))).ndim < 2:
                    kinds[path] = values.dtype.kind
    return [path for path, kind in kinds.items() if kind == "f"] or list(kinds)


def _element(path: str, index: str) -> str:
    return path.replace("[:]", f"[{index}]") if "[:]" in path else f"{path}[{index}]"


def _select_fields(topic: Topic, role: Role, paths: Sequence[str]) -> Selection:
    signals: dict[str, Floats] = {}
    lengths = {}
    for path in paths:
        values = values_at(topic.main.bodies, path)
        if values.ndim == 1 or (len(values) and not values.size):
            signals[path] = values.ravel()
        elif values.shape[1] <= _MOST_ELEMENTS:
            lengths[path] = values.shape[1]
            signals |= {_element(path, str(i)): column for i, column in enumerate(values.T)}
    known = is_recognised(topic) or paths == ["data"]
    findings = judge(signals, command=role == "action", known=known)
    fields = []
    for path in paths:
        if path in findings.kept:
            fields.append(path)
        elif lengths.get(path):
            kept = [_element(path, str(i)) in findings.kept for i in range(lengths[path])]
            fields += [path] if all(kept) and "[" not in path else _slices(path, kept)
    keys = {"topic": topic.name, "fields": fields}
    return [Entry.of(role, keys, topic.main.rate, findings)] if fields else [], findings


def _slices(path: str, kept: Sequence[bool]) -> Iterator[str]:
    for keep, run in groupby(range(len(kept)), kept.__getitem__):
        if keep:
            first, *rest = run
            yield _element(path, f"{first}:{rest[-1] + 1}" if rest else str(first))


def _select_joints(topic: Topic, role: Role, paths: Sequence[str]) -> Selection:
    """Give a source to each set of joints that come in one message and have the same fields."""
    signals: dict[str, Floats] = {}
    homes: dict[str, Publisher] = {}
    # The arm, which sets the pace, before its gripper.
    ranked = sorted(topic.publishers.items(), key=lambda p: -len(p[0]) * len(p[1].arrivals))
    for _, publisher in ranked:
        for joint in joints_in(publisher.bodies[0]):
            if homes.setdefault(joint, publisher) is publisher:
                signals |= {f"{joint}.{p}": _joint_values(publisher, joint, p) for p in paths}
    findings = judge(signals, command=role == "action", known=True)
    groups: dict[tuple[int, tuple[str, ...]], list[str]] = defaultdict(list)
    for joint, publisher in homes.items():
        if fields := tuple(path for path in paths if f"{joint}.{path}" in findings.kept):
            groups[id(publisher), fields].append(joint)
    entries = []
    for (_, fields), joints in groups.items():
        own = findings.about(
            {f"{j}.{path}": f"{j}.{path}" if fields[1:] else j for path in fields for j in joints}
        )
        keys = {"topic": topic.name, "joints": joints, "fields": list(fields)}
        entries.append(Entry.of(role, keys, homes[joints[0]].rate, own))
    return entries, findings


def _joint_values(publisher: Publisher, joint: str, path: str) -> Floats:
    get, values = compile_path(path), []
    for body in publisher.bodies:
        joints, array = joints_in(body), get(body)
        if is_array(array) and len(array) == len(joints) and is_number(array[0]):
            values.append(array[joints.index(joint)])
    # A field that is filled in only now and then would be a fault each time it is not.
    return np.array(values if len(values) > 0.9 * len(publisher.bodies) else [], dtype=float)


def idle_value(topic: Topic, entry: Entry, span: tuple[float, float]) -> tuple[Any, str] | None:
    """Say what a command means while it is silent, and why; None if it never is."""
    fields, silences = entry.keys["fields"], topic.before_silences
    late = max(topic.arrivals[0] - span[0], span[1] - topic.arrivals[-1]) > 1 + 3 / (
        topic.main.rate or 1
    )
    velocity = "Twist" in topic.kind or all(re.search("vel|speed", path) for path in fields)
    if not (silences or late or velocity):
        return None
    zeros = [not any(values_at([body], path).any() for path in fields) for body in silences]
    if silences and np.mean(zeros) < (0.2 if velocity else 0.8):
        return "hold", f"Silent {len(silences)} times after a command, which is taken to hold."
    if silences or velocity:
        return 0, "Silence counts as a command of zero. Remove `idle` to stop on silence."
    return "hold", "Silent at the start or the end. Its last command is taken to hold."
