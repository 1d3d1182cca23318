"""The gate's two command topics, whose types come from the graph."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.node import Node
from std_msgs.msg import Header

from ood_monitor.errors import MonitorError
from ood_monitor.ros.graph import OVERRIDABLE, best_effort, published_types
from ood_monitor.ros.process import deliver
from ood_monitor.safety.gate import GateSettings

_TYPES = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
_HEAD_START = 1.0  # seconds for the robot's subscriber to appear before the input's type is taken


class CommandPath:
    """Republishes each command as `admit` returns it: linear x, y, z, then angular x, y, z."""

    def __init__(
        self,
        node: Node,
        settings: GateSettings,
        admit: Callable[[Sequence[float]], Sequence[float] | None],
    ) -> None:
        self._node, self._admit = node, admit
        self._input, self._output = settings.command_in, settings.command_out
        if node.resolve_topic_name(self._input) == node.resolve_topic_name(self._output):
            raise MonitorError(
                f"`command_in` and `command_out` are both {node.resolve_topic_name(self._input)}. "
                "Send the controller's commands to a topic of their own, and name it in "
                "`command_in`."
            )
        self._subscription: Any = None
        self._publisher: Any = None
        self._frame = ""
        self._started = time.monotonic()
        if settings.output_type != "auto":
            self._advertise(_TYPES[f"geometry_msgs/msg/{settings.output_type}"])

    def connect(self) -> list[str]:
        """Follow the graph, and return what is wrong with it."""
        node = self._node
        output = node.resolve_topic_name(self._output)
        offered = published_types(node, self._input)
        readers = node.get_subscriptions_info_by_topic(self._output)
        wanted = sorted({reader.topic_type for reader in readers})
        usable = [_TYPES[name] for name in offered if name in _TYPES]
        if usable and getattr(self._subscription, "msg_type", None) not in usable:
            self._subscribe(usable[0])
        choices = [_TYPES[name] for name in wanted if name in _TYPES]
        if time.monotonic() - self._started > _HEAD_START:
            choices += usable
        if choices and self._publisher is None:
            self._advertise(choices[0])
        return [
            *(
                f"{node.resolve_topic_name(self._input)} has a publisher of {name}, which is "
                "ignored. Publish either Twist or TwistStamped there."
                for name in _others(offered, self._subscription)
            ),
            *(
                f"{output} has a subscriber of {name}, which hears nothing from the gate. "
                "Set `output_type` to Twist or TwistStamped, as the robot needs."
                for name in _others(wanted, self._publisher)
            ),
        ]

    def send_zero(self) -> None:
        """Command a standstill."""
        self._publish(Twist())

    def flush(self) -> None:
        """Wait a moment for the last command to arrive."""
        if self._publisher is not None:
            deliver(self._publisher)

    def _subscribe(self, kind: Any) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        # A depth of one: a command that has been superseded must not move the robot.
        self._subscription = self._node.create_subscription(
            kind, self._input, self._forward, best_effort(1), qos_overriding_options=OVERRIDABLE
        )

    def _advertise(self, kind: Any) -> None:
        self._publisher = self._node.create_publisher(
            kind, self._output, 10, qos_overriding_options=OVERRIDABLE
        )

    def _forward(self, message: Any) -> None:
        twist, header = getattr(message, "twist", message), getattr(message, "header", None)
        self._frame = header.frame_id if header else ""
        values = self._admit([n for v in (twist.linear, twist.angular) for n in (v.x, v.y, v.z)])
        if values is not None:
            linear, angular = (Vector3(x=x, y=y, z=z) for x, y, z in (values[:3], values[3:]))
            self._publish(Twist(linear=linear, angular=angular), header)

    def _publish(self, twist: Twist, header: Header | None = None) -> None:
        if self._publisher is None:
            return
        if self._publisher.msg_type is TwistStamped:
            header = header or Header(
                stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame
            )
            twist = TwistStamped(header=header, twist=twist)
        self._publisher.publish(twist)


def _others(type_names: list[str], endpoint: Any) -> list[str]:
    """Return the types that `endpoint`, which may be None, cannot talk to."""
    return [
        name for name in type_names if not endpoint or _TYPES.get(name) is not endpoint.msg_type
    ]
