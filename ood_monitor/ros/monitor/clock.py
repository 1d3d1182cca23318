"""The time that input is aged by: steady, or simulated, and never running backwards."""

import time
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock

from ood_monitor.ros.monitor.polling import take

_PAUSE = 1.0  # seconds without a new simulated time


class InputClock:
    """Seconds that start at the date and time, so that an incident's bag shows when it happened."""

    def __init__(self, node: Node) -> None:
        self._node = node
        clocks = (each for each in node.subscriptions if each.msg_type is Clock)
        self._simulator: Any = next(clocks, None)
        self._now = time.time()
        self._source = 0.0
        self.wall = time.time_ns()  # when the last reading was true, on the system clock
        self._advanced = -_PAUSE  # on the steady clock

    def read(self) -> float:
        """Return the time now."""
        steady = source = time.monotonic()
        if self.simulated:
            source = self._simulated_time()
        else:
            self.wall = time.time_ns()
        if source != self._source:
            if self._source:  # simulated time is zero until /clock arrives
                self._now += max(source - self._source, 0.0)
            self._source, self._advanced = source, steady
        return self._now

    @property
    def simulated(self) -> bool:
        """Whether the node follows /clock."""
        return self._simulator is not None

    @property
    def started(self) -> bool:
        """Whether there is a time yet."""
        return self._source > 0

    @property
    def paused(self) -> bool:
        """Whether time stands still, so that nothing can be known to be fresh."""
        return self.simulated and time.monotonic() - self._advanced >= _PAUSE

    def _simulated_time(self) -> float:
        # Read when needed: waking for each message of a 1 kHz /clock would cost a third of a core.
        if message := take(self._simulator):
            self.wall = min(max(message[0], self.wall), time.time_ns())
            self._simulator.callback(deserialize_message(message[1], Clock))
        return float(self._node.get_clock().now().nanoseconds) / 1e9
