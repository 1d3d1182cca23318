"""For the safety benchmark: how long the gate goes on passing commands after the monitor dies."""

import random
import time

from geometry_msgs.msg import Twist
from rclpy.serialization import deserialize_message

from benchmarks.rigs.player import Player
from ood_monitor.errors import MonitorError
from ood_monitor.ros.children import Child, Sandbox
from ood_monitor.ros.monitor.inbox import Inbox

_PERIOD = 0.02  # seconds between commands, and between states
_PATIENCE = 60.0


class Driver:
    """Drives through a gate of default settings, and keeps the monitor fed."""

    def __init__(self, box: Sandbox, player: Player) -> None:
        self._box, self._player = box, player
        self._gate = box.start("ood_monitor", "gate")
        self._commands = box.node.create_publisher(Twist, "cmd_vel_in", 10)
        self._output = Inbox(box.node, {"cmd_vel": "geometry_msgs/msg/Twist"})
        self._forward = Twist()
        self._forward.linear.x = 1.0

    def time_to_zero(self, model: str, death: int, rng: random.Random) -> float:
        """Start a monitor, send it the signal `death`, and return the seconds to the first zero."""
        monitor = self._box.start_monitor(model, incident_quota_mb=0)
        self._player.await_verdict(monitor)
        self._drive_until(monitor, speed=1.0)
        time.sleep(rng.uniform(0, 0.1))  # at any phase of the heartbeat and of the gate's timer
        self._output.take(0)
        died = self._output.clock.read()
        monitor.send_signal(death)
        seconds = self._drive_until(monitor, speed=0.0) - died
        monitor.end()
        return seconds

    def _drive_until(self, monitor: Child, speed: float) -> float:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            self._gate.check()
            self._commands.publish(self._forward)
            self._player.step(_PERIOD)
            for command in self._output.take(0):
                if deserialize_message(command.data, Twist).linear.x == speed:
                    return command.time
        raise MonitorError(
            f"The gate sent no speed of {speed:g} within {_PATIENCE:g} s. It last said: "
            f"{self._gate.last_line} The monitor last said: {monitor.last_line}"
        )
