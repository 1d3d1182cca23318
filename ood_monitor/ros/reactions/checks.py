"""Whether a call has had its effect: by its reply, by an action's goals, or by the controllers."""

import math
from collections import deque
from copy import copy
from importlib import import_module
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray

from ood_monitor.ros.graph import latched

_RETRY = 0.5  # seconds
_PATIENCE = 2.0  # seconds before a request that has no answer counts as lost
_REMEMBERED = 120  # such requests, since a slow server may still carry them out
_LIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)


class Line:
    """One reaction's requests to a service: one at a time, unless the answer is overdue."""

    def __init__(self, node: Any, kind: Any, name: str) -> None:
        # One client for all reactions on a service, so that their requests arrive in order.
        same = (each for each in node.clients if (each.srv_type, each.srv_name) == (kind, name))
        self.client = next(same, None) or node.create_client(kind, name)
        self.pending: deque[tuple[float, Any]] = deque()
        self._since = self._next = -math.inf

    def restart(self, now: float) -> None:
        """Be ready to send at once, and ignore the answers to earlier requests."""
        self._since = self._next = now

    def send(self, now: float, request: Any) -> bool:
        """Send, unless it is too soon after the last request."""
        if now < self._next or not self.client.service_is_ready():
            return False
        if len(self.pending) >= _REMEMBERED:
            self.client.remove_pending_request(self.pending.popleft()[1])
        self.pending.append((now, self.client.call_async(request)))
        self._next = now + _PATIENCE
        return True

    def answer(self) -> Any:
        """Return the newest answer that has come since the last time, or None."""
        reply = None
        for sent, future in [each for each in self.pending if each[1].done()]:
            self.pending.remove((sent, future))
            if sent >= self._since:
                reply, self._next = future.result(), sent + _RETRY
        return reply


class Check:
    """Takes a reply's word for it."""

    undecided = False  # it is finding out whether the last request had its effect

    def __init__(self, node: Any, namespace: str, request: Any) -> None:  # noqa: ARG002
        self.restart(-math.inf)

    def restart(self, now: float) -> None:  # noqa: ARG002
        """Forget what was learnt before `now`."""
        self._said, self._answered = "It has not answered.", False

    def answered(self, now: float, refusal: str) -> None:  # noqa: ARG002
        """Take a reply. `refusal` is empty if it reports success."""
        self._said, self._answered = refusal, True

    def lacking(self, now: float) -> str:  # noqa: ARG002
        """Say why the reaction does not hold, if it does not."""
        return self._said

    def narrowed(self, request: Any) -> Any:
        """Return the part of a stop's request to send next."""
        return request

    def misfit(self, now: float) -> str:  # noqa: ARG002
        """Say which name in the request does not exist."""
        return ""


class Goals(Check):
    """An action is cancelled while it has no live goal. So a new one is cancelled too."""

    def __init__(self, node: Any, namespace: str, request: Any) -> None:
        super().__init__(node, namespace, request)
        self._live: bool | None = None
        self._node, self._topic = node, f"{namespace}/status"
        node.create_subscription(GoalStatusArray, self._topic, self._hear, latched())

    def _hear(self, goals: GoalStatusArray) -> None:
        self._live = any(goal.status in _LIVE for goal in goals.status_list)

    def lacking(self, _: float) -> str:
        """Go by the goals, if the server has published any."""
        if self._live and not self._node.count_publishers(self._topic):
            self._live = None  # its goals ended with the server
        if self._live is None or not self._answered:
            return self._said
        return "A goal is still running." if self._live else ""


class Controllers(Check):
    """Believes only `list_controllers`.

    Humble answers ok to a best-effort switch that did nothing. Jazzy fails a whole switch for one
    controller that is missing, so a stop that is tried again deactivates first, then activates.
    """

    def __init__(self, node: Any, namespace: str, request: Any) -> None:
        kind = import_module(type(request).__module__.rpartition(".")[0]).ListControllers
        self._list, self._question = Line(node, kind, f"{namespace}/list_controllers"), kind.Request
        self._on, self._off = request.activate_controllers, request.deactivate_controllers
        super().__init__(node, namespace, request)

    def restart(self, now: float) -> None:
        """Also forget the controllers' states."""
        super().restart(now)
        self._list.restart(now)
        self._states: dict[str, str] | None = None

    def answered(self, now: float, refusal: str) -> None:
        """Look at the controllers anew."""
        self.restart(now)
        super().answered(now, refusal)

    def lacking(self, now: float) -> str:
        """Name the controllers that are in the wrong state."""
        states = self._look(now)
        self.undecided = self._answered and states is None and self._list.client.service_is_ready()
        if states is None or not self._answered:
            return self._said or f"{self._list.client.srv_name} has not confirmed it."
        wrong = [name for name in self._on if states.get(name) != "active"] + self._running()
        return " ".join(f"`{name}` is {states.get(name, 'not loaded')}." for name in wrong)

    def narrowed(self, request: Any) -> Any:
        """Return the deactivations that are left or, once there are none, the activations."""
        if self._states is None or not self._answered:
            return request
        part = copy(request)
        part.deactivate_controllers = running = self._running()
        idle = [name for name in self._on if self._states.get(name) != "active"]
        part.activate_controllers = [] if running else idle
        return part

    def misfit(self, now: float) -> str:
        """Name a controller that is not loaded."""
        if (states := self._look(now)) is None:
            ready = self._list.client.service_is_ready()
            return "" if ready else f"Nothing serves {self._list.client.srv_name}, to confirm it."
        missing = [name for name in (*self._on, *self._off) if name not in states]
        loaded = ", ".join(states) or "none"
        return f"There is no controller `{missing[0]}`. Loaded: {loaded}." if missing else ""

    def _running(self) -> list[str]:
        return [name for name in self._off if (self._states or {}).get(name) == "active"]

    def _look(self, now: float) -> dict[str, str] | None:
        if (reply := self._list.answer()) is not None:
            self._states = {each.name: each.state for each in reply.controller}
        self._list.send(now, self._question())
        return self._states
