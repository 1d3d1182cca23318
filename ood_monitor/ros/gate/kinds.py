"""What the gate needs of each kind of command message, and the kinds that have no joints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.node import Node
from std_msgs.msg import Header

from ood_monitor.errors import MonitorError
from ood_monitor.safety.gate import Gate
from ood_monitor.safety.gate_settings import GateSettings
from ood_monitor.safety.refusals import MessageCheck, require_finite


class BadCommandError(Exception):
    """A command that cannot be read. The text completes "a command that ..."."""


@dataclass(frozen=True)
class Wiring:
    """What every kind works with."""

    node: Node
    settings: GateSettings
    gate: Gate
    stamp: Callable[[], Time]
    check: MessageCheck


class Commands:
    """Commands of any type: they pass as they are, and silence stops the robot.

    `forward` and `tick` return the messages to publish.
    """

    def __init__(self, wiring: Wiring, kind: Any) -> None:
        self._wiring, self._kind = wiring, kind
        self._gate, self._settings = wiring.gate, wiring.settings

    def forward(self, now: float, command: Any) -> list[Any]:  # noqa: ARG002
        """Answer a command. Raises BadCommandError or RefusedError."""
        self._wiring.check.message(command)
        return [] if self._gate.reason else [command]

    def tick(self, now: float) -> list[Any]:  # noqa: ARG002
        """Answer the passing of time, such as with the stop command."""
        return []

    def connect(self, now: float, readers: int) -> list[str]:  # noqa: ARG002
        """Follow the graph, and say what would keep this from stopping the robot."""
        return []


class Twists(Commands):
    """Velocities of a base are scaled by the gain, and the stop command is zero."""

    def __init__(self, wiring: Wiring, kind: Any) -> None:
        if wiring.settings.stop_mode == "hold":
            raise MonitorError(f"A {kind.__name__} has no position to hold. Remove `stop_mode`.")
        super().__init__(wiring, kind)
        self._frame = ""

    def forward(self, _: float, command: Any) -> list[Any]:
        """Scale a Twist or a TwistStamped, and keep its header."""
        twist, header = getattr(command, "twist", command), getattr(command, "header", None)
        self._frame, gain = header.frame_id if header else "", self._gate.gain()
        vectors = twist.linear, twist.angular
        require_finite(n for v in vectors for n in (v.x, v.y, v.z))
        self._wiring.check.message(twist)
        linear, angular = (Vector3(x=gain * v.x, y=gain * v.y, z=gain * v.z) for v in vectors)
        scaled = Twist(linear=linear, angular=angular)
        return [] if self._gate.reason else [self._message(scaled, header)]

    def tick(self, _: float) -> list[Any]:
        """Send zero until a command passes: to the monitor, silence is a dead controller."""
        return [] if self._gate.commanded else [self._message(Twist())]

    def _message(self, twist: Twist, header: Header | None = None) -> Any:
        if self._kind is Twist:
            return twist
        header = header or Header(stamp=self._wiring.stamp(), frame_id=self._frame)
        return TwistStamped(header=header, twist=twist)
