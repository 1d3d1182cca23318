"""An active monitor: from the inbox through the supervisor to the outbox, latch and recorder."""

import time
from collections import deque
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from ood_monitor.inputs.messages import Message
from ood_monitor.msg import MonitorStatus
from ood_monitor.ros.monitor.inbox import Delivery, Inbox
from ood_monitor.ros.monitor.incidents import IncidentRecorder
from ood_monitor.ros.monitor.outbox import Outbox
from ood_monitor.ros.settings import MonitorSettings
from ood_monitor.safety.latch import Latch
from ood_monitor.safety.supervisor import Settings, Supervisor
from ood_monitor.scoring.monitor import Monitor

_NO_CLOCK = "Waiting for /clock: `use_sim_time` is set, and simulated time stands still."


class Watch:
    """Lives from activation to deactivation. In shadow mode it has no `latch`."""

    def __init__(
        self,
        node: Node,
        monitor: Monitor,
        settings: MonitorSettings,
        outbox: Outbox,
        latch: Latch | None,
        incidents: Path,
    ) -> None:
        self._outbox, self._latch, self._settings = outbox, latch, settings
        self._model = monitor.model
        self._rules = Settings(
            shadow=settings.shadow,
            settle_time=settings.settle_time,
            max_lag=settings.max_lag,
            timeouts=settings.timeout_by_topic,
        )
        self.supervisor = Supervisor(monitor, self._rules)
        if latch and latch.stop:
            self.supervisor.latch(*latch.stop)
        self._state = self.supervisor.status.state
        self.inbox = Inbox(node, {s.topic: s.message_type for s in self._model.layout.sources})
        self._backlog: deque[Delivery] = deque()
        self._now = self.inbox.horizon  # the supervisor has had all input up to here
        self._taken = self._oldest = time.monotonic()
        self._judged = False
        self.worst_lag = 0.0
        self.recorder = IncidentRecorder(
            incidents,
            settings.incident_before,
            settings.incident_after,
            settings.incident_quota_mb * 1e6,
            self._describe,
        )
        self.recorder.restart(self._now)
        outbox.tap = self._record

    def work(self, until: float, early: float = 0.0) -> None:
        """Score input as it comes, until that time on the steady clock.

        In the last `early` seconds, return after a verdict: the next one is then furthest away.
        """
        while (start := time.monotonic()) < until:
            self._judged = False
            if not self._backlog:
                self._take(start, until)
            self._check_lag()  # before the gap that a stall may have left in input
            if self._backlog:
                self._receive(self._backlog.popleft())
            if not self._backlog:
                self._now = self.inbox.horizon
                self._tick(time.monotonic() - self._oldest)
                if self._judged and time.monotonic() > until - early:
                    return

    def beat(self) -> None:
        """Publish the heartbeat."""
        self._check_lag()
        self._announce()
        self.recorder.advance(self._now)

    def fail(self, detail: str) -> None:
        """Stop, with cause `error`."""
        self.supervisor.fail(detail)
        self._speak()

    def reset(self) -> tuple[bool, str]:
        """Clear a stop if the input allows it. Return whether it did, and a sentence."""
        if self.inbox.clock.paused:
            return False, _NO_CLOCK
        stopped = self._state == MonitorStatus.STOPPED
        accepted, reason = self.supervisor.reset(self._now)
        if accepted and stopped:
            self._outbox.clear_evidence()
            self.recorder.restart(self._now)
            if self._latch:
                self._latch.clear()
                reason = f"{reason} {self._latch.problem}".strip()
        self._speak()
        return accepted, reason

    def close(self) -> None:
        """Stop listening. `recorder` may have an incident left to write."""
        self._outbox.tap = None
        self.inbox.close()

    def _take(self, start: float, until: float) -> None:
        timeout = until - start
        if not self.inbox.clock.simulated:
            timeout = min(timeout, max(self.supervisor.deadline - self._now, 1e-3))
        deliveries = self.inbox.take(timeout)
        if self.inbox.clock.started:
            self._backlog.extend(deliveries)
        # Nothing can have waited longer than since the last take, less the time spent idle.
        taken = time.monotonic()
        self._oldest, self._taken = self._taken + min(taken - start, timeout), taken

    def _receive(self, delivery: Delivery) -> None:
        topic, message_type, self._now, data = delivery
        self.recorder.record(delivery)
        self.supervisor.receive(Message(topic, self._now, deserialize_message(data, message_type)))
        self._check_lag()
        self._speak()

    def _check_lag(self) -> None:
        """Notice a stall, which may strike anywhere, before saying "go" again."""
        if (lag := time.monotonic() - self._oldest) > self._settings.max_lag:
            self._tick(lag)

    def _tick(self, lag: float) -> None:
        self.worst_lag = max(self.worst_lag, lag)
        self.supervisor.tick(self._now, lag)
        self._speak()

    def _speak(self) -> None:
        """Publish what is new: a stop first, the scores next, and the disk last."""
        status = self.supervisor.status
        changed, self._state = status.state != self._state, status.state
        if changed:
            self._announce()
        for scored in self.supervisor.take_scored():
            self._outbox.verdict(scored.verdict, scored.stamp)
            self._judged = True
        if changed and status.state == MonitorStatus.STOPPED:
            self.recorder.stopped(status.cause, status.detail, self._now)
            if self._latch:
                self._latch.set(status.cause, status.detail)

    def _announce(self) -> None:
        state, cause, detail, safe_stop = self.supervisor.status
        if self.inbox.clock.paused and state != MonitorStatus.STOPPED:
            state, detail, safe_stop = MonitorStatus.WAITING, _NO_CLOCK, True
        self._outbox.announce(state, cause, detail, safe_stop=safe_stop)

    def _record(self, topic: str, message_type: Any, data: bytes) -> None:
        self.recorder.record((topic, message_type, self._now, data))

    def _describe(self) -> dict[str, Any]:
        return {
            "format": 1,
            "model": self._model.hash,
            "rule": self._settings.rule or None,
            "settings": self._rules.model_dump(mode="json"),
            "supervisor": self.supervisor.snapshot(),
        }
