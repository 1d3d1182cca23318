"""The only use of rclpy's private API: waiting and taking without an executor.

An executor hands over one message a spin, with no time of sending on Humble, and a spin costs
several times what a wait and a take do. `test/ros/test_polling.py` fails when this API changes.
"""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

_AT_A_TIME = 4  # spins, so that a flood of requests cannot starve the scoring


def take(subscription: Any) -> tuple[int, bytes] | None:
    """Return the next message, if any: when it was sent, in nanoseconds, and its bytes."""
    taken = subscription.handle.take_message(subscription.msg_type, True)
    return (taken[1]["source_timestamp"], taken[0]) if taken else None


class Waiter:
    """Waits for a message or a request."""

    def __init__(
        self, node: Node, subscriptions: Sequence[Any] = (), services: Sequence[Any] = ()
    ) -> None:
        self._subscriptions = [each.handle for each in subscriptions]
        self._services = [each.handle for each in services]
        counts = len(subscriptions), 0, 0, 0, len(services), 0
        self._set = (
            rclpy_implementation.WaitSet(*counts, node.context.handle) if any(counts) else None
        )

    def wait(self, timeout: float) -> None:
        """Return when something has come, or after `timeout` seconds."""
        if self._set is None:  # an empty wait set is an error
            time.sleep(timeout)
            return
        self._set.clear_entities()
        for subscription in self._subscriptions:
            self._set.add_subscription(subscription)
        for service in self._services:
            self._set.add_service(service)
        self._set.wait(int(timeout * 1e9))

    def ready(self) -> bool:
        """Say whether anything is waiting."""
        self.wait(0)
        found = self._set.get_ready_entities if self._set else lambda _: ()
        return bool(found("service") or found("subscription"))

    def close(self) -> None:
        """Let go of the subscriptions and services."""
        if self._set is not None:
            self._set.destroy_when_not_in_use()
        self._set = None


class Requests:
    """Serves the services that `node` has now, and some rare `subscriptions`, between messages."""

    def __init__(self, node: Node, *subscriptions: Any) -> None:
        self._waiter = Waiter(node, subscriptions, list(node.services))
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def answer(self) -> None:
        """Answer the requests that are waiting."""
        for _ in range(_AT_A_TIME):
            if not self._waiter.ready():
                return
            self.spin_once()

    def spin_once(self) -> None:
        """Run one callback of any kind, such as rclpy's warning about incompatible QoS."""
        self._executor.spin_once(timeout_sec=0)

    def close(self) -> None:
        """Let go of the node."""
        self._waiter.close()
        self._executor.shutdown()
