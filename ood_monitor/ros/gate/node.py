"""The gate: a process of its own, so that it outlives the monitor."""

import time
from collections.abc import Sequence

from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.node import Node

from ood_monitor.errors import MonitorError
from ood_monitor.msg import MonitorStatus
from ood_monitor.ros.gate.commands import CommandPath
from ood_monitor.ros.gate.service import StopService
from ood_monitor.ros.parameters import Parameters
from ood_monitor.ros.process import ros_session, spin
from ood_monitor.safety.gate import Gate, GateSettings

_GRAPH_PERIOD = 0.1  # seconds
_DISCOVERY = 3.0  # seconds that the graph may take to appear before we complain of it
_LAST_CALL = 2.0  # seconds to wait for the stop service at exit


class GateNode(Node):  # type: ignore[misc]
    """Wires a `Gate` to the monitor's status, the command topics and the stop service."""

    def __init__(self) -> None:
        super().__init__("ood_gate")
        settings = Parameters(self, GateSettings).read()
        if not (settings.command_in or settings.stop_service):
            raise MonitorError("The gate has nothing to stop. Set `command_in` or `stop_service`.")
        self._gate = Gate(settings)
        try:
            self._path = CommandPath(self, settings, self._admit) if settings.command_in else None
            self._service = StopService(self, settings) if settings.stop_service else None
        except (NameValidationException, RuntimeError) as error:
            raise MonitorError(
                f"`command_in`, `command_out` and `stop_service` must be ROS names: {error}"
            ) from error
        self._started = time.monotonic()
        self._leaving = False
        self._reason: str | None = None
        self._problems: list[str] = []
        # Volatile: a stored last word would pass for a fresh heartbeat.
        self._status = self.create_subscription(MonitorStatus, "ood_monitor/status", self._hear, 10)
        # Simulated time stops with the simulator, and the watchdog must not.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / settings.rate, self._tick, clock=steady)
        self.create_timer(_GRAPH_PERIOD, self._connect, clock=steady)

    def leave(self) -> None:
        """Stop the robot: without the gate, nothing else could."""
        self._leaving = True
        self._gate.close("the gate is shutting down", alarm=not self._gate.reason)
        self._tick()
        if self._path:
            self._path.flush()
        if (service := self._service) and self._gate.alarm:
            deadline = time.monotonic() + _LAST_CALL
            spin(self, lambda: service.accepted or time.monotonic() > deadline)

    def _hear(self, status: MonitorStatus) -> None:
        if self._leaving:
            return
        gate = self._gate
        gate.hear(time.monotonic(), status.state, safe_stop=status.safe_stop, shadow=status.shadow)
        if gate.reason != self._reason:
            self._tick()

    def _admit(self, command: Sequence[float]) -> Sequence[float] | None:
        admitted = self._gate.admit(time.monotonic(), command)
        if admitted is None and not self._gate.reason:
            self.get_logger().error(
                f"Dropped a command that is not finite: {command}", throttle_duration_sec=5
            )
        return admitted

    def _tick(self) -> None:
        now, gate = time.monotonic(), self._gate
        gate.advance(now)
        if self._path and gate.holding:
            self._path.send_zero()
        if self._service:
            self._service.update(now, alarm=gate.alarm)
        if gate.reason != self._reason:
            self._reason = gate.reason
            self.get_logger().info(f"Closed: {gate.reason}." if gate.reason else "Open.")

    def _connect(self) -> None:
        ends = (self._path, self._service)
        try:
            problems = [each for end in ends if end for each in end.connect()]
        except (RuntimeError, ParameterException) as error:  # such as a misspelt QoS override
            raise MonitorError(f"ROS cannot connect the gate: {error}") from error
        if time.monotonic() - self._started < _DISCOVERY:
            return
        monitors = self.count_publishers(self._status.topic_name)
        if monitors > 1:
            problems.append(
                f"Several monitors publish {self._status.topic_name}. Any of them closes the gate, "
                "but one hides another's death. Give each a name or a namespace of its own."
            )
        elif not monitors:
            problems.append(
                f"No monitor publishes {self._status.topic_name}. Start one in this namespace, or "
                "remap ood_monitor/status."
            )
        for problem in problems:
            if problem not in self._problems:
                self.get_logger().warning(problem)
        self._problems = problems


def run_gate() -> None:
    """Run the gate until Ctrl-C."""
    with ros_session() as interrupted:
        node = GateNode()
        try:
            spin(node, interrupted.is_set)
        finally:
            node.leave()
