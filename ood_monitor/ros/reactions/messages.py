"""A message that is published once, some times, or for as long as the stop lasts."""

from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from ood_monitor.ros.graph import OVERRIDABLE, actors, best_effort, message_class, published_types
from ood_monitor.ros.process import deliver
from ood_monitor.ros.reactions.delivery import Delivery
from ood_monitor.ros.reactions.fields import Draft


class Publication(Delivery):
    """A topic gives no reply, so success is sending while something subscribes that can act."""

    _load = staticmethod(message_class)
    _publisher: Any = None
    _timer: Any = None
    _left = 0.0  # messages still to send

    @property
    def finished(self) -> bool:
        """Whether it has succeeded, and sent as many messages as `times` asks for."""
        return super().finished and not (self.done and 0 < self._left < float("inf"))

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

    def _types(self) -> list[str]:
        return sorted({reader.topic_type for reader in actors(self._node, self._given)})

    def _bind(self, kind: Any) -> None:
        node, rate = self._node, self._reaction.rate
        self._message = Draft(kind, self._reaction.fields)
        copy, names = self._reaction.copy, kind.get_fields_and_field_types()
        self._uncopied = dict(copy.entries(names, kind.__name__)) if copy else {}
        self._sources: dict[str, Any] = {}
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
        readers = actors(self._node, self._given)
        fitting = [reader for reader in readers if reader.topic_type == self._type]
        if readers and not fitting:
            return f"{self.name} is read as {readers[0].topic_type}, and sent as {self._type}."
        if fitting and not any(map(self._can_hear, fitting)):
            return f"The QoS of {self.name}'s subscriber does not match. Set `qos_overrides`."
        if not fitting or not self._publisher.get_subscription_count():
            return f"Nothing that can act subscribes to {self.name}."
        return ""

    def _misfit(self, _: float) -> str:
        """Fetch the fields to `copy`, each from one message: their topics may be fast."""
        for field, source in self._uncopied.items():
            if field not in self._sources and (types := published_types(self._node, source.text())):
                if field not in (kind := message_class(types[0])).get_fields_and_field_types():
                    raise source.error(f"{source.text()} has no `{field}` to copy.")
                self._sources[field] = self._node.create_subscription(
                    kind, source.text(), partial(self._copy, field), best_effort(1)
                )
        for field in self._sources.keys() - self._uncopied.keys():
            self._node.destroy_subscription(self._sources.pop(field))
        return " ".join(f"{v.text()} has given no `{k}` yet." for k, v in self._uncopied.items())

    def _copy(self, field: str, message: Any) -> None:
        self._message.amend(**{field: getattr(message, field)})
        self._uncopied.pop(field, None)

    def _can_hear(self, reader: Any) -> bool:
        # rclpy's own check takes the graph's infinite deadlines for a mismatch.
        ours, theirs = self._publisher.qos_profile, reader.qos_profile
        lossy = theirs.reliability == ReliabilityPolicy.RELIABLE != ours.reliability
        forgetful = theirs.durability == DurabilityPolicy.TRANSIENT_LOCAL != ours.durability
        return not (lossy or forgetful)

    def _attempt(self, now: float) -> None:
        if self.done or self._obstacle():
            return
        self._refusal = self._misfit(now)
        if not self._refusal:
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
