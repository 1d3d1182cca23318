"""A bounded sample of the topics in some bags, as groups of signals."""

import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report
from ood_monitor.proposal import names as words
from ood_monitor.proposal.behaviour import Signal, Trace, rate_of
from ood_monitor.proposal.draft import Draft, Group, Role, spread
from ood_monitor.proposal.names import mentions
from ood_monitor.recordings.topics import TopicReader
from ood_monitor.robot.field_paths import compile_path, numeric_paths

_MOST_BAGS, _MOST_MESSAGES = 6, 300_000
_MOST_BYTES, _MOST_ELEMENTS = 65_536, 512  # more is a scan or an image, whatever its type is called
_NOT_SIGNALS = re.compile(
    r"/(srv|action)/|Image|Cloud|Scan|Camera|Video|Audio|Packet|Lidar|Grid|Map|String|Color"
    r"|^(sensor_msgs/(?!msg/(Imu|JointState)$)|nav_msgs/(?!msg/Odometry$)|ood_monitor/(?!msg/Gym))"
    r"|^(tf2?|diagnostic|visualization|rosgraph|lifecycle|action|actionlib|nav2|statistics"
    r"|pal_statistics|vision|moveit)_msgs/|^(rcl|rosbag2)_interfaces/|^(bond|tf)/|MultiDOFJoint"
    r"|^(livox|ouster|velodyne|rslidar|realsense)"
)
_TWIST, _POSE = "{0}linear.* {0}angular.*", "{0}position.* {0}orientation.* {0}orientation.w"
_WHEELS = (f"{a}_{b}_wheel_velocity" for a in ("front", "back") for b in ("left", "right"))
# The fields to watch as state and as command; `*` is x, y and z. Places in the world are left out.
# A type that stands earlier sets the pace, and is preferred to another that tells the same.
TYPES = {
    "JointState": ("position velocity effort",) * 2,
    "LowState": (
        "motor_state[:].q motor_state[:].dq motor_state[:].tau_est imu_state.quaternion "
        "imu_state.gyroscope imu_state.accelerometer",
        "",
    ),
    "JointTrajectoryControllerState": (  # `actual` and `desired` are the older names
        "feedback.positions feedback.velocities actual.positions actual.velocities",
        "reference.positions reference.velocities desired.positions desired.velocities",
    ),
    "VehicleOdometry": ("q velocity angular_velocity", ""),
    "SensorCombined": ("gyro_rad accelerometer_m_s2", ""),
    **dict.fromkeys(("ActuatorMotors", "ActuatorServos", "ActuatorControls"), ("", "control")),
    "ActuatorOutputs": ("", "output"),
    "Odometry": (_TWIST.format("twist.twist."), ""),
    "Imu": ("angular_velocity.* linear_acceleration.* orientation.* orientation.w", ""),
    "VehicleAttitude": ("q", ""),
    "VehicleLocalPosition": ("vx vy vz", ""),
    "Twist": (_TWIST.format(""),) * 2,
    "TwistStamped": (_TWIST.format("twist."),) * 2,
    "TwistWithCovarianceStamped": (_TWIST.format("twist.twist."),) * 2,
    "Pose": (_POSE.format(""),) * 2,
    "PoseStamped": (_POSE.format("pose."),) * 2,
    "JointTrajectory": ("", "points[-1].positions points[-1].velocities"),
    "LowCmd": ("", "motor_cmd[:].q motor_cmd[:].tau"),
    "TrajectorySetpoint": ("", "velocity yawspeed"),
    "MultiDOFStateStamped": (
        "dof_states[:].feedback",
        "dof_states[:].reference dof_states[:].output",
    ),
    "JointControllerState": ("process_value process_value_dot", "set_point command"),
    "MecanumDriveControllerState": (" ".join(_WHEELS), _TWIST.format("reference_velocity.")),
    "SteeringControllerStatus": (
        "traction_wheels_velocity steer_positions",
        "traction_command linear_velocity_command steering_angle_command",
    ),
}


