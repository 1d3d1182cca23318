"""For the benchmarks: recorded transitions played at any rate, and the time to each verdict."""

import array
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from rclpy.serialization import deserialize_message
from std_msgs.msg import Bool

from ood_monitor.errors import MonitorError
from ood_monitor.msg import GymVector, OodStatus
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.ros.children import Child, Sandbox
from ood_monitor.ros.monitor.inbox import Inbox

_PATIENCE = 60.0  # seconds for a node to start
_STRAGGLERS = 2.0  # seconds after the last state in which its verdict may still come
_PROBE_RATE = 100.0
_HEARD = {
    "ood_monitor/ood": "ood_monitor/msg/OodStatus",
    "ood_monitor/safe_stop": "std_msgs/msg/Bool",
}


@dataclass(frozen=True)
class Played:
    """What came of playing transitions."""

    rate: float  # states a second, as achieved
    latencies: Floats  # seconds from publishing a state to receiving its verdict
    lost: int  # transitions without a verdict
    stopped: bool  # at the end. A stopped monitor skips its rule, so it seems faster.


class Player:
    """Publishes `run` over and over as the bridge would, stamped at `trained_rate`."""

    def __init__(self, box: Sandbox, run: Transitions, trained_rate: float) -> None:
        self._box = box
        self._states = box.node.create_publisher(GymVector, "gym/state", 1000)
        self._actions = box.node.create_publisher(GymVector, "gym/action", 1000)
        self._inbox = Inbox(box.node, _HEARD)
        self._stopped = False
        self._message = GymVector()
        self._stamps = itertools.count(time.time_ns(), round(1e9 / trained_rate))
        self._awaited: dict[int, float] = {}
        self._latencies = array.array("d")
        self._ticks = self._publish(run)

    def await_verdict(self, node: Child) -> None:
        """Play until `node` answers."""
        deadline = time.monotonic() + _PATIENCE
        self._start()
        while not self._latencies:
            node.check()
            if time.monotonic() > deadline:
                raise MonitorError(f"The node gave no verdict. It last said: {node.last_line}")
            self.step(1 / _PROBE_RATE)

    def play(self, rate: float, seconds: float, each_step: Callable[[], object] = bool) -> Played:
        """Publish `rate` states a second."""
        self._start()
        start, count = time.monotonic(), max(round(rate * seconds), 1)
        for index in range(count):
            self.step(start + (index + 1) / rate - time.monotonic())
            each_step()
        end = time.monotonic()
        while self._awaited and time.monotonic() < end + _STRAGGLERS:
            self._listen(0.01)
        latencies, lost = np.array(self._latencies), len(self._awaited)
        return Played(count / (end - start), latencies, lost, self._stopped)

    def step(self, seconds: float) -> None:
        """Publish one state, then listen for that long."""
        if self._box.interrupted.is_set():
            raise KeyboardInterrupt
        until = time.monotonic() + seconds
        next(self._ticks)
        self._listen(0)
        while (left := until - time.monotonic()) > 0:
            self._listen(left)

    def _start(self) -> None:
        self._awaited.clear()
        del self._latencies[:]

    def _listen(self, timeout: float) -> None:
        for delivery in self._inbox.take(timeout):
            if delivery.message_type is Bool:
                self._stopped = deserialize_message(delivery.data, Bool).data
                continue
            stamp = deserialize_message(delivery.data, OodStatus).header.stamp
            if sent := self._awaited.pop(stamp.sec * 10**9 + stamp.nanosec, None):
                self._latencies.append(delivery.time - sent)

    def _publish(self, run: Transitions) -> Iterator[None]:
        """Publish a state, and the action that answers it, each time that this is advanced."""
        for row in itertools.cycle(range(len(run))):
            if row == 0 or run.starts[row]:
                self._message.episode += 1
                self._publish_state(run.states[row])
            self._message.data = array.array("d", run.actions[row].tobytes())
            self._actions.publish(self._message)
            yield
            stamp, sent = self._publish_state(run.next_states[row])
            self._awaited[stamp] = sent

    def _publish_state(self, state: Floats) -> tuple[int, float]:
        message, stamp = self._message, next(self._stamps)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
        message.data = array.array("d", state.tobytes())
        sent = self._inbox.clock.read()
        self._states.publish(message)
        return stamp, sent
