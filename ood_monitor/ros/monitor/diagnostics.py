"""The monitor's /diagnostics (REP 107), and its log. Neither is a means of stopping."""

import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ood_monitor.msg import MonitorStatus
from ood_monitor.ros.monitor.active import ActiveMonitor
from ood_monitor.ros.monitor.outbox import Outbox
from ood_monitor.ros.onlookers import is_onlooker
from ood_monitor.safety.latch import Latch

_OK, _WARN, _ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_LEVELS = {MonitorStatus.NOMINAL: _OK, MonitorStatus.PAUSED: _OK, MonitorStatus.STOPPED: _ERROR}
_DISCOVERY = 3.0  # seconds within which a publisher that exists has been found
_REMINDER = 30.0  # seconds
_UNINTERESTING = ("/rosout", "/parameter_events", "/diagnostics")


class Diagnostics:
    """Four components: `safety`, `input`, `output` and `storage`."""

    def __init__(self, node: Node, outbox: Outbox, latch: Latch) -> None:
        self._node, self._outbox, self._latch = node, outbox, latch
        self._name = node.get_fully_qualified_name()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._started = self._published = time.monotonic()
        self._covered = 0.0, 0.0  # seconds scored and monitored, at the last report
        self._logged: dict[str, str] = {}

    def publish(self, active: ActiveMonitor | None) -> None:
        """Publish; call it once a second."""
        report = DiagnosticArray(status=[self._safety(active)])
        if active:
            report.status += [self._input(active), self._output(), self._storage(active)]
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
        self._published = time.monotonic()

    def log_state(self) -> None:
        """Log a change of state. WARNING comes and goes too often for that."""
        status = self._outbox.status
        if status.state != MonitorStatus.WARNING:
            self._log("state", _headline(status), error=bool(status.cause))

    def _safety(self, active: ActiveMonitor | None) -> DiagnosticStatus:
        status = self._outbox.status
        values = {
            "state": status.state,
            "cause": status.cause,
            "safe_stop": status.safe_stop,
            "shadow": status.shadow,
            "evidence": f"{self._outbox.evidence:.3f}",
            "model": status.model_hash,
            "condition": active.supervisor.scorer.condition if active else "",
        }
        level = _WARN if _not_scoring(status) else _LEVELS.get(status.state, _WARN)
        level = _ERROR if status.cause else level
        return self._component("safety", level, _headline(status), values)

    def _input(self, active: ActiveMonitor) -> DiagnosticStatus:
        elapsed, counts = time.monotonic() - self._published, active.inbox.counts
        values = {f"{topic} (Hz)": f"{count / elapsed:.1f}" for topic, count in counts.items()}
        values["worst lag (ms)"] = f"{active.worst_lag * 1e3:.1f}"
        inputs = active.supervisor.inputs
        scored, watched = inputs.coverage.scored, inputs.coverage.watched
        seconds = watched - self._covered[1]
        share = min((scored - self._covered[0]) / seconds, 1.0) if seconds > 0 else 0.0
        values["coverage"], self._covered = f"{max(share, 0.0):.2f}", (scored, watched)
        active.inbox.counts, active.worst_lag = dict.fromkeys(counts, 0), 0.0
        problem = ""
        if active.inbox.unpublished and time.monotonic() - self._started > _DISCOVERY:
            problem = self._missing(active.inbox.unpublished)
        status = self._outbox.status
        if status.state == MonitorStatus.WAITING or inputs.outlook.detail:
            self._log("input", problem, error=False)
        level = _WARN if problem else _OK
        return self._component("input", level, problem, values | dict(inputs.counts))

    def _missing(self, topics: list[str]) -> str:
        node = self._node
        others = (
            topic
            for topic, _ in sorted(node.get_topic_names_and_types())
            if topic not in _UNINTERESTING
            and not topic.startswith(f"{self._name}/")
            and node.count_publishers(topic)
        )
        return (
            f"Nothing publishes {', '.join(map(node.resolve_topic_name, topics))}. Start its node, "
            f"or remap it to a published topic: {', '.join(others) or 'there are none'}."
        )

    def _output(self) -> DiagnosticStatus:
        node, problem = self._node, ""
        listeners = {
            each.node_name
            for topic in ("~/status", "~/safe_stop")
            for each in node.get_subscriptions_info_by_topic(topic)
            if not is_onlooker(each.node_name)
        }
        expected = not self._outbox.status.shadow and time.monotonic() - self._started > _DISCOVERY
        if expected and not listeners:
            problem = (
                f"NOTHING CAN STOP THE ROBOT: no node listens to {self._name}/status or "
                f"{self._name}/safe_stop. Start `ood-monitor gate`, or give --shadow to only watch."
            )
            node.get_logger().error(problem, throttle_duration_sec=_REMINDER)
        values = {"listeners": ", ".join(sorted(listeners))}
        return self._component("output", _ERROR if problem else _OK, problem, values)

    def _storage(self, active: ActiveMonitor) -> DiagnosticStatus:
        writer = active.recorder.writer
        problem = f"{self._latch.problem} {writer.problem}".strip()
        newest = writer.newest or ""
        self._log("storage", problem, error=True)
        self._log("incident", f"Saved {newest}" if newest else "", error=False)
        values = {"latch": self._latch.path, "newest incident": newest}
        return self._component("storage", _ERROR if problem else _OK, problem, values)

    def _component(
        self, name: str, level: bytes, message: str, values: Mapping[str, object]
    ) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=level,
            name=f"{self._name.lstrip('/')}: {name}",
            message=message or "OK",
            hardware_id="none",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _log(self, subject: str, text: str, *, error: bool) -> None:
        if text and text != self._logged.get(subject):
            if error:  # a call site cannot change its severity
                self._node.get_logger().error(text)
            else:
                self._node.get_logger().info(text)
        self._logged[subject] = text


def _not_scoring(status: MonitorStatus) -> bool:
    """Whether the robot may move though no command has come. Only then has NOMINAL a detail."""
    return bool(status.state == MonitorStatus.NOMINAL and status.detail)


def _headline(status: MonitorStatus) -> str:
    facts = ", ".join(filter(None, (status.severity, status.cause)))
    state = f"{status.state} ({facts})" if facts else status.state
    return f"{state}: {status.detail.removeprefix('waiting: ')}" if status.detail else str(state)
