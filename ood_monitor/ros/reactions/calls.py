"""A service that is called until it has had its effect."""

from typing import Any

from ood_monitor.ros.graph import service_class
from ood_monitor.ros.reactions.checks import Check, Controllers, Goals, Line
from ood_monitor.ros.reactions.delivery import Delivery
from ood_monitor.ros.reactions.fields import Draft, differences
from ood_monitor.ros.reactions.file import Value


class Call(Delivery):
    """Success is a reply that has the `expect`ed fields or, by default, reports no failure.

    Where ROS can show the effect itself, a `Check` decides instead.
    """

    _load = staticmethod(service_class)
    _line: Line | None = None

    def start(self, now: float) -> None:
        """Begin, or begin again."""
        if self._line:
            self._line.restart(now)
            self._check.restart(now)
        super().start(now)

    def in_flight(self) -> list[tuple[float, Any]]:
        """Return the requests that have no answer yet."""
        return [each for each in self._line.pending if not each[1].done()] if self._line else []

    def _types(self) -> list[str]:
        # The graph also lists a service that has only clients, such as ours.
        if self._line and self._line.client.service_is_ready():
            return [self._type]
        listed = dict(self._node.get_service_names_and_types()).get(self.name, [])
        return [name for name in listed if name != self._type]

    def _bind(self, kind: Any) -> None:
        self._request = Draft(kind.Request, self._reaction.fields)
        self._expect = self._reaction.expect or _usual_success(kind)
        self._success = Draft(kind.Response, self._expect).message
        self._line = Line(self._node, kind, self._given)
        check = {"SwitchController": Controllers, "CancelGoal": Goals}.get(kind.__name__, Check)
        self._check = check(self._node, self.name.rpartition("/")[0], self._request.message)

    def _obstacle(self) -> str:
        if not (types := self._types()):
            return f"Nothing serves {self.name}, so the gate cannot call it."
        return "" if types == [self._type] else f"{self.name} is a {types[0]}, not {self._type}."

    def _misfit(self, now: float) -> str:
        return self._check.misfit(now)

    def _attempt(self, now: float) -> None:
        if not self._line or (self.done and not self._lasting):
            return
        was_done, check = self.done, self._check
        if (reply := self._line.answer()) is not None:
            wrong = differences(reply, self._success, self._expect)
            words = f" ({reply.message!r})" if getattr(reply, "message", "") else ""
            check.answered(now, f"It refuses: {wrong[0]}{words}." if wrong else "")
        self._refusal = check.lacking(now)
        self.done = not self._refusal
        if self.done and not was_done:
            self._node.get_logger().info(f"{self.name} has had its effect.")
        elif not (self.done or check.undecided):
            request = self._request.stamped(self._clock)
            # Half a resume could leave a robot with no controller at all.
            self._line.send(now, check.narrowed(request) if self._lasting else request)


def _usual_success(kind: Any) -> Value:
    """Return the fields by which replies of this type usually say that all went well."""
    types = kind.Response.get_fields_and_field_types()
    wanted = {name: "true" for name in ("success", "ok") if types.get(name) == "boolean"}
    if kind.__name__ == "CancelGoal":
        wanted["return_code"] = "0"
    return Value("", "", {name: Value("", name, text) for name, text in wanted.items()})
