"""Which fields of a topic to monitor, as state or as command."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from ood_monitor.proposal.behaviour import Commands, Signal
from ood_monitor.proposal.draft import Entry, Role
from ood_monitor.proposal.judge import Findings, Judge
from ood_monitor.proposal.known_types import ACTUATORS, CONTROLLERS, FIELDS, STATES
from ood_monitor.proposal.names import COMMAND, DRIVES, MEASURED, mentions
from ood_monitor.proposal.sampling import Publisher, Topic, joints_in
from ood_monitor.robot.field_paths import compile_path, numeric_paths

_MOST_ELEMENTS = 512  # a longer array is a scan or an image
_FEEDBACK = MEASURED | {"out", "position", "velocities", "pose", "encoder"}


def is_recognised(topic: Topic) -> bool:
    """Tell whether we know what this type's fields mean."""
    return topic.kind in FIELDS or topic.kind in CONTROLLERS


def roles_of(topic: Topic) -> list[Role]:
    """Return what the topic is, by its type and its name; nothing if neither says."""
    if topic.kind in CONTROLLERS:
        return ["state", "action"]
    if topic.kind in STATES:
        return [] if mentions(topic.name, COMMAND | {"in", "groundtruth"}) else ["state"]
    if topic.kind in ACTUATORS or mentions(f"{topic.name} {topic.kind}", COMMAND):
        return ["action"]
    if topic.kind == "JointState" or mentions(topic.name, _FEEDBACK):
        return ["state"]
    return ["action"] if mentions(topic.name, DRIVES | {"torque"}) else []


@dataclass
class Selection:
    """The signals that a topic offers in one role."""

    topic: Topic
    role: Role

    def __post_init__(self) -> None:
        self.paths = _paths(self.topic, self.role)
        self.signals: dict[str, Signal] = {}
        self._lengths: dict[str, int] = {}  # of the arrays
        self._homes: dict[str, Publisher] = {}  # of the joints
        if joints_in(self.topic.main.example):
            self._read_joints()
        else:
            self._read_fields()

    def entries(self, commands: Commands) -> tuple[list[Entry], Findings]:
        """Return sources for the useful signals, and what was found about all of the fields."""
        followed = commands if self.role == "state" else None
        body = self.topic.kind in ("VehicleAttitude", "VehicleOdometry")
        findings = Judge(self.signals, followed, joints=bool(self._homes), body=body).findings()
        sides = [
            p
            for options in CONTROLLERS.get(self.topic.kind, {}).values()
            for o in options
            for p in o
        ]
        for path in numeric_paths(self.topic.main.example):
            if path not in (*self.paths, *sides):
                findings.leave_out(path, "not usually a signal in this type")
        return (self._by_joint if self._homes else self._by_field)(findings), findings

    def _read_fields(self) -> None:
        for path in self.paths:
            found = self.topic.main.signals(compile_path(path))
            if not isinstance(found, list):
                self.signals[path] = found
            elif 0 < len(found) <= _MOST_ELEMENTS:
                self._lengths[path] = len(found)
                self.signals |= {_element(path, str(i)): each for i, each in enumerate(found)}
            else:
                self.signals[path] = Signal({})

    def _by_field(self, findings: Findings) -> list[Entry]:
        fields = []
        for path in self.paths:
            if path in findings.kept:
                fields.append(path)
            elif length := self._lengths.get(path):
                kept = [_element(path, str(i)) in findings.kept for i in range(length)]
                fields += [path] if all(kept) and "[" not in path else _slices(path, kept)
        keys = {"topic": self.topic.name, "fields": fields}
        return [Entry.of(self.role, keys, self.topic.main.rate, findings)] if fields else []

    def _read_joints(self) -> None:
        # The arm, which sets the pace, before its gripper.
        for _, publisher in sorted(
            self.topic.publishers.items(), key=lambda p: -len(p[0]) * len(p[1])
        ):
            joints = [joint for joint in joints_in(publisher.example) if joint not in self._homes]
            self._homes |= dict.fromkeys(joints, publisher)
            for path in self.paths:
                found = publisher.signals(partial(_in_order, joints, compile_path(path)))
                # A field that is filled in only now and then would be a fault each time it is not.
                sampled = sum(len(run.kept) for run in publisher.runs.values())
                filled = isinstance(found, list) and found and len(found[0].values) > 0.9 * sampled
                signals = (
                    found if filled and isinstance(found, list) else [Signal({})] * len(joints)
                )
                self.signals |= {f"{j}.{path}": s for j, s in zip(joints, signals, strict=True)}

    def _by_joint(self, findings: Findings) -> list[Entry]:
        """Give a source to each set of joints that come in one message and have the same fields."""
        groups: dict[tuple[int, tuple[str, ...]], list[str]] = defaultdict(list)
        for joint, publisher in self._homes.items():
            if fields := tuple(path for path in self.paths if f"{joint}.{path}" in findings.kept):
                groups[id(publisher), fields].append(joint)
        entries = []
        for (_, fields), joints in groups.items():
            names = {f"{j}.{p}": f"{j}.{p}" if fields[1:] else j for p in fields for j in joints}
            keys = {"topic": self.topic.name, "joints": joints, "fields": list(fields)}
            rate = self._homes[joints[0]].rate
            entries.append(Entry.of(self.role, keys, rate, findings.about(names)))
        return entries


def _paths(topic: Topic, role: Role) -> list[str]:
    if topic.kind in CONTROLLERS:
        return max(CONTROLLERS[topic.kind][role], key=lambda paths: topic.width(paths[0]))
    if topic.kind.endswith("MultiArray") or topic.kind == "GymVector":
        return ["data"]
    if topic.kind in FIELDS:
        return FIELDS[topic.kind]
    # Of an unknown type: its floating-point fields or, if it has none, all of its numbers.
    body, kinds = topic.main.example, {}
    for path in numeric_paths(body):
        if path.count("[") < 2 and path[:1].isalpha():
            with suppress(ValueError):  # arrays of unequal arrays
                if (values := np.asarray(compile_path(path)(body))).ndim < 2:
                    kinds[path] = values.dtype.kind
    return [path for path, kind in kinds.items() if kind == "f"] or list(kinds)


def _in_order(joints: Sequence[str], get: Any, body: Any) -> list[Any]:
    names, values = joints_in(body), get(body)
    return [values[names.index(joint)] for joint in joints] if len(values) == len(names) else []


def _element(path: str, index: str) -> str:
    return path.replace("[:]", f"[{index}]") if "[:]" in path else f"{path}[{index}]"


def _slices(path: str, kept: Sequence[bool]) -> Iterator[str]:
    for keep, run in groupby(range(len(kept)), kept.__getitem__):
        if keep:
            first, *rest = run
            yield _element(path, f"{first}:{rest[-1] + 1}" if rest else str(first))
