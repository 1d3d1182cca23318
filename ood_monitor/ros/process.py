"""The life of a ROS process: start-up, the executor loop, and publishing after Ctrl-C."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ood_monitor.errors import MonitorError

_SIGNAL_CHECK = 0.1  # seconds; Python handles a signal only between waits
_DELIVERY = Duration(nanoseconds=300_000_000)


@contextmanager
def ros_session(argv: Sequence[str] | None = None) -> Iterator[Event]:
    """Start ROS with `argv` (default: the process's own); yield an event that Ctrl-C sets.

    rclpy's own handler shuts the context down at once, after which nothing can be published.
    """
    interrupted = Event()
    try:
        rclpy.init(
            args=None if argv is None else list(argv),
            signal_handler_options=SignalHandlerOptions.NO,
        )
    except RuntimeError as error:
        raise MonitorError(f"ROS cannot start with these arguments: {error}") from error
    endings = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it
        endings.append(signal.SIGHUP)
    previous = {each: signal.signal(each, lambda *_: interrupted.set()) for each in endings}
    try:
        yield interrupted
    finally:
        rclpy.try_shutdown()
        for each, handler in previous.items():
            signal.signal(each, handler)


def spin(node: Node, until: Callable[[], bool]) -> None:
    """Run the node's callbacks until `until()`, such as a session's `interrupted.is_set`."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not until():
            executor.spin_once(timeout_sec=_SIGNAL_CHECK)
    finally:
        executor.shutdown()


def deliver(*publishers: Any) -> None:
    """Give subscribers a moment to acknowledge a process's last messages."""
    for publisher in publishers:
        with suppress(RuntimeError):  # not every middleware can wait
            publisher.wait_for_all_acked(_DELIVERY)
