"""A service that is called until it succeeds."""

import math
from collections import deque
from typing import Any

from ood_monitor.ros.graph import service_class
from ood_monitor.ros.reactions.delivery import Delivery
from ood_monitor.ros.reactions.fields import Draft, differences
from ood_monitor.ros.reactions.file import Value

_RETRY = 0.5  # seconds
_REMEMBERED = 120  # pending requests kept, since a slow server may answer only the oldest


class Call(Delivery):
    """Success is a reply that has the `expect`ed fields or, by default, reports no failure."""

    _client: Any = None
    _sent = -math.inf

    def cancel(self) -> None:
        """Also forget the calls that are under way."""
        super().cancel()
        self._sent = -math.inf
        if self._client:
            self._forget(keep=0)

    def _resolve(self) -> str:
        return str(self._node.resolve_service_name(self._given))

    def _types(self) -> list[str]:
        return list(dict(self._node.get_service_names_and_types()).get(self.name, []))

    def _load(self, type_name: str) -> Any:
        return service_class(type_name)

    def _bind(self, kind: Any) -> None:
        self._request = Draft(kind.Request, self._fields(kind))
        self._expect = self._reaction.expect or _usual_success(kind)
        self._success = Draft(kind.Response, self._expect).message
        self._pending: deque[Any] = deque()
        # One client for all reactions on a service, so that their requests arrive in order.
        same = (c for c in self._node.clients if (c.srv_type, c.srv_name) == (kind, self._given))
        self._client = next(same, None) or self._node.create_client(kind, self._given)

    def _fields(self, _: Any) -> Value:
        return self._reaction.fields

    def _obstacle(self) -> str:
        if self._client and self._client.service_is_ready():
            return ""
        if others := [name for name in self._types() if name != self._type]:
            return f"{self.name} is a {others[0]}, which the gate is not set to call."
        return f"Nothing serves {self.name}, so the gate cannot call it."

    def _attempt(self, now: float) -> None:
        if self._client is None:
            return
        for request in [each for each in self._pending if each.done()]:
            self._pending.remove(request)
            if not self.done:
                self._read(request.result())
        if not self.done and now - self._sent >= _RETRY and self._client.service_is_ready():
            self._forget(keep=_REMEMBERED)
            self._pending.append(self._client.call_async(self._request.stamped(self._clock)))
            self._sent = now

    def _read(self, reply: Any) -> None:
        logger = self._node.get_logger()
        wrong = differences(reply, self._success, self._expect)
        if not wrong:
            self.done = True
            logger.info(f"{self.name} accepted the call.")
            return
        words = f" ({reply.message!r})" if getattr(reply, "message", "") else ""
        if not self._refusal:
            logger.error(f"{self.name} refused the call: {wrong[0]}{words}. Trying again.")
        self._refusal = f"It refuses: {wrong[0]}{words}."

    def _forget(self, keep: int) -> None:
        while len(self._pending) > keep:
            self._client.remove_pending_request(self._pending.popleft())


def _usual_success(kind: Any) -> Value:
    """Return the fields by which replies of this type usually say that all went well."""
    types = kind.Response.get_fields_and_field_types()
    wanted = {name: "true" for name in ("success", "ok") if types.get(name) == "boolean"}
    if kind.__name__ == "CancelGoal":
        wanted["return_code"] = "0"
    return Value("", "", {name: Value("", name, text) for name, text in wanted.items()})
