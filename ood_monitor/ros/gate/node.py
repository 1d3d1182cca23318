"""The gate: a process of its own, so that it outlives the monitor."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.node import Node
from rclpy.subscription import Subscription

from ood_monitor.errors import MonitorError
from ood_monitor.msg import Finding, MonitorStatus
from ood_monitor.ros.gate.commands import CommandPath
from ood_monitor.ros.gate.diagnostics import Diagnostics
from ood_monitor.ros.gate.kinds import Wiring
from ood_monitor.ros.gate.service import HAZARD, StopService
from ood_monitor.ros.gate.stamps import Stamps
from ood_monitor.ros.parameters import Parameters
from ood_monitor.ros.process import ros_session, spin
from ood_monitor.ros.reactions.delivery import Delivery
from ood_monitor.ros.reactions.reactor import Reactor
from ood_monitor.safety.gate import Gate, GateSettings

_GRAPH_PERIOD = 0.1  # seconds
_REACTION_PERIOD = 0.02  # seconds
_DISCOVERY = 3.0  # seconds that the graph may take to appear before we complain of it
_LAST_CALL = 2.0  # seconds to wait for the reactions at exit


class GateNode(Node):  # type: ignore[misc]
    """Wires a `Gate` to the monitor's topics, the command topics and the reactions."""

    def __init__(self) -> None:
        super().__init__("ood_gate")
        settings = Parameters(self, GateSettings).read()
        if not (settings.command_in or settings.reactions or settings.stop_service):
            raise MonitorError("The gate has nothing to stop. Set `command_in` or `reactions`.")
        self._gate, self._stamps = Gate(settings), Stamps(self)
        self._diagnostics = Diagnostics(self)
        self._build_outputs(settings)
        self._discovered = time.monotonic() + _DISCOVERY  # the end of start-up
        self._reason: str | None = None
        self._anonymous = False  # a monitor was heard that cannot be told from another
        # Both are volatile, or a stored old message would look fresh. The finding is subscribed
        # first so that it is read first. Otherwise a busy gate would take a stop as critical
        # while its severity is still in the queue.
        monitor = self.resolve_topic_name("ood_monitor/status").rpartition("/")[0]
        self.create_subscription(Finding, f"{monitor}/finding", self._hear_finding, 10)
        hear = self._hear_from if hasattr(Subscription, "CallbackType") else self._hear  # Humble
        self._status = self.create_subscription(MonitorStatus, "ood_monitor/status", hear, 10)
        # Simulated time stops with the simulator, and the watchdog must not.
        every = partial(self.create_timer, clock=Clock(clock_type=ClockType.STEADY_TIME))
        every(1 / settings.rate, self._tick)
        every(_GRAPH_PERIOD, self._connect)
        every(1.0, self._report)
        if self._deliveries:
            every(_REACTION_PERIOD, self._react)

    def _build_outputs(self, settings: GateSettings) -> None:
        stamp = self._stamps.now
        try:
            self.resolve_topic_name(settings.joint_states)
            wiring = Wiring(self, settings, self._gate, stamp)
            self._path = CommandPath(wiring) if settings.command_in else None
            if settings.stop_service:
                self.resolve_service_name(settings.stop_service)
        except (NameValidationException, RuntimeError) as error:
            raise MonitorError(
                "`command_in`, `command_out`, `joint_states` and `stop_service` must be ROS names: "
                f"{error}"
            ) from error
        self._reactor = Reactor(self, settings.reactions, stamp) if settings.reactions else None
        self._service = StopService(self, settings, stamp) if settings.stop_service else None
        self._deliveries: list[Delivery] = [*self._reactor.deliveries] if self._reactor else []
        if self._service:
            self._deliveries.append(self._service)
            self.get_logger().warning(HAZARD)

    def leave(self) -> None:
        """Stop the robot: without the gate, nothing else could."""
        self._gate.shut("the gate is shutting down")
        self._tick()
        due = [each for each in self._deliveries if each.active]
        deadline = time.monotonic() + _LAST_CALL
        self._discovered = 0.0  # end start-up, so that one bad reaction cannot abort the others
        spin(self, lambda: all(each.finished for each in due) or time.monotonic() > deadline)
        for each in due:
            if not each.done:
                self.get_logger().error(f"{each.label} did not succeed before the gate ended.")
        for output in (self._path, *due):
            if output:
                output.flush()

    def _hear_from(self, status: MonitorStatus, info: Mapping[str, Any]) -> None:
        self._hear(status, (info.get("publisher_gid") or {}).get("data"))

    def _hear(self, status: MonitorStatus, publisher: bytes | None = None) -> None:
        self._anonymous |= not (status.header.frame_id or publisher)
        self._gate.hear(
            time.monotonic(),
            status.state,
            safe_stop=status.safe_stop,
            shadow=status.shadow,
            monitor=status.header.frame_id,
            publisher=publisher,
        )
        if self._gate.reason != self._reason:
            self._tick()

    def _hear_finding(self, finding: Finding) -> None:
        self._gate.hear_finding(time.monotonic(), finding.severity, finding.header.frame_id)

    def _tick(self) -> None:
        now, gate = time.monotonic(), self._gate
        gate.advance(now)
        if self._path:
            self._path.tick(now)
        self._react()
        if gate.reason != self._reason:
            self._reason = gate.reason
            self.get_logger().info(self._headline())

    def _react(self) -> None:
        now, gate = time.monotonic(), self._gate
        gate.advance(now)
        if self._reactor:
            self._reactor.update(now, gate.severity)
        if self._service:
            self._service.follow(now, alarm=gate.alarm)

    def _connect(self) -> None:
        now = time.monotonic()
        self._stamps.connect()
        problems = self._follow(self._path.connect) if self._path else []
        for delivery in self._deliveries:
            problems += self._follow(partial(delivery.connect, now))
        if now >= self._discovered:
            self._diagnostics.note(list(dict.fromkeys([*problems, *self._check_monitors()])))

    def _follow(self, connect: Callable[[], list[str]]) -> list[str]:
        """Connect one part. Settings that do not fit raise at start-up, and later shut the gate."""
        try:
            return connect()
        except (MonitorError, RuntimeError, ParameterException) as error:
            known = isinstance(error, MonitorError)  # others come from ROS, as for a bad QoS name
            problem = str(error) if known else f"ROS cannot connect the gate: {error}"
            if time.monotonic() < self._discovered:
                raise MonitorError(problem) from error
            self._gate.shut("its settings do not fit the robot. Mend them, and restart it")
            return [problem]

    def _check_monitors(self) -> list[str]:
        topic = self._status.topic_name
        monitors = self.count_publishers(topic)
        if monitors > 1:
            risk = "one hides another's death" if self._anonymous else "so does the end of any"
            return [
                f"Several monitors publish {topic}. Any of them closes the gate, and {risk}. "
                "Give each a name or a namespace of its own."
            ]
        hint = "Start one in this namespace, or remap ood_monitor/status."
        return [] if monitors else [f"No monitor publishes {topic}. {hint}"]

    def _headline(self) -> str:
        return f"Closed: {self._gate.reason}." if self._gate.reason else "Open."

    def _report(self) -> None:
        if time.monotonic() >= self._discovered:
            facts = {
                "severity": self._gate.severity,
                "command_in": self._path.input if self._path else "",
                "command_out": self._path.output if self._path else "",
                "reactions": str(len(self._deliveries)),
            }
            failures = [each.failure for each in self._deliveries if each.failure]
            self._diagnostics.publish(self._headline(), facts, failures)


def run_gate() -> None:
    """Run the gate until Ctrl-C."""
    with ros_session() as interrupted:
        node = GateNode()
        try:
            spin(node, interrupted.is_set)
        finally:
            node.leave()
