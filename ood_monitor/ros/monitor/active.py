"""An active monitor: carries messages to the supervisor, and its decisions to topics and disk."""

import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from math import inf
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from ood_monitor.inputs.messages import Message
from ood_monitor.ros.monitor.inbox import Delivery, Inbox
from ood_monitor.ros.monitor.incidents import IncidentRecorder
from ood_monitor.ros.monitor.outbox import Outbox
from ood_monitor.ros.monitor.residuals import ResidualsOut
from ood_monitor.ros.settings import MonitorSettings
from ood_monitor.safety.incident import opening
from ood_monitor.safety.latch import Latch
from ood_monitor.safety.states import Cause, State, trouble
from ood_monitor.safety.supervisor import Settings, Supervisor
from ood_monitor.scoring.finding import Finding
from ood_monitor.scoring.scorer import Scorer

_CROWD = 3  # messages a topic for each verdict, above which they are taken in batches
_BATCH = 0.02  # seconds, at most
_NO_CLOCK = "no new time on /clock, and `use_sim_time` is set"


class ActiveMonitor:
    """Lives from activation to deactivation. In shadow mode it has no `latch`."""

    def __init__(
        self,
        node: Node,
        scorer: Scorer,
        settings: MonitorSettings,
        outbox: Outbox,
        latch: Latch | None,
        incidents: Path,
    ) -> None:
        self._outbox, self._latch = outbox, latch
        self.supervisor = Supervisor(
            scorer,
            Settings(
                shadow=settings.shadow,
                max_lag=settings.max_lag,
                timeouts=settings.timeout_by_topic,
            ),
        )
        if latch and latch.stop:
            self.supervisor.stop(latch.stop, 0.0)
        self._machine = self.supervisor.machine
        self._said: tuple[State, Finding | None] = self._machine.state, self._machine.finding
        self._explaining: Finding | None = None
        self._explainer = ThreadPoolExecutor(1, "explainer")
        model = scorer.model
        trained = {source.topic: source.message_type for source in model.layout.sources}
        self.inbox = Inbox(node, dict.fromkeys(model.description.topics, "") | trained)
        self._residuals = ResidualsOut(outbox, model)
        self._backlog: deque[Delivery] = deque()
        self._now = self.inbox.horizon  # the supervisor has had all input up to here
        self._taken = self._oldest = time.monotonic()
        self._scored = self._quiet_until = -inf  # on the steady clock
        self._unscored = 0  # messages since then
        self._crowd = _CROWD * len(model.description.topics)
        self.worst_lag = 0.0
        self.recorder = IncidentRecorder(
            incidents,
            settings.incident_before,
            settings.incident_after,
            settings.incident_quota_mb * 1e6,
            lambda: opening(self.supervisor),
        )
        self.recorder.restart(self._now)
        outbox.tap = self._record

    def work(self, until: float, early: float = 0.0) -> None:
        """Score input as it comes, until that time on the steady clock.

        In the last `early` seconds, return after a verdict: the next one is then furthest away.
        """
        while (start := time.monotonic()) < until:
            scored = self._scored
            if self._backlog:
                self._receive(self._backlog.popleft())
            elif start < self._quiet_until:
                time.sleep(min(self._quiet_until, until) - start)
                continue
            else:
                self._take(start, until)
                self._check_lag()  # before the gap that a stall may have left in the input
            if not self._backlog:
                self._now = self.inbox.horizon
                self._tick()
                if scored != self._scored and time.monotonic() > until - early:
                    return

    def beat(self) -> None:
        """Publish the heartbeat."""
        self._check_lag()
        self._outbox.announce(self._machine, self.supervisor.idle)
        self._residuals.follow_subscribers()
        self.recorder.advance(self._now)

    def fail(self, detail: str) -> None:
        """Hold the robot, with cause `error`."""
        self.supervisor.hold(trouble(Cause.ERROR, detail), self._now)
        self._speak()

    def stop(self, finding: Finding) -> None:
        """Latch a stop that the gate has made."""
        self.supervisor.stop(finding, self._now)
        self._speak()

    def reset(self, reason: str) -> tuple[bool, str]:
        """Clear a stop, for that reason. Return whether none is left, and a sentence."""
        stopped = self.supervisor.stopped
        accepted, answer = self.supervisor.reset(self._now)
        if accepted and stopped:
            self._outbox.clear_evidence()
            self.recorder.restart(self._now)
            if self._latch:
                self._latch.clear(reason)
        self._speak()
        return accepted, answer

    def close(self) -> None:
        """Stop listening. `finish` has the slow part of the end."""
        self._outbox.tap = None
        self.inbox.close()

    def finish(self) -> None:
        """Store the stop's explanation and its incident, if those are still to come."""
        self._explainer.shutdown()
        if self._latch:
            self._latch.flush()
        self.recorder.close()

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
        self._unscored += 1
        self.recorder.record(delivery)
        self.supervisor.receive(Message(topic, self._now, deserialize_message(data, message_type)))
        self._check_lag()
        self._speak()

    def _pace(self) -> None:
        """After a verdict on a fast topic, sleep until the next is nearly due.

        To wake for a message costs several times as much as to read it.
        """
        now, last = time.monotonic(), self._scored
        if self._unscored > self._crowd:
            self._quiet_until = now + min(0.85 * (now - last), _BATCH)
        self._scored, self._unscored = now, 0

    def _check_lag(self) -> None:
        """Notice a stall, which may strike anywhere, before saying "go" again."""
        if time.monotonic() - self._oldest > self.supervisor.settings.max_lag:
            self._tick()

    def _tick(self) -> None:
        lag = time.monotonic() - self._oldest
        self.worst_lag = max(self.worst_lag, lag)
        self.supervisor.tick(self._now, lag, _NO_CLOCK if self.inbox.clock.paused else "")
        self._speak()

    def _speak(self) -> None:
        """Publish what is new: the state first, the scores next, and the disk and the why last."""
        machine, explaining = self._machine, self._explaining
        state, finding = machine.state, machine.finding
        stopped = finding if state is State.STOPPED else None
        new = finding is not self._said[1]
        explained = explaining is not None and explaining.explained
        if state is not self._said[0] or (new and stopped) or explained:
            self._outbox.announce(machine, self.supervisor.idle)
        self._said = state, finding
        if judged := self.supervisor.take_judged():
            for step, verdict in judged:
                self._outbox.verdict(verdict, step.nanos)
            self._residuals.publish(judged, self.supervisor.scorer.condition)
            self._pace()
        if stopped and new:
            self.recorder.stopped(stopped, self._now)
        if stopped and self._latch and (new or explained):
            self._latch.set(stopped)
        if explained:
            self._explaining = None
        if finding and not (self._explaining or finding.explained):
            self._explaining = finding
            self._explainer.submit(lambda: finding.explanation)

    def _record(self, topic: str, message_type: Any, data: bytes) -> None:
        self.recorder.record((topic, message_type, self._now, data))
