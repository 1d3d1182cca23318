"""Answers a node's services between messages, for much less than polling an executor costs."""

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

_AT_A_TIME = 4  # spins, so that a flood of requests cannot starve the scoring


class Requests:
    """Serves the services that `node` has now."""

    def __init__(self, node: Node) -> None:
        self._services = [service.handle for service in node.services]
        self._wait_set = rclpy_implementation.WaitSet(
            0, 0, 0, 0, len(self._services), 0, node.context.handle
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def answer(self) -> None:
        """Answer the requests that are waiting."""
        for _ in range(_AT_A_TIME):
            self._wait_set.clear_entities()
            for service in self._services:
                self._wait_set.add_service(service)
            self._wait_set.wait(0)
            if not self._wait_set.get_ready_entities("service"):
                return
            self.spin_once()

    def spin_once(self) -> None:
        """Run one callback of any kind, such as rclpy's warning about incompatible QoS."""
        self._executor.spin_once(timeout_sec=0)

    def close(self) -> None:
        """Let go of the node."""
        self._wait_set.destroy_when_not_in_use()
        self._executor.shutdown()
