"""Joint commands that unfold over time: JointTrajectory."""

import math
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ood_monitor.ros.gate.joints import JointCommands
from ood_monitor.ros.gate.kinds import BadCommandError, Wiring
from ood_monitor.safety.readings import NEAR

_STOP_TIME = 0.1  # seconds that the controller is given to reach the stop command
_SETTLING = 0.5  # seconds after a stop command, from which on the arm should stand still
_GROUPS = 4  # sets of joints that are remembered

Group = tuple[str, ...]


class Trajectories(JointCommands):
    """The stop command is a trajectory of one point, which replaces the one under way.

    A controller starts each trajectory from the measured position, so repeating it would let the
    arm sag. It is sent again only to a new subscriber, or if the arm moves during the stop.
    """

    def __init__(self, wiring: Wiring, kind: Any) -> None:
        super().__init__(wiring, kind)
        self._groups: list[Group] = []  # that were commanded together, the latest last
        self._stopped: dict[Group, float] = {}  # when each was sent its stop command
        self._rest: dict[str, float] = {}  # where each joint then came to rest
        self._goals: dict[str, float] = {}  # of the last trajectory that had to be limited
        self._following: dict[str, float] = {}  # joints that are back, with their whole turns
        self._readers = 0

    def connect(self, now: float, readers: int) -> list[str]:
        """Also learn the controller's joints: it rejects a trajectory that names any other."""
        self._ask_controller(now)
        if readers > self._readers:
            self._stopped.clear()
        self._readers = readers
        return super().connect(now, readers)

    def forward(self, now: float, command: JointTrajectory) -> list[Any]:
        """Pass a trajectory. After a stop, limit its speed on the way to its first point."""
        names, points = command.joint_names, command.points
        if not points:  # on some controllers, a request to stop
            return [] if self._gate.reason else [command]
        positional = bool(points[0].positions)
        if any(bool(point.positions) != positional for point in points):
            raise BadCommandError("has positions at only some of its points")
        rows = [r for p in points for r in (p.positions, p.velocities, p.accelerations, p.effort)]
        self._inspect(names, rows)
        if self._listed and (others := [name for name in names if name not in self._listed]):
            raise BadCommandError(f"moves {others[0]!r}, which is not in `joints`")
        group = tuple(sorted(names))
        self._groups = [*(each for each in self._groups if each != group), group][-_GROUPS:]
        if self._gate.reason:
            return []
        present = self._joints.present(now, self._following)
        self._wiring.check.path(names, [(_seconds(p), p.positions) for p in points], present)
        if positional:
            self._limit(now, command)
        else:
            for point in points:
                gain = self._gate.gain(_seconds(point))
                point.velocities = [gain * value for value in point.velocities]
                point.accelerations = [gain * value for value in point.accelerations]
        return [command]

    def tick(self, now: float) -> list[Any]:
        """Send the stop command only while closed: once open, it would abort every action goal."""
        if not self._gate.reason:
            self._stopped.clear()
            return []
        self._following.clear()
        self._goals.clear()
        holds = self._settings.stop_mode != "zero"
        # With no list, each set of joints is stopped apart: a foreign one cannot spoil the rest.
        for names in [tuple(self._listed)] if self._listed else self._groups:
            found = {name: self._joints.readings.position(now, name) for name in names}
            at = {name: position for name, position in found.items() if position is not None}
            if (group := tuple(at) if holds else names) and self._due(now, group, at):
                point = JointTrajectoryPoint(
                    positions=list(at.values()) if holds else [],
                    velocities=[0.0] * len(group),
                    time_from_start=Duration(seconds=_STOP_TIME).to_msg(),
                )
                # No stamp means "start now", on whichever clock the controller has.
                return [JointTrajectory(joint_names=list(group), points=[point])]
        return []

    def _due(self, now: float, group: Group, at: dict[str, float]) -> bool:
        sent = self._stopped.get(group, -math.inf)
        if now - sent < _SETTLING:
            return False
        moved = any(abs(x - self._rest.setdefault(name, x)) > NEAR for name, x in at.items())
        if due := moved or group not in self._stopped:
            self._stopped[group] = now
            self._rest = {name: x for name, x in self._rest.items() if name not in group}
        return due

    def _limit(self, now: float, command: JointTrajectory) -> None:
        first, last, joints = command.points[0], command.points[-1], self._joints
        distance, turns = 0.0, []
        for name, start, goal in zip(command.joint_names, first.positions, last.positions):  # noqa: B905
            if name in self._following:
                turns.append(self._following[name])
                continue
            joints.readings.vouch(name, start, starting=True)
            if (position := joints.readings.position(now, name)) is None:
                raise BadCommandError(f"moves {name!r}, whose position is unknown")
            turns.append(joints.whole_turns(name, position, start))
            gap = abs(start + turns[-1] - position)
            if min(gap, abs(self._goals.get(name, math.inf) - position)) <= NEAR:
                self._following[name] = turns[-1]
            else:
                distance, self._goals[name] = max(distance, gap), goal + turns[-1]
        delay = distance / self._settings.resume_speed - _seconds(first)
        if distance:  # with a start in the past, the controller would skip ahead
            command.header.stamp = Time()
        for point in command.points if delay > 0 or any(turns) else ():
            point.positions = [x + turn for x, turn in zip(point.positions, turns, strict=True)]
            point.time_from_start = Duration(seconds=_seconds(point) + max(delay, 0)).to_msg()


def _seconds(point: JointTrajectoryPoint) -> float:
    return float(point.time_from_start.sec + 1e-9 * point.time_from_start.nanosec)
