"""Runs the list of reactions that is due, so that the last word that lands is the latest."""

from typing import Any

from rclpy.node import Node

from ood_monitor.ros.reactions.calls import Call
from ood_monitor.ros.reactions.delivery import OVERDUE, Clock, Delivery
from ood_monitor.ros.reactions.file import Reactions
from ood_monitor.ros.reactions.messages import Publication
from ood_monitor.ros.reactions.mode import Mode
from ood_monitor.safety.gate import ON_DEGRADED, ON_RESUME, ON_STOP

_KINDS: dict[str, type[Call | Publication]] = {"service": Call, "topic": Publication}
_LAST_RESUME = 10.0  # seconds. A resume that landed later would take people by surprise.


class Reactor:
    """One list runs at a time. Its reactions start in order, and none waits for another.

    A call cannot be taken back. So a stop starts at once, and again whenever a call of an earlier
    list is answered; a resume waits for such calls.
    """

    def __init__(self, node: Node, reactions: Reactions, clock: Clock) -> None:
        self._logger = node.get_logger()
        self._lists: dict[str, list[Delivery]] = {
            key: [_KINDS[r.kind](node, r, clock, lasting=key != ON_RESUME) for r in listed]
            for key, listed in reactions.lists.items()
        }
        self._mode = Mode(node, reactions.mode) if reactions.mode else None
        self.deliveries = [each for deliveries in self._lists.values() for each in deliveries]
        self.parts: list[Delivery | Mode] = [*self.deliveries, *filter(None, [self._mode])]
        self._due, self._since = "", 0.0
        self._began: float | None = None  # when the due list was started, while it runs
        self._earlier: list[tuple[float, Any]] = []  # calls of other lists, with no answer yet
        self._failure = ""

    @property
    def failures(self) -> list[str]:
        """What is due, and has not had its effect."""
        return [each for each in (self._failure, *(d.failure for d in self.deliveries)) if each]

    def policy_has_control(self) -> bool:
        """Say whether the policy's commands may be sent, as far as the robot's mode goes."""
        return not self._mode or self._mode.is_policy()

    def finished(self) -> bool:
        """Say whether nothing is left to wait for, if the gate wants to exit."""
        return not self._earlier and all(each.finished for each in self.deliveries)

    def update(self, now: float, due: str) -> None:
        """Change to the list `due`, if need be, and go on with its reactions."""
        due = ON_STOP if due == ON_DEGRADED and due not in self._lists else due
        if due != self._due:
            self._pause()
            self._due, self._since, self._failure = due, now, ""
            self._earlier = [call for each in self.deliveries for call in each.in_flight()]
            if self._lists.get(due):
                self._logger.info(f"Running the reactions `{due}`.")
        landed = any(future.done() for _, future in self._earlier)
        self._earlier = [call for call in self._earlier if not call[1].done()]
        if not self._may_run(now):
            self._pause()
        elif self._began is None or (landed and due != ON_RESUME):
            self._began = now
            for delivery in self._lists.get(due, []):
                delivery.start(now)
        for delivery in self.deliveries:
            delivery.update(now)

    def flush(self) -> None:
        """Wait a moment for the last messages to arrive, and log what has not."""
        for delivery in self._lists.get(self._due, []):
            delivery.flush()
            if not delivery.finished:
                self._logger.error(f"{delivery.label} did not succeed before the gate ended.")

    def _may_run(self, now: float) -> bool:
        listed, mode = self._lists.get(self._due, []), self._mode
        if mode:
            mode.holding = self._due in (ON_DEGRADED, ON_STOP)
        if self._due == ON_RESUME:
            late = now - self._since > _LAST_RESUME
            if late and (undone := [each for each in listed if each.active and not each.done]):
                self._fail(f"{undone[0].label} has failed, so the robot was not resumed.")
            waiting = any(now - sent < OVERDUE for sent, _ in self._earlier)
            return not (waiting or self._failure)
        if not (mode and listed):
            return True
        allowed = mode.is_ours() if self._due == ON_STOP else mode.is_policy()
        began = self._since if self._began is None else self._began
        if (allowed or not mode.known()) and now - began > OVERDUE:
            self._fail(f"`{self._due}` has failed so far: the robot shows no change of mode.")
        else:
            self._failure = ""
        return allowed

    def _fail(self, failure: str) -> None:
        if failure != self._failure:
            self._logger.error(failure)
        self._failure = failure

    def _pause(self) -> None:
        self._began = None
        for delivery in self.deliveries:
            delivery.cancel()
