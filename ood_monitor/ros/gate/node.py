"""The gate: a process of its own, so that it outlives the monitor."""

import math
import time
from collections.abc import Callable
from functools import partial

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.msg import Finding, MonitorStatus
from ood_monitor.ros.gate.commands import CommandPath
from ood_monitor.ros.gate.kinds import Wiring
from ood_monitor.ros.graph import published_types
from ood_monitor.ros.parameters import Parameters
from ood_monitor.ros.process import ros_session, spin
from ood_monitor.ros.reactions.file import Reactions, read_reactions
from ood_monitor.ros.reactions.reactor import Reactor
from ood_monitor.safety.gate import Gate
from ood_monitor.safety.gate_settings import GateSettings
from ood_monitor.safety.heartbeats import Heartbeat
from ood_monitor.safety.refusals import MessageCheck

_DECISION_PERIOD = 0.025  # seconds
_GRAPH_PERIOD = 0.1  # seconds
_DISCOVERY = 3.0  # seconds that the graph may take to appear before we complain of it
_LAST_CALL = 2.0  # seconds to wait for the reactions at exit


class GateNode(Node):  # type: ignore[misc]
    """Wires a `Gate` to the monitor's heartbeat, the command topics and the reactions."""

    def __init__(self) -> None:
        super().__init__("ood_gate")
        settings = Parameters(self, GateSettings).read()
        if self.declare_parameter("stop_service", "").value:  # ROS would ignore it in silence
            raise MonitorError("There is no `stop_service`. Call it from a `reactions` file.")
        if not (settings.command_in or settings.reactions):
            raise MonitorError("The gate has nothing to stop. Set `command_in` or `reactions`.")
        reactions = read_reactions(settings.reactions) if settings.reactions else Reactions({})
        self._gate = Gate(settings, reactions.escalate_after)
        self._problems: list[str] = []
        self._lasting: list[str] = []  # problems that only a restart mends
        self._hash = self._their_hash = ""  # of the gate's model, and of the monitor's
        self._simulated = False  # /clock is published
        self._reason: str | None = None
        self._reactor = Reactor(self, reactions, self._stamp)
        self._path = self._build_path(settings) if settings.command_in else None
        # Volatile, or a stored old message would look fresh.
        self._status = self.create_subscription(MonitorStatus, "ood_monitor/status", self._hear, 10)
        monitor = self._status.topic_name.rpartition("/")[0]
        self._refusals = self.create_publisher(Finding, f"{monitor}/refused", 1)
        self._reports = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._discovered = time.monotonic() + _DISCOVERY
        # Simulated time stops with the simulator, and the watchdog must not.
        every = partial(self.create_timer, clock=Clock(clock_type=ClockType.STEADY_TIME))
        every(_DECISION_PERIOD, self._decide)
        every(1 / settings.rate, self._tick)
        every(_GRAPH_PERIOD, self._connect)
        every(1.0, self._report)

    def leave(self) -> None:
        """Hold the robot: without the gate, nothing else could."""
        gate, deadline = self._gate, time.monotonic() + _LAST_CALL
        gate.shut(time.monotonic(), "the gate is shutting down")
        self._discovered = -math.inf  # so that one bad reaction cannot abort the others
        self._decide()
        done = self._reactor.finished
        spin(self, lambda: (done() and not gate.catching_up) or time.monotonic() > deadline)
        self._reactor.flush()
        if self._path:
            self._path.flush()

    def _build_path(self, settings: GateSettings) -> CommandPath:
        try:
            self.resolve_topic_name(settings.joint_states)
            check = MessageCheck(lambda: self._gate.armed and not self._gate.reason)
            if settings.model:
                self._load(settings, check)
            wiring = Wiring(self, settings, self._gate, self._stamp, check)
            return CommandPath(wiring, self._reactor.policy_has_control)
        except (NameValidationException, RuntimeError) as error:
            raise MonitorError(
                f"`command_in`, `command_out` and `joint_states` must be ROS names: {error}"
            ) from error

    def _load(self, settings: GateSettings, check: MessageCheck) -> None:
        """Without its model the gate holds, and stays up: it is all that stops the robot."""
        try:
            model = Model.load(settings.model)
        except MonitorError as error:
            self._lasting.append(str(error))
            if not settings.shadow:
                self._gate.shut(time.monotonic(), "it has no model. Mend `model`, and restart it")
            return
        output, self._hash = self.resolve_topic_name(settings.command_out), model.hash
        check.learn(model, lambda topic: self.resolve_topic_name(topic) == output)

    def _stamp(self) -> Time:
        """Follow /clock wherever it is published, but only once a stamp is needed: it is costly.

        A controller on simulated time would find a wall-time stamp decades ahead, and so never
        time the command out.
        """
        if self._simulated and not self.get_parameter("use_sim_time").value:
            self.set_parameters([Parameter("use_sim_time", value=True)])
            self.get_logger().warning(
                "/clock is published, so the gate now stamps with simulated time. Set use_sim_time "
                "to true or, if the robot is on wall time, remap it away: -r /clock:=/unused"
            )
        return self.get_clock().now().to_msg()

    def _hear(self, status: MonitorStatus) -> None:
        if monitor := status.header.frame_id:
            beat = Heartbeat(monitor, status.state, status.severity, status.shadow, status.idle)
            self._their_hash = self._their_hash if status.shadow else status.model_hash
            self._gate.hear(time.monotonic(), beat)
            self._decide()
        else:
            self.get_logger().error("Ignored a status with no id in `header.frame_id`.", once=True)

    def _decide(self) -> None:
        now, gate = time.monotonic(), self._gate
        gate.advance(now)
        if gate.reason != self._reason:
            self._reason = gate.reason
            self._tick()
            self.get_logger().info(self._headline())
        if not gate.catching_up:
            self._reactor.update(now, gate.reaction)

    def _tick(self) -> None:
        if self._path:
            self._gate.advance(now := time.monotonic())
            self._path.tick(now)
            if self._gate.refusal:
                finding = Finding(state="STOPPED", severity=Finding.DEGRADED, cause="command")
                finding.kind, finding.detail = "command", self._gate.refusal
                finding.signals = self._path.refused.signals
                self._refusals.publish(finding)

    def _connect(self) -> None:
        now = time.monotonic()
        self._simulated = bool(published_types(self, "/clock"))
        parts = [each.connect for each in (self._path, *self._reactor.parts) if each]
        problems = [problem for connect in parts for problem in self._follow(now, connect)]
        if now >= self._discovered:
            problems = list(dict.fromkeys([*self._lasting, *problems, *self._check_monitors()]))
            for problem in problems:
                if problem not in self._problems:
                    self.get_logger().warning(problem)
            self._problems = problems

    def _follow(self, now: float, connect: Callable[[float], list[str]]) -> list[str]:
        """Connect one part. Settings that do not fit raise at start-up, and later shut the gate."""
        try:
            return connect(now)
        except (MonitorError, RuntimeError, ParameterException) as error:
            known = isinstance(error, MonitorError)  # others come from ROS, as for a bad QoS name
            problem = str(error) if known else f"ROS cannot connect the gate: {error}"
            if now < self._discovered:
                raise MonitorError(problem) from error
            self._gate.shut(now, "its settings do not fit the robot. Mend them, and restart it")
            return [problem]

    def _check_monitors(self) -> list[str]:
        if self._hash and self._their_hash not in ("", self._hash):
            return ["The monitor runs another model than the gate. Restart the gate with it."]
        topic = self._status.topic_name
        hint = "Start one in this namespace, or remap ood_monitor/status."
        return [] if self.count_publishers(topic) else [f"No monitor publishes {topic}. {hint}"]

    def _headline(self) -> str:
        return f"Closed: {self._gate.reason}." if self._gate.reason else "Open."

    def _report(self) -> None:
        """Publish the facts and the problems that `doctor` reads. A failed reaction is an error."""
        if time.monotonic() < self._discovered:
            return
        failures, name = self._reactor.failures, self.get_fully_qualified_name()
        problems = [*failures, *self._problems]
        values = {
            "level": self._gate.level.name.lower(),
            "command_in": self._path.input if self._path else "",
            "command_out": self._path.output if self._path else "",
            "reactions": str(len(self._reactor.deliveries)),
            **{f"problem {number}": text for number, text in enumerate(problems, 1)},
        }
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if failures else level,
            name=f"{name}: gate",
            hardware_id=name,
            message=" ".join([self._headline(), *problems[:1]]),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._reports.publish(report)


def run_gate() -> None:
    """Run the gate until Ctrl-C."""
    with ros_session() as interrupted:
        node = GateNode()
        try:
            spin(node, interrupted.is_set)
        finally:
            node.leave()
