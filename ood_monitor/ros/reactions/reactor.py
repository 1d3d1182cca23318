"""Runs the list of reactions that the gate's severity calls for."""

from collections.abc import Callable

from builtin_interfaces.msg import Time
from rclpy.node import Node

from ood_monitor.ros.reactions.calls import Call
from ood_monitor.ros.reactions.delivery import Delivery
from ood_monitor.ros.reactions.file import ON_DEGRADED, ON_RESUME, ON_STOP, read_reactions
from ood_monitor.ros.reactions.messages import Publication
from ood_monitor.safety.gate import DEGRADED

_KINDS: dict[str, type[Call | Publication]] = {"service": Call, "topic": Publication}


class Reactor:
    """One list runs at a time. Its reactions start in order, and none waits for another."""

    def __init__(self, node: Node, file: str, clock: Callable[[], Time]) -> None:
        self._logger = node.get_logger()
        self._lists: dict[str, list[Delivery]] = {
            key: [_KINDS[r.kind](node, r, clock, lasting=key != ON_RESUME) for r in reactions]
            for key, reactions in read_reactions(file).items()
        }
        self.deliveries = [each for deliveries in self._lists.values() for each in deliveries]
        self._running = ON_RESUME  # a robot that was never stopped is not resumed

    def update(self, now: float, severity: str) -> None:
        """Change to the list for `severity`, if need be, and go on with its reactions."""
        if severity == DEGRADED and ON_DEGRADED in self._lists:
            due = ON_DEGRADED
        else:
            due = ON_STOP if severity else ON_RESUME
        if due != self._running:
            for delivery in self._lists.get(self._running, []):
                delivery.cancel()
            self._running = due
            for delivery in self._lists.get(due, []):
                delivery.start(now)
            self._logger.info(f"Running the reactions `{due}`.")
        for delivery in self._lists.get(due, []):
            delivery.update(now)