def bag_groups(draft: Draft, bags: Sequence[TopicReader], report: Report) -> list[Group]:
    """Sample the topics that could hold signals. Bulky types stay undecoded."""
    publishers: dict[tuple[str, frozenset[str]], _Publisher] = {}  # an arm's and its gripper's
    sampled, types = spread(bags, _MOST_BAGS), dict[str, str]()
    for run, bag in enumerate(sampled):
        types |= bag.topics()
        wanted = [name for name, kind in bag.topics().items() if not _NOT_SIGNALS.search(kind)]
        messages = bag.messages((), report, optional=wanted, largest=_MOST_BYTES)
        for message in islice(messages, _MOST_MESSAGES // len(sampled)):
            key = message.topic, frozenset(_joints_in(message.body))
            if key not in publishers:
                publishers[key] = _Publisher(message, types[message.topic])
            publishers[key].add(run, message)
    heard = {topic for topic, _ in publishers}
    unread = [f"{topic} ({kind})" for topic, kind in types.items() if topic not in heard]
    draft.leave_out("the topics", unread, "pictures, scans, text and the like, or no message")
    draft.remarks += [note for bag in bags for note in bag.notes]
    groups, homes = list[Group](), defaultdict[str, set[str]](set)
    for each in sorted(publishers.values(), key=lambda each: -len(each.joints) * len(each)):
        groups += each.groups(draft, homes[each.topic])
        homes[each.topic].update(each.joints)
    for group in groups:
        if lacking := next((bag for bag in bags if bag.missing([group.origin])), None):
            group.lacking = lacking.path.name
    return groups


class _Publisher:
    """The numbers in one publisher's messages."""

    def __init__(self, first: Message, type_name: str) -> None:
        self.topic, self.type_name, self.kind = first.topic, type_name, type_name.split("/")[-1]
        self.joints = _joints_in(first.body)
        self.paths = [path for path in numeric_paths(first.body) if path.count("[") < 2]
        if self.kind.startswith("Pose") and not type_name.startswith("geometry_msgs"):
            self.kind = type_name
        if self.kind in TYPES:
            sides = (re.sub(r"(\S+)\*", r"\1x \1y \1z", side) for side in TYPES[self.kind])
            self.sides = [side.split() for side in sides]
        else:  # its floating-point fields or, if it has none, all of its numbers
            kinds = {}
            for path in ["data"] if self.kind.endswith(("MultiArray", "GymVector")) else self.paths:
                with suppress(ValueError):  # arrays of unequal arrays, or a name that is no path
                    if (values := np.asarray(compile_path(path)(first.body))).ndim < 2:
                        kinds[path] = values.dtype.kind
            self.sides = [[path for path in kinds if kinds[path] == "f"] or list(kinds)] * 2
        self._getters = {path: compile_path(path) for side in self.sides for path in side}
        # For each path and shape of its value, and each run: the time and the value, over and over.
        self._rows: dict[tuple[str, Any], dict[int, array[float]]] = defaultdict(dict)
        self._times: dict[int, list[tuple[float, float]]] = defaultdict(list)  # arrival, stamp

    def __len__(self) -> int:
        return sum(map(len, self._times.values()))

    def add(self, run: int, message: Message) -> None:
        _, arrival, body = message
        stamp: Any = getattr(getattr(body, "header", None), "stamp", None)
        timed = hasattr(stamp, "nanosec")
        self._times[run].append((arrival, stamp.sec + stamp.nanosec / 1e9 if timed else 0.0))
        names = _joints_in(body)
        order = slice(None) if names == self.joints else list(map(names.index, self.joints))
        for path, get in self._getters.items():
            with suppress(AttributeError, IndexError, TypeError, ValueError):
                values = np.asarray(get(body), dtype=float)
                fits = values.shape == (len(names),) if names else values.size <= _MOST_ELEMENTS
                if fits and values.size:
                    rows = self._rows[path, values.shape].setdefault(run, array("d"))
                    rows.extend([arrival, *values.ravel()[order].tolist()])

    def groups(self, draft: Draft, taken: Collection[str]) -> Iterator[Group]:
        """Yield a group for each role, less the joints that a busier publisher has."""
        runs = [np.transpose(times) for times in self._times.values()]
        rate = rate_of([s if np.sum(np.diff(s) > 0) > 0.9 * len(s) else a for a, s in runs])
        other = [p for p in self.paths if p not in self._getters and self.kind != "JointTrajectory"]
        draft.leave_out(self.topic, other, "not usually a signal in this type")
        for role in self._roles():
            paths = self.sides[role == "action"]
            found = [path for path in paths if any(path == each for each, _ in self._rows)]
            side = "".join(found[0].rpartition(".")[:2]) if self.joints and found else ""
            # Of a type that has several layouts, the one that is filled in.
            paths = paths if self.kind == "JointState" else found
            signals = {
                n: s for p in paths if p.startswith(side) for n, s in self._signals(p).items()
            }
            signals = {n: s for n, s in signals.items() if n.rpartition(".")[0] not in taken}
            comments = [f"{self.type_name}, {rate:.4g} Hz."]
            side = "" if self.kind == "JointTrajectory" else side
            keys = {"topic": self.topic}
            yield Group(
                self.topic, keys, signals, rate, role, self.kind, self.joints, side, comments
            )

    def _roles(self) -> list[Role | None]:
        """Say what the topic is, by its type and its name."""
        commanding = mentions(
            f"{self.topic} {self.kind}", words.COMMAND | {"ref", "reference", "u"}
        )
        if not self.sides[0]:
            return ["action"]
        if not self.sides[1]:
            return [None if commanding or mentions(self.topic, ("in", "groundtruth")) else "state"]
        if self.sides[0] != self.sides[1]:
            return ["state", "action"]
        measured = words.MEASURED | {"out", "position", "velocities", "pose", "encoder"}
        if not commanding and (self.kind == "JointState" or mentions(self.topic, measured)):
            return ["state"]
        return ["action" if commanding or mentions(self.topic, words.DRIVES | {"torque"}) else None]

    def _signals(self, path: str) -> dict[str, Signal]:
        """Give a signal for each element that the field usually has."""
        shapes = {shape: rows for (own, shape), rows in self._rows.items() if own == path}
        counts = {s: sum(map(len, shapes[s].values())) / (np.prod(s) + 1) for s in shapes}
        shape = max(counts, key=counts.__getitem__, default=())
        if self.joints:
            names = [f"{joint}.{path.rpartition('.')[2]}" for joint in self.joints]
        else:
            whole = path if "[:]" in path or not shape else f"{path}[:]"
            names = [whole.replace(":", str(index)) for index in range(int(np.prod(shape)))]
        # A joint's field that is filled in only now and then would be a fault each time it is not.
        if not shapes or (self.joints and counts[shape] < 0.9 * len(self)):
            return {name: Signal({}) for name in names}
        tables = {run: np.reshape(x, (-1, len(names) + 1)).T for run, x in shapes[shape].items()}
        return {
            name: Signal({run: Trace(table[0], table[place]) for run, table in tables.items()})
            for place, name in enumerate(names, 1)
        }


def _joints_in(body: Any) -> list[str]:
    names = getattr(body, "joint_names", None) or getattr(body, "name", None)
    return names if isinstance(names, list) and names and isinstance(names[0], str) else []
