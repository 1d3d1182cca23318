"""What calls and messages share: finding their type, and reporting when they do not arrive."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.node import Node

from ood_monitor.errors import MonitorError
from ood_monitor.ros.reactions.file import Reaction

_OVERDUE = 3.0  # seconds before a reaction that has not succeeded is reported
_REMINDER = 10.0  # seconds between further reports


class Delivery(ABC):
    """Carries out one reaction, from `start` until it is `done` or cancelled.

    If `lasting`, it starts again when its receiver comes back from an absence: a robot that has
    restarted has forgotten the stop.
    """

    def __init__(
        self, node: Node, reaction: Reaction, clock: Callable[[], Time], *, lasting: bool
    ) -> None:
        self._node, self._reaction, self._clock, self._lasting = node, reaction, clock, lasting
        self._given = reaction.target.text()
        try:
            self.name = self._resolve()
        except (NameValidationException, RuntimeError, ValueError) as error:
            raise reaction.target.error(f"{self._given!r} is not a ROS name.") from error
        self.label = f"{reaction.target.place}: {self.name}"
        self.active = self.done = False
        self.failure = ""  # why it is overdue
        self._type = ""
        self._refusal = ""
        self._report_at = math.inf
        if reaction.type_name:
            self._take_type(reaction.type_name.text())

    @property
    def finished(self) -> bool:
        """Whether nothing is left to wait for, if the gate wants to exit."""
        return self.done

    def connect(self, now: float) -> list[str]:
        """Follow the graph, and return why the reaction cannot be delivered now, if it cannot.

        Raises MonitorError if the file does not fit the type that has appeared.
        """
        if not self._type and (types := self._types()):
            self._take_type(types[0])
        obstacle = self._obstacle()
        if obstacle and self.active and self.done and self._lasting:
            self.start(now)
        return [f"{self._reaction.target.place}: {obstacle}"] if obstacle else []

    def start(self, now: float) -> None:
        """Begin."""
        self.cancel()
        self.active, self._report_at = True, now + _OVERDUE
        self.update(now)

    def cancel(self) -> None:
        """Try no more."""
        self.active = self.done = False
        self.failure = self._refusal = ""

    def update(self, now: float) -> None:
        """Go on trying. Call it often."""
        if self.active and not self.done:
            self._attempt(now)
        if self.done:
            self.failure = ""
        elif self.active and now >= self._report_at:
            self._report_at = now + _REMINDER
            why = self._obstacle() or self._refusal or "It has not answered."
            self.failure = f"{self.label} has failed so far. {why}"
            self._node.get_logger().error(f"{self.failure} Still trying.")

    def flush(self) -> None:  # noqa: B027 - a call that is done has arrived
        """Wait a moment for what was sent to arrive."""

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
    def _resolve(self) -> str:
        """Return the full name, after remapping."""

    @abstractmethod
    def _types(self) -> list[str]:
        """Return the types that the graph has under that name."""

    @abstractmethod
    def _load(self, type_name: str) -> Any:
        """Import a type."""

    @abstractmethod
    def _bind(self, kind: Any) -> None:
        """Check the file against the type, and get ready to send."""

    @abstractmethod
    def _obstacle(self) -> str:
        """Say why nothing would receive it now, or return an empty string."""

    @abstractmethod
    def _attempt(self, now: float) -> None:
        """Do whatever is due, and set `done` on success."""
