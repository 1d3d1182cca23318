"""The signals that sources give: their names, and which are velocities, angles, and so on."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from math import isnan
from typing import NamedTuple

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.learning.selection import listing
from ood_monitor.robot.encoding import Encoding, Quaternion
from ood_monitor.robot.layout import SourceLayout
from ood_monitor.robot.schema import Source

_SLICE = re.compile(r"\[\s*(-?\d*)\s*:[^\]]*\]")
# The velocities of standard messages, by their definitions.
_VELOCITIES = {
    "sensor_msgs/msg/JointState": ("velocity",),
    "sensor_msgs/msg/Imu": ("angular_velocity",),
    "nav_msgs/msg/Odometry": ("twist.twist",),
    "geometry_msgs/msg/Twist": ("linear", "angular"),
    "geometry_msgs/msg/TwistStamped": ("twist",),
    "trajectory_msgs/msg/JointTrajectory": ("velocities",),
}


class Signal(NamedTuple):
    """One column of the transitions."""

    source: Source
    name: str
    path: str  # of its field or column, with its index if that is an array
    field: str  # that path as it was selected
    joint: str
    message_type: str

    def is_named(self, entry: str) -> bool:
        """Say whether a description's entry means this: by name, joint, field or start of path."""
        whole = entry in (self.name, self.path, self.field, self.joint)
        return whole or self.path.startswith((f"{entry}.", f"{entry}["))


def list_signals(source: Source, layout: SourceLayout, is_command: bool) -> list[Signal]:
    """Name a source's signals, and check the keys that must give one entry for each."""
    signals, kind = [], layout.message_type
    for selection in layout.selections:
        field = selection.path
        short = is_command and len(layout.selections) == 1
        signals += [
            Signal(source, joint if short else f"{joint}.{field}", field, field, joint, kind)
            for joint in layout.joints
        ]
        if not layout.joints:
            paths = _elements(field, selection.length)
            signals += [Signal(source, path, path, field, "", kind) for path in paths]
    _check_counts(source, signals)
    if source.names:
        return [s._replace(name=name) for s, name in zip(signals, source.names, strict=True)]
    return signals


def _elements(path: str, length: int | None) -> list[str]:
    if length is None:
        return [path]
    match = _SLICE.search(path)
    before, after = (path[: match.start()], path[match.end() :]) if match else (path, "")
    first = int(match[1] or 0) if match else 0
    return [f"{before}[{first + i}]{after}" for i in range(length)]


def _check_counts(source: Source, signals: list[Signal]) -> None:
    given = {"names": len(source.names) or len(signals)}
    for key, numbers in (("idle", source.idle), ("scale", source.scale)):
        if isinstance(numbers, tuple) and len(numbers) > 1:
            given[key] = len(numbers)
    if source.discrete:
        given["discrete"] = 1
    for key, count in given.items():
        if count != len(signals):
            raise MonitorError(
                f"{source.key}: `{key}` is for {count} signals, but the source gives "
                f"{len(signals)}: {listing(s.name for s in signals)}."
            )


def unique_names(signals: Sequence[Signal]) -> list[str]:
    """Put the topic or table before each default name that comes twice."""
    counts = Counter(signal.name for signal in signals)
    return [
        f"{s.source.key}:{s.name}" if counts[s.name] > 1 and not s.source.names else s.name
        for s in signals
    ]


def is_velocity(signal: Signal, is_command: bool) -> bool:
    """Say whether a signal is zero at rest, by the description or by its message's definition."""
    source = signal.source
    idles_at_zero = is_command and isinstance(source.idle, tuple) and not any(source.idle)
    entries = (*source.velocities, *_VELOCITIES.get(signal.message_type, ()))
    return idles_at_zero or any(map(signal.is_named, entries))


def find_encoding(signals: Sequence[Signal], commands: bool = False) -> Encoding:
    """Resolve `angles`, `quaternions` and `allow_nan` to indices into `signals`."""
    angles: set[int] = set()
    nullable: set[int] = set()
    quaternions: list[Quaternion] = []
    for source in dict.fromkeys(signal.source for signal in signals):
        own = {i: signal for i, signal in enumerate(signals) if signal.source == source}
        angles.update(_matching(own, source.angles, "angles"))
        quaternions += [_quaternion(own, entries) for entries in source.quaternions]
        _matching(own, source.velocities, "velocities")
        # PX4 defines NaN in a setpoint as "not commanded".
        px4 = commands and any(each.message_type.startswith("px4_msgs/") for each in own.values())
        if source.allow_nan is True or px4:
            nullable.update(own)
        elif source.allow_nan:
            nullable.update(_matching(own, source.allow_nan, "allow_nan"))
        idle = source.idle if isinstance(source.idle, tuple) else ()
        if any(isnan(value) and i not in nullable for i, value in zip(own, cycle(idle))):
            raise MonitorError(f"{source.key}: `idle` is NaN, so that signal needs `allow_nan`.")
    uses = Counter([*angles, *(i for q in quaternions for i in q.wxyz)])
    for i in (i for i, count in uses.items() if count > 1):
        raise MonitorError(
            f"{signals[i].source.key}: `{signals[i].name}` can be only one angle or quaternion."
        )
    return Encoding(
        angles=tuple(sorted(angles)),
        degrees=tuple(i for i in sorted(angles) if signals[i].source.angle_unit == "deg"),
        quaternions=tuple(quaternions),
        nullable=tuple(sorted(nullable)),
    )


def _matching(own: dict[int, Signal], entries: Sequence[str], key: str) -> list[int]:
    matches = []
    for entry in entries:
        found = [i for i, signal in own.items() if signal.is_named(entry)]
        if not found:
            raise MonitorError(
                f"{next(iter(own.values())).source.key}: `{key}` lists `{entry}`, which is not "
                f"selected. The signals are: {listing(s.name for s in own.values())}."
            )
        matches += found
    return matches


def _quaternion(own: dict[int, Signal], entries: Sequence[str]) -> Quaternion:
    found = _matching(own, entries, "quaternions")
    if len(found) != 4:
        raise MonitorError(
            f"{next(iter(own.values())).source.key}: a quaternion is 4 signals, but "
            f"`{', '.join(entries)}` is {len(found)}. Give its field, or its four names as one "
            "list: `quaternions: [[qx, qy, qz, qw]]`."
        )
    # ROS ends with w; Unitree's and PX4's arrays begin with it.
    w, x, y, z = found[-1:] + found[:3] if own[found[-1]].path.lower().endswith("w") else found
    heading = not own[w].source.ignore_heading
    return Quaternion(name="/".join(entries), wxyz=(w, x, y, z), heading=heading)
