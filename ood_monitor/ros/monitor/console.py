"""`watch` and `reset`: a person's view of a running monitor, which they find by themselves."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rich.console import Console
from rich.live import Live
from std_srvs.srv import Trigger

from ood_monitor.errors import MonitorError, printable
from ood_monitor.msg import DriftStatus, Finding, MonitorStatus, Residuals
from ood_monitor.ros.graph import best_effort, latched
from ood_monitor.ros.monitor.view import View
from ood_monitor.ros.onlookers import WATCH
from ood_monitor.ros.process import ros_session, spin
from ood_monitor.ros.settings import REASON

_PATIENCE = 10.0  # seconds, for a monitor to be found or to answer
_DISCOVERY = 1.5  # seconds more, in which a second monitor would be found too
_REFRESH = 0.25
_STATUS = "ood_monitor/msg/MonitorStatus"


def watch(wanted: str, once: bool) -> None:
    """Show the monitor until Ctrl-C. Outside a terminal, print the view and then each event."""
    with _connect(wanted) as (node, name, interrupted):
        view, console = View(name), Console(highlight=False, markup=False, emoji=False)
        node.create_subscription(MonitorStatus, f"{name}/status", view.on_status, latched(10))
        node.create_subscription(Finding, f"{name}/finding", view.on_finding, latched(10))
        node.create_subscription(DriftStatus, f"{name}/drift", view.on_drift, best_effort(1))
        node.create_subscription(Residuals, f"{name}/residuals", view.on_residuals, best_effort(1))
        node.create_subscription(DiagnosticArray, "/diagnostics", view.on_diagnostics, 10)
        _wait(node, interrupted, _PATIENCE, lambda: view.ready)
        _wait(node, interrupted, 2 * _REFRESH)  # for some residuals
        if console.is_terminal and not once:
            with Live(view.render(), console=console, auto_refresh=False) as live:
                while not interrupted.is_set():
                    _wait(node, interrupted, _REFRESH)
                    live.update(view.render(), refresh=True)
            return
        console.print(view.render())
        view.events.clear()
        while not (once or interrupted.is_set()):
            _wait(node, interrupted, _REFRESH)
            view.notice_silence()
            while view.events:
                console.print(view.events.popleft(), soft_wrap=True)


def reset(wanted: str, reason: str) -> tuple[bool, str]:
    """Ask the monitor to clear its stop. Return whether none is left, and its answer."""
    with _connect(wanted) as (node, name, interrupted):
        why = SetParameters.Request(parameters=[Parameter(REASON, value=reason).to_parameter_msg()])
        for kind, service, request in (
            (SetParameters, f"{name}/set_parameters", why),
            (Trigger, f"{name}/reset", Trigger.Request()),
        ):
            answer = _call(node, interrupted, node.create_client(kind, service), request)
        return answer.success, printable(f"{name}: {answer.message}")


@contextmanager
def _connect(wanted: str) -> Iterator[tuple[Node, str, Event]]:
    """Yield a node of our own, the monitor's full name, and the event that Ctrl-C sets."""
    with ros_session() as interrupted:
        node = rclpy.create_node(f"{WATCH}_{os.getpid()}", start_parameter_services=False)

        def running() -> list[str]:
            topics = (name for name, types in node.get_topic_names_and_types() if _STATUS in types)
            return sorted(t.removesuffix("/status") for t in topics if node.count_publishers(t))

        def chosen() -> list[str]:
            part = wanted.strip("/")
            exact = [name for name in running() if name == f"/{part}"]
            return exact or [name for name in running() if not part or f"/{part}/" in f"{name}/"]

        try:
            _wait(node, interrupted, _PATIENCE, chosen)
            _wait(node, interrupted, _DISCOVERY)
            if len(names := chosen()) != 1:
                raise MonitorError(_no_choice(running()))
            yield node, names[0], interrupted
        finally:
            node.destroy_node()


def _no_choice(running: list[str]) -> str:
    if running:
        return f"Choose a monitor with --node. These are running: {', '.join(running)}."
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    return f"No monitor is running with ROS_DOMAIN_ID={domain}. Start one: ood-monitor run MODEL."


def _call(node: Node, interrupted: Event, client: Any, request: Any) -> Any:
    if _wait(node, interrupted, _PATIENCE, client.service_is_ready):
        future = client.call_async(request)
        if _wait(node, interrupted, _PATIENCE, future.done):
            return future.result()
    raise MonitorError(f"{client.srv_name} gave no answer. See `ood-monitor watch` for its state.")


def _wait(node: Node, interrupted: Event, seconds: float, done: Callable[[], Any] = bool) -> bool:
    deadline = time.monotonic() + seconds
    spin(node, lambda: bool(done()) or interrupted.is_set() or time.monotonic() > deadline)
    return bool(done()) and not interrupted.is_set()
