"""The `stop_service` parameter: one call of a std_srvs service, with no reactions file."""

from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_srvs.srv import SetBool

from ood_monitor.ros.reactions.calls import Call
from ood_monitor.ros.reactions.file import Reaction, Value
from ood_monitor.safety.gate import GateSettings

HAZARD = (
    "`stop_service` is not called at start-up: with no monitor, or one that never gets its input, "
    "the robot is not stopped through it. Use `reactions`, which cover that."
)

_PLACE = "`stop_service`"
_TYPES = [f"std_srvs/srv/{name}" for name in ("Trigger", "SetBool", "Empty")]


class StopService(Call):
    """Is called once for each alarm, and again until it accepts."""

    def __init__(self, node: Node, settings: GateSettings, clock: Callable[[], Time]) -> None:
        self._data = Value(_PLACE, "data", str(settings.stop_service_data))
        name, request = Value(_PLACE, "", settings.stop_service), Value(_PLACE, "", None)
        super().__init__(node, Reaction("service", name, None, request), clock, lasting=False)

    def follow(self, now: float, *, alarm: bool) -> None:
        """Call, or call again, while `alarm` holds."""
        if alarm and not self.active:
            self.start(now)
        elif self.active and not alarm:
            self.cancel()
        self.update(now)

    def _take_type(self, type_name: str) -> None:
        if type_name in _TYPES:
            super()._take_type(type_name)

    def _fields(self, kind: Any) -> Value:
        return Value(_PLACE, "", {"data": self._data} if kind is SetBool else None)

    def _obstacle(self) -> str:
        if not self._type and (types := self._types()):
            return (
                f"{self.name} is a {types[0]}. `stop_service` takes {', '.join(_TYPES)}; "
                "`reactions` take any type."
            )
        return super()._obstacle()
