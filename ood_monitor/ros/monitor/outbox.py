"""What the monitor says. Messages are reused, because building one costs as much as sending it."""

import array
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import Bool

from ood_monitor.msg import DriftStatus, Finding, MonitorStatus, OodStatus, Residuals
from ood_monitor.ros.graph import OVERRIDABLE, latched
from ood_monitor.ros.process import deliver
from ood_monitor.safety.states import Machine, State
from ood_monitor.scoring.verdict import Verdict

Tap = Callable[[str, Any, bytes], None]  # topic, message class, serialised message

_VERDICT_DEPTH = 1000
_BOOLS = {value: Bool(data=value) for value in (False, True)}


class Outbox:
    """The status topics. They speak in every lifecycle state, so that silence means death."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._publishers = {
            "safe_stop": node.create_publisher(Bool, "~/safe_stop", latched()),
            "status": node.create_publisher(MonitorStatus, "~/status", latched()),
            "finding": node.create_publisher(Finding, "~/finding", latched(10)),
            "residuals": node.create_publisher(Residuals, "~/residuals", _VERDICT_DEPTH),
            "drift": node.create_publisher(
                DriftStatus, "~/drift", latched(), qos_overriding_options=OVERRIDABLE
            ),
            "ood": node.create_publisher(
                OodStatus, "~/ood", _VERDICT_DEPTH, qos_overriding_options=OVERRIDABLE
            ),
        }
        self._safe_stop: bool | None = None  # as last sent
        self._ood, self._drift = OodStatus(), DriftStatus(threshold=1.0)
        self._newest: tuple[Verdict, int] | None = None
        self._period = 0
        self.status, self._finding = MonitorStatus(), Finding()
        self.status.header.frame_id = uuid.uuid4().hex  # lets a gate tell two monitors apart
        self._finding.header = self.status.header
        self._found: tuple[Any, ...] = ()
        self.tap: Tap | None = None  # hears everything, under the node's default name

    def introduce(self, model_hash: str, detectors: Sequence[str], rate: float) -> None:
        """Name the model that speaks from now on."""
        self.status.model_hash, self._ood.detectors = model_hash, list(detectors)
        self._period = round(1e9 / rate)
        self.clear_evidence()

    def announce(self, machine: Machine, idle: bool = False) -> None:
        """Publish the heartbeat, and the finding if it has changed."""
        status, finding = self.status, machine.finding
        state, cause, detail, safe_stop = machine.status
        explained = finding is None or finding.explained
        if not explained and state.value == status.state == State.WARNING:
            detail = status.detail  # a warning that is being explained anew keeps its words
            found = self._found
        elif finding:
            _, kind, signals, _ = finding.known
            found = state, finding.severity, kind if explained else "", signals, detail
        else:
            found = state, "", "", (), ""
        status.header.stamp = self._clock.now().to_msg()
        status.state, status.cause, status.detail = state.value, cause, detail
        status.safe_stop = safe_stop
        status.shadow, status.idle = machine.shadow, idle
        status.severity = finding.severity if finding and state is State.STOPPED else ""
        self._send("status", status)
        if safe_stop is not self._safe_stop or self.wanted("safe_stop"):
            self._send("safe_stop", _BOOLS[safe_stop])
        self._safe_stop = safe_stop
        if found != self._found:
            message, self._found = self._finding, found
            message.state, message.cause = state.value, cause
            _, message.severity, message.kind, message.signals, message.detail = found
            self._send("finding", message)
        if self.wanted("drift"):
            self._send_drift()

    def residuals(self, message: Residuals, stamp: int) -> None:
        """Publish a transition's residuals, stamped as its verdict. No incident keeps them."""
        _set_time(message.header.stamp, stamp or self._clock.now().nanoseconds)
        self._publishers["residuals"].publish(message)

    def wanted(self, topic: str) -> bool:
        """Say whether anyone subscribes. What nobody hears is not repeated."""
        return bool(self._publishers[topic].get_subscription_count())

    def verdict(self, verdict: Verdict, stamp: int) -> None:
        """Publish a transition's scores. `stamp` is in nanoseconds; zero stands for now."""
        ood, drift, stamp = self._ood, self._drift, stamp or self._clock.now().nanoseconds
        _set_time(ood.header.stamp, stamp)
        ood.score, ood.p_value, ood.ood = verdict.score, verdict.p_value, verdict.ood
        ood.scores = array.array("d", verdict.detector_scores)
        ood.p_values = array.array("d", verdict.detector_p_values)
        self._send("ood", ood)
        if not (self._newest and self._newest[0].stop):  # after a stop, the evidence stands still
            self._newest = (verdict, stamp)
        if verdict.warning != drift.warning or verdict.drift != drift.drift:
            self._send_drift()

    def clear_evidence(self) -> None:
        """Forget the newest verdict, as a reset does."""
        self._newest, self._drift = None, DriftStatus(threshold=1.0)
        self._send_drift()

    @property
    def evidence(self) -> float:
        """The evidence now, as a share of the threshold."""
        return self._newest[0].evidence if self._newest else 0.0

    def flush(self) -> None:
        """Wait briefly for subscribers to acknowledge the last word."""
        deliver(self._publishers["safe_stop"], self._publishers["status"])

    def _send_drift(self) -> None:
        drift = self._drift
        if self._newest:
            verdict, stamp = self._newest
            drift.evidence, drift.warning = verdict.evidence, verdict.warning
            drift.drift = verdict.drift
            onset = stamp - verdict.onset * self._period if verdict.evidence > 0 else 0
            _set_time(drift.header.stamp, stamp)
            _set_time(drift.onset, max(onset, 0))
        self._send("drift", drift)

    def _send(self, name: str, message: Any) -> None:
        data = serialize_message(message)
        self._publishers[name].publish(data)
        if self.tap:
            self.tap(f"/ood_monitor/{name}", type(message), data)


def _set_time(time: Any, nanoseconds: int) -> None:
    time.sec, time.nanosec = divmod(nanoseconds, 10**9)
