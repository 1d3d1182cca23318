"""What calls and messages share: finding their type, and reporting when they do not take effect."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.node import Node

from ood_monitor.errors import MonitorError
from ood_monitor.ros.reactions.file import Reaction

OVERDUE = 3.0  # seconds before a reaction that has not succeeded is reported

Clock = Callable[[], Time]


class Delivery(ABC):
    """Carries out one reaction, from `start` until it is cancelled.

    If `lasting`, it must go on holding. It then starts again when its receiver comes back from an
    absence, because a robot that has restarted has forgotten the stop.
    """

    _load: Callable[[str], Any]  # imports a type

    def __init__(self, node: Node, reaction: Reaction, clock: Clock, *, lasting: bool) -> None:
        self._node, self._reaction, self._clock, self._lasting = node, reaction, clock, lasting
        self._given = reaction.target.text()
        resolve = getattr(node, f"resolve_{reaction.kind}_name")
        try:
            self.name: str = resolve(self._given)
        except (NameValidationException, RuntimeError, ValueError) as error:
            raise reaction.target.error(f"{self._given!r} is not a ROS name.") from error
        self.label = f"{reaction.target.place}: {self.name}"
        self.active = self.done = False
        self.failure = ""  # why it is overdue
        self._type = self._refusal = ""
        self._due = math.inf
        if reaction.type_name:
            self._take_type(reaction.type_name.text())

    @property
    def finished(self) -> bool:
        """Whether nothing is left to wait for, if the gate wants to exit."""
        return self.done or not self.active or self._skipped

    @property
    def _skipped(self) -> bool:
        return self._reaction.optional and not self._types()

    def connect(self, now: float) -> list[str]:
        """Follow the graph, and return why the reaction cannot be delivered now, if it cannot.

        Raises MonitorError if the file does not fit the type that has appeared.
        """
        if not self._type and (types := self._types()):
            self._take_type(types[0])
        obstacle = self._obstacle()
        if obstacle and self.active and self.done and self._lasting:
            self.start(now)
        problem = "" if obstacle and self._skipped else obstacle or self._misfit(now)
        return [f"{self._reaction.target.place}: {problem}"] if problem else []

    def start(self, now: float) -> None:
        """Begin, or begin again."""
        self.cancel()
        self.active, self._due = True, now + OVERDUE
        self.update(now)

    def cancel(self) -> None:
        """Try no more."""
        self.active = self.done = False
        self.failure = self._refusal = ""

    def update(self, now: float) -> None:
        """Go on trying. Call it often."""
        if not self.active:
            return
        self._attempt(now)
        if self.done:
            self.failure, self._due = "", now + OVERDUE
        elif now >= self._due:
            why, self._due = self._obstacle() or self._refusal or "It has not answered.", now + 1
            failure = "" if self._skipped else f"{self.label} has failed so far. {why}"
            if failure not in ("", self.failure):
                self._node.get_logger().error(failure)
            self.failure = failure

    def in_flight(self) -> list[tuple[float, Any]]:
        """Return the time and the future of each request that may still take effect."""
        return []

    def flush(self) -> None:  # noqa: B027 - a call that is done has arrived
        """Wait a moment for what was sent to arrive."""

    def _misfit(self, now: float) -> str:  # noqa: ARG002
        """Say why a receiver that is there could not carry it out."""
        return ""

    def _take_type(self, type_name: str) -> None:
        reaction = self._reaction
        try:
            kind = self._load(type_name)
        except MonitorError as error:
            raise (reaction.type_name or reaction.target).error(str(error)) from error
        try:
            self._bind(kind)
        except (RuntimeError, ParameterException) as error:  # such as a misspelt QoS override
            raise reaction.target.error(f"ROS cannot connect to {self.name}: {error}") from error
        self._type = f"{kind.__module__.rpartition('.')[0].replace('.', '/')}/{kind.__name__}"

    @abstractmethod
    def _types(self) -> list[str]:
        """Return the types that the graph has under that name."""

    @abstractmethod
    def _bind(self, kind: Any) -> None:
        """Check the file against the type, and get ready to send."""

    @abstractmethod
    def _obstacle(self) -> str:
        """Say why nothing would receive it now, or return an empty string."""

    @abstractmethod
    def _attempt(self, now: float) -> None:
        """Do whatever is due, and keep `done` true while the reaction holds."""
