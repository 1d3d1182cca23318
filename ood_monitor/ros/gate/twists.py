"""Velocity commands for a base: Twist or TwistStamped, in or out."""

from typing import Any

from geometry_msgs.msg import Twist, TwistStamped, Vector3
from std_msgs.msg import Header

from ood_monitor.errors import MonitorError
from ood_monitor.ros.gate.kinds import Wiring


class Twists:
    """Commands are scaled by the gain, and the stop command is zero."""

    def __init__(self, wiring: Wiring, kind: Any) -> None:
        if wiring.settings.stop_mode == "hold":
            raise MonitorError(f"A {kind.__name__} has no position to hold. Remove `stop_mode`.")
        self._wiring, self._stamped = wiring, kind is TwistStamped
        self._frame = ""

    def forward(self, now: float, command: Any) -> Any:
        """Scale a command, and keep its header."""
        twist, header = getattr(command, "twist", command), getattr(command, "header", None)
        self._frame = header.frame_id if header else ""
        numbers = [n for v in (twist.linear, twist.angular) for n in (v.x, v.y, v.z)]
        if (values := self._wiring.admit(now, numbers)) is None:
            return None
        linear, angular = (Vector3(x=x, y=y, z=z) for x, y, z in (values[:3], values[3:]))
        return self._message(Twist(linear=linear, angular=angular), header)

    def tick(self, _: float) -> Any:
        """Command a standstill while the gate holds."""
        return self._message(Twist()) if self._wiring.gate.holding else None

    def problems(self) -> list[str]:
        """Zero needs no measurement, so there are none."""
        return []

    def _message(self, twist: Twist, header: Header | None = None) -> Any:
        if not self._stamped:
            return twist
        header = header or Header(stamp=self._wiring.stamp(), frame_id=self._frame)
        return TwistStamped(header=header, twist=twist)
