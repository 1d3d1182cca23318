"""What the gate needs of each kind of command message."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from builtin_interfaces.msg import Time
from rclpy.node import Node

from ood_monitor.safety.gate import Gate, GateSettings


class BadCommandError(Exception):
    """A command that must not reach the robot. The text completes "a command that ..."."""


@dataclass(frozen=True)
class Wiring:
    """What every kind works with."""

    node: Node
    settings: GateSettings
    gate: Gate
    stamp: Callable[[], Time]

    def admit(self, now: float, numbers: Sequence[float]) -> list[float] | None:
        """Return a command's numbers times the gain, or None while the gate is closed."""
        admitted = self.gate.admit(now, numbers)
        if admitted is None and not self.gate.reason:
            raise BadCommandError("is not finite")
        return admitted


class Commands(Protocol):
    """One kind of command. Each method returns a message to publish, or None."""

    def forward(self, now: float, command: Any) -> Any:
        """Answer a command from the controller. Raises BadCommandError."""

    def tick(self, now: float) -> Any:
        """Answer the passing of time, such as with the stop command."""

    def problems(self) -> list[str]:
        """Say what would keep it from stopping the robot."""
