"""A message that is published once, some times, or for as long as the stop lasts."""

from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from ood_monitor.ros.graph import OVERRIDABLE, message_class
from ood_monitor.ros.onlookers import is_onlooker
from ood_monitor.ros.process import deliver
from ood_monitor.ros.reactions.delivery import Delivery
from ood_monitor.ros.reactions.fields import Draft

_MONITOR = "ood_monitor"  # it reads the robot's commands, and obeys none


class Publication(Delivery):
    """A topic gives no reply, so success is sending while something subscribes that can act."""

    _publisher: Any = None
    _timer: Any = None
    _left = 0.0  # messages still to send

    @property
    def finished(self) -> bool:
        """Whether it has succeeded, and sent as many messages as `times` asks for."""
        return self.done and not 0 < self._left < float("inf")

    def start(self, now: float) -> None:
        """Begin. With no receiver in sight, send anyway: the graph may be behind."""
        super().start(now)
        if not self.done and self._publisher:
            self._left = self._reaction.times
            self._send()

    def cancel(self) -> None:
        """Also end the repeats."""
        super().cancel()
        self._left = 0
        if self._timer:
            self._timer.cancel()

    def flush(self) -> None:
        """Wait a moment for the last message to arrive."""
        if self._publisher:
            deliver(self._publisher)

    def _resolve(self) -> str:
        return str(self._node.resolve_topic_name(self._given))

    def _readers(self) -> list[Any]:
        readers = self._node.get_subscriptions_info_by_topic(self._given)
        return [r for r in readers if not is_onlooker(r.node_name) and r.node_name != _MONITOR]

    def _types(self) -> list[str]:
        return sorted({reader.topic_type for reader in self._readers()})

    def _load(self, type_name: str) -> Any:
        return message_class(type_name)

    def _bind(self, kind: Any) -> None:
        node, rate = self._node, self._reaction.rate
        self._message = Draft(kind, self._reaction.fields)
        # One publisher for everything on a topic, so that its messages arrive in order.
        same = (p for p in node.publishers if (p.msg_type, p.topic_name) == (kind, self.name))
        self._publisher = next(same, None) or node.create_publisher(
            kind, self._given, 10, qos_overriding_options=OVERRIDABLE
        )
        if rate:
            steady = Clock(clock_type=ClockType.STEADY_TIME)
            self._timer = node.create_timer(1 / rate, self._repeat, clock=steady)
            self._timer.cancel()

    def _obstacle(self) -> str:
        readers = self._readers()
        fitting = [reader for reader in readers if reader.topic_type == self._type]
        if readers and not fitting:
            return f"{self.name} is read as {readers[0].topic_type}, and sent as {self._type}."
        if fitting and not any(map(self._can_hear, fitting)):
            return f"The QoS of {self.name}'s subscriber does not match. Set `qos_overrides`."
        if not fitting or not self._publisher.get_subscription_count():
            return f"Nothing that can act subscribes to {self.name}."
        return ""

    def _can_hear(self, reader: Any) -> bool:
        # rclpy's own check takes the graph's infinite deadlines for a mismatch.
        ours, theirs = self._publisher.qos_profile, reader.qos_profile
        lossy = theirs.reliability == ReliabilityPolicy.RELIABLE != ours.reliability
        forgetful = theirs.durability == DurabilityPolicy.TRANSIENT_LOCAL != ours.durability
        return not (lossy or forgetful)

    def _attempt(self, _: float) -> None:
        if not self._obstacle():
            self.done, self._left = True, self._reaction.times
            self._send()
            self._node.get_logger().info(f"Published on {self.name}.")

    def _send(self) -> None:
        if self._timer:
            self._timer.reset()
        self._repeat()

    def _repeat(self) -> None:
        if self._left > 0:
            self._left -= 1
            self._publisher.publish(self._message.stamped(self._clock))
        if self._timer and not self._left:
            self._timer.cancel()
