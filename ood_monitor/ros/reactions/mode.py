"""Who is in control of the robot, by its own word: the policy, the gate's hold, or a pilot."""

import math
import time
from typing import Any

from rclpy.node import Node

from ood_monitor.ros.graph import best_effort, message_class, published_types
from ood_monitor.ros.reactions.file import Value

_FRESH = 2.0  # seconds for which the last word on the mode counts


class Mode:
    """Follows `field` on whichever of the `topic`s is published."""

    def __init__(self, node: Node, given: dict[str, Value]) -> None:
        self._node, self._field, self._topic = node, given["field"], given["topic"]
        self.label = f"{self._topic.place}: the mode"
        self._policy = given["policy"].scalar(int)
        self._held = given["held"].scalar(int) if "held" in given else None
        self._subscription: Any = None
        self._value, self._heard, self._ours = 0, -math.inf, False
        self.holding = False  # whether the gate is asking for a hold or a stop

    def known(self) -> bool:
        """Say whether the robot has told its mode lately."""
        return time.monotonic() - self._heard < _FRESH

    def is_policy(self) -> bool:
        """Say whether the policy is in control."""
        return self.known() and self._value == self._policy

    def is_ours(self) -> bool:
        """Say whether the policy is in control, or the gate has taken control from it."""
        return self.is_policy() or (self.known() and self._ours and self.holding)

    def connect(self, _: float) -> list[str]:
        """Follow the graph, and say if the mode is unknown."""
        names, field = [each.text() for each in self._topic.items()], self._field.text()
        for name in names:
            if self._subscription is None and (types := published_types(self._node, name)):
                if field not in (kind := message_class(types[0])).get_fields_and_field_types():
                    raise self._field.error(f"{types[0]} has no `{field}`.")
                subscribe = self._node.create_subscription
                self._subscription = subscribe(kind, name, self._hear, best_effort(10))
        unknown = f"No mode comes on {' or '.join(names)}, so the gate sends nothing."
        return [] if self.known() else [f"{self._topic.place}: {unknown}"]

    def _hear(self, message: Any) -> None:
        value = getattr(message, self._field.text())
        self._ours = value == self._held and self.holding and self.is_ours()
        self._value, self._heard = value, time.monotonic()
