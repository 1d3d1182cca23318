"""Joint commands that unfold over time: JointTrajectory."""

from copy import deepcopy
from typing import Any

from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ood_monitor.ros.gate.joints import JointCommands
from ood_monitor.ros.gate.kinds import BadCommandError, Wiring

_STOP_TIME = 0.1  # seconds that the controller is given to reach the stop command


class Trajectories(JointCommands):
    """The stop command is a trajectory of one point, which replaces the one under way."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self._positional = wiring.settings.stop_mode != "zero"

    def forward(self, now: float, command: JointTrajectory) -> Any:
        """Pass a trajectory. Just after a stop, make it start from where the robot is."""
        names, points = command.joint_names, command.points
        if not points:  # on some controllers, a request to stop
            return None if self._gate.reason else command
        rows = [r for p in points for r in (p.positions, p.velocities, p.accelerations, p.effort)]
        positional = [bool(point.positions) for point in points]
        if any(positional) != all(positional):
            raise BadCommandError("has positions at only some of its points")
        if not self._admit(now, names, rows, positional=all(positional)):
            return None
        if all(positional):
            self._blend(now, command)
        else:
            for point in points:
                gain = self._gate.gain(_seconds(point))
                point.velocities = [gain * value for value in point.velocities]
                point.accelerations = [gain * value for value in point.accelerations]
        return command

    def tick(self, now: float) -> Any:
        """Send the stop command only while closed: once open, it would abort every action goal."""
        if not self._gate.reason:
            self._joints.release(self._names)
            return None
        held = self._joints.hold(now, self._names)
        names = list(held if self._holds else self._names)
        point = JointTrajectoryPoint(
            positions=list(held.values()) if self._holds else [],
            velocities=[0.0] * len(names),
            time_from_start=Duration(seconds=_STOP_TIME).to_msg(),
        )
        # No stamp means "start now", on whichever clock the controller has.
        return JointTrajectory(joint_names=names, points=[point]) if names else None

    def _blend(self, now: float, command: JointTrajectory) -> None:
        names, joints, last = command.joint_names, self._joints, command.points[-1]
        first = dict(zip(names, command.points[0].positions, strict=True))
        if joints.plan(now, first, 0.0) == first:
            return
        # With a start in the past, the controller would skip the blend.
        command.header.stamp.sec = command.header.stamp.nanosec = 0
        if (left := joints.remaining(now, names)) > _seconds(last) + 1e-6:
            end = deepcopy(last)  # or the robot would stop short of its goal
            end.time_from_start = Duration(seconds=left + 1e-6).to_msg()
            command.points = [*command.points, end]
        for point in command.points:
            ahead, targets = _seconds(point), dict(zip(names, point.positions, strict=True))
            point.positions = list(joints.plan(now, targets, ahead).values())
            if point is not command.points[-1]:
                speeds = zip(names, point.velocities, strict=False)
                point.velocities = [v + joints.drift(now + ahead, name) for name, v in speeds]


def _seconds(point: JointTrajectoryPoint) -> float:
    return float(point.time_from_start.sec + 1e-9 * point.time_from_start.nanosec)
