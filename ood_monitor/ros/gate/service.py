"""The service that stops a robot for which zero velocity is no safe command."""

import math
from collections import deque
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Empty, SetBool, Trigger

from ood_monitor.safety.gate import GateSettings

_TYPES = {f"std_srvs/srv/{kind.__name__}": kind for kind in (Trigger, SetBool, Empty)}
_RETRY = 0.5  # seconds
_REMEMBERED = 120  # requests; a slow server, such as one that lands first, answers the oldest


class StopService:
    """Calls the service once an alarm, and again until it accepts. Its type is the graph's."""

    def __init__(self, node: Node, settings: GateSettings) -> None:
        self._node, self._settings = node, settings
        self._name = node.resolve_service_name(settings.stop_service)
        self._client: Any = None
        self._requests: deque[Any] = deque()
        self._sent = -math.inf
        self.accepted = False

    def connect(self) -> list[str]:
        """Follow the graph, and return what is wrong with it."""
        if self._client is None:
            names = dict(self._node.get_service_names_and_types()).get(self._name, [])
            kind = next((_TYPES[name] for name in names if name in _TYPES), None)
            if kind is not None:
                self._client = self._node.create_client(kind, self._settings.stop_service)
            elif names:
                return [f"{self._name} is a {names[0]}. `stop_service` takes {', '.join(_TYPES)}."]
        if self._client is None or not self._client.service_is_ready():
            return [f"Nothing serves {self._name}, so the gate cannot stop the robot through it."]
        return []

    def update(self, now: float, *, alarm: bool) -> None:
        """Call, or call again, while `alarm` holds; forget the last alarm when it does not."""
        if not alarm:
            self._forget(keep=0)
            self._sent, self.accepted = -math.inf, False
            return
        for request in [each for each in self._requests if each.done()]:
            self._requests.remove(request)
            self._read(request.result())
        due = not self.accepted and now - self._sent >= _RETRY
        if due and self._client is not None and self._client.service_is_ready():
            self._forget(keep=_REMEMBERED)
            kind = self._client.srv_type
            fields = {"data": self._settings.stop_service_data} if kind is SetBool else {}
            self._requests.append(self._client.call_async(kind.Request(**fields)))
            self._sent = now

    def _read(self, response: Any) -> None:
        logger = self._node.get_logger()
        if getattr(response, "success", True):
            self.accepted = True
            logger.info(f"{self._name} accepted the stop.")
        elif not self.accepted:
            logger.error(
                f"{self._name} refused the stop ({response.message!r}). Trying again.",
                throttle_duration_sec=5,
            )

    def _forget(self, keep: int) -> None:
        while len(self._requests) > keep:
            self._client.remove_pending_request(self._requests.popleft())
