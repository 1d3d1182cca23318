"""The monitor's input: serialised messages in the order, and with the times, that they arrived.

An executor would hand over one message at a time, so that a stall of this process would look like
a silent sensor. It also costs more per message than scoring does. The inbox therefore waits on its
subscriptions itself, and takes all that is there.

The middleware's `received_timestamp` is never read, because Cyclone DDS sets it to the time of the
take. A message arrived between the last take and this one, and the time at which it was sent says
where in between.
"""

import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.subscription import Subscription

from ood_monitor.errors import MonitorError
from ood_monitor.ros.graph import OVERRIDABLE, best_effort, latched, message_class, published_types
from ood_monitor.ros.monitor.clock import InputClock
from ood_monitor.ros.monitor.polling import Waiter, take

_DEPTH = 1000  # a second of a 1 kHz topic
_AGES = 50  # takes, over which a sender's clock is compared with ours
_LATENCY = 5_000_000  # nanoseconds: a smaller difference is transport time, not a clock offset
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
    """Subscribes to each topic of `trained_types`, with the type that the graph gives it.

    A topic with no trained type, the description's `mode`, may have been sent once and latched.
    """

    def __init__(self, node: Node, trained_types: Mapping[str, str]) -> None:
        self._node = node
        self._trained_types = trained_types
        self._group = _NotForExecutors()
        self._subscriptions: dict[str, tuple[str, Any]] = {}
        self._waiter = Waiter(node)
        self._ages = {topic: deque[int](maxlen=_AGES) for topic in trained_types}
        self.clock = InputClock(node)
        self.horizon = self.clock.read()  # everything that arrived up to here has been taken
        self._wall = self.clock.wall
        self.unpublished: list[str] = []
        self.counts = dict.fromkeys(trained_types, 0)
        for topic, trained in trained_types.items():
            with suppress(MonitorError):  # a guess, so that a new publisher is heard at once
                if trained:
                    self._subscribe(topic, trained)

    def follow_graph(self) -> None:
        """Subscribe to what is published now, changing a type if its publishers have."""
        self.unpublished = []
        for topic, trained in self._trained_types.items():
            types = published_types(self._node, topic)
            current = self._subscriptions[topic][0] if topic in self._subscriptions else ""
            if not types:
                self.unpublished += [] if self.counts[topic] else [topic]
            elif current not in types:
                self._subscribe(topic, trained if trained in types else types[0])

    def take(self, timeout: float) -> list[Delivery]:
        """Wait up to `timeout` seconds for input, then return all of it and advance `horizon`."""
        self._waiter.wait(timeout)
        batches = self._drain()
        wall, now, taken = time.time_ns(), self.clock.read(), []
        for topic, batch in batches.items():
            offset = self._offset(topic, wall - batch[-1][0])
            kind, received = self._subscriptions[topic][1].msg_type, 0
            for sent, data in batch:
                received = max(received, sent + offset)  # a topic keeps its own order
                taken.append((received, topic, kind, data))
        taken.sort(key=itemgetter(0))

        # These times are on the system clock, which may jump: use them only to interpolate.
        since, span, deliveries = self.horizon, max(self.clock.wall - self._wall, 1), []
        for received, topic, kind, data in taken:
            share = min(max((received - self._wall) / span, 0.0), 1.0)
            arrival = since + (now - since) * share
            self.horizon = max(arrival, self.horizon + _TIE)
            self.counts[topic] += 1
            deliveries.append(Delivery(topic, kind, self.horizon, data))
        self._wall, self.horizon = self.clock.wall, max(now, self.horizon)
        return deliveries

    def close(self) -> None:
        """Unsubscribe."""
        self._waiter.close()
        for _, subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def _offset(self, topic: str, age: int) -> int:
        """Return the nanoseconds from a sender's clock to ours, given its newest message's age.

        One clock is assumed until many takes say otherwise, because a busy computer delays each
        topic by its own amount, and an offset for that would shuffle them.
        """
        ages = self._ages[topic]
        ages.append(age)
        least = min(ages)
        return least if least < 0 or (least > _LATENCY and len(ages) == _AGES) else 0

    def _drain(self) -> dict[str, list[tuple[int, bytes]]]:
        """Take each topic's messages, with the times at which they were sent."""
        batches: dict[str, list[tuple[int, bytes]]] = {}
        topics = list(self._subscriptions)
        # A topic that was read first may since have got a message older than the last topic's.
        for topic in (*topics, *topics[:-1]):
            subscription = self._subscriptions[topic][1]
            for _ in range(_DEPTH):  # a flood must not keep us here
                if not (message := take(subscription)):
                    break
                batches.setdefault(topic, []).append(message)
        return batches

    def _is_latched(self, topic: str) -> bool:
        publishers = self._node.get_publishers_info_by_topic(topic)
        wanted = latched().reliability, latched().durability
        return not self._trained_types[topic] and all(
            (each.qos_profile.reliability, each.qos_profile.durability) == wanted
            for each in publishers
        )

    def _subscribe(self, topic: str, type_name: str) -> None:
        self._waiter.close()
        if topic in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(topic)[1])
        try:
            subscription = self._node.create_subscription(
                message_class(type_name),
                topic,
                lambda _: None,
                latched() if self._is_latched(topic) else best_effort(_DEPTH),
                callback_group=self._group,
                qos_overriding_options=OVERRIDABLE,
            )
        except (MonitorError, RuntimeError) as error:
            raise MonitorError(f"Cannot subscribe to {topic}. {error}") from error
        self._subscriptions[topic] = (type_name, subscription)
        self._waiter = Waiter(self._node, [each for _, each in self._subscriptions.values()])
