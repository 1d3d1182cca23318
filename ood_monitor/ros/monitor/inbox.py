"""The monitor's input: serialised messages in the order, and with the times, that they arrived.

An executor would hand over one message at a time, with no receive time on Humble, so that a stall
of this process would look like a silent sensor. It also costs more per message than scoring does.
The inbox therefore waits on its subscriptions itself, as `rclpy.wait_for_message` does.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

from ood_monitor.errors import MonitorError
from ood_monitor.ros.graph import OVERRIDABLE, best_effort, message_class, published_types
from ood_monitor.ros.monitor.clock import InputClock

_DEPTH = 1000  # a second of a 1 kHz topic
_TIE = 1e-6  # seconds between arrivals at least, so that a bag keeps their order


class Delivery(NamedTuple):
    """One message, still serialised."""

    topic: str  # as the description names it, before remapping
    message_type: Any
    time: float
    data: bytes


class _NotForExecutors(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, entity: Any) -> bool:
        return not isinstance(entity, Subscription)  # but do report incompatible QoS


class Inbox:
    """Subscribes to each topic of `trained_types`, with the type that the graph gives it."""

    def __init__(self, node: Node, trained_types: Mapping[str, str]) -> None:
        self._node = node
        self._trained_types = trained_types
        self._group = _NotForExecutors()
        self._subscriptions: dict[str, tuple[str, Any]] = {}
        self._wait_set = rclpy_implementation.WaitSet(
            len(trained_types), 0, 0, 0, 0, 0, node.context.handle
        )
        self._early: list[tuple[int, str, Any, bytes]] = []
        self._wall = time.time_ns()
        self.clock = InputClock(node)
        self.horizon = self.clock.read()  # everything that arrived up to here has been taken
        self.unpublished = list(trained_types)
        self.counts = dict.fromkeys(trained_types, 0)
        for topic, trained in trained_types.items():
            with suppress(MonitorError):  # a guess, so that a new publisher is heard at once
                self._subscribe(topic, trained)

    def follow_graph(self) -> None:
        """Subscribe to what is published now, changing a type if its publishers have."""
        self.unpublished = []
        for topic, trained in self._trained_types.items():
            types = published_types(self._node, topic)
            current = self._subscriptions[topic][0] if topic in self._subscriptions else ""
            if not types:
                self.unpublished.append(topic)
            elif current not in types:
                self._subscribe(topic, trained if trained in types else types[0])

    def take(self, timeout: float) -> list[Delivery]:
        """Wait up to `timeout` seconds for input, then return all of it and advance `horizon`."""
        if not self._early:
            self._wait(timeout)
        wall, now = time.time_ns(), self.clock.read()
        taken, self._early = self._early, []
        for topic, (_, subscription) in self._subscriptions.items():
            kind = subscription.msg_type
            while message := subscription.handle.take_message(kind, True):
                received = message[1]["received_timestamp"] or wall  # zero in some middlewares
                if received > wall:  # a topic that was read before this one may hold older ones
                    self._early.append((received, topic, kind, message[0]))
                    break
                taken.append((received, topic, kind, message[0]))
        taken.sort(key=itemgetter(0))

        # Receive times are on the system clock, which may jump: use them only to interpolate.
        since, span, deliveries = self.horizon, max(wall - self._wall, 1), []
        for received, topic, kind, data in taken:
            arrival = since + (now - since) * min((received - self._wall) / span, 1.0)
            self.horizon = max(arrival, self.horizon + _TIE)
            self.counts[topic] += 1
            deliveries.append(Delivery(topic, kind, self.horizon, data))
        self._wall, self.horizon = wall, max(now, self.horizon)
        return deliveries

    def close(self) -> None:
        """Unsubscribe."""
        self._wait_set.destroy_when_not_in_use()
        for _, subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def _wait(self, timeout: float) -> None:
        if not self._subscriptions:  # an empty wait set is an error
            time.sleep(timeout)
            return
        self._wait_set.clear_entities()
        for _, subscription in self._subscriptions.values():
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(int(timeout * 1e9))

    def _subscribe(self, topic: str, type_name: str) -> None:
        if topic in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(topic)[1])
        try:
            subscription = self._node.create_subscription(
                message_class(type_name),
                topic,
                lambda _: None,
                best_effort(_DEPTH),
                callback_group=self._group,
                qos_overriding_options=OVERRIDABLE,
            )
        except (MonitorError, RuntimeError) as error:
            raise MonitorError(f"Cannot subscribe to {topic}. {error}") from error
        self._subscriptions[topic] = (type_name, subscription)
