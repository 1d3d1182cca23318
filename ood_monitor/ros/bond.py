"""The heartbeat that Nav2's lifecycle manager expects from each node that it activates."""

import uuid
from importlib.util import find_spec

from rclpy.node import Node

_TIMEOUT = 4.0  # seconds, as for Nav2's own nodes


class Bond:
    """Our half of a `bond`. It does nothing without that package, which comes with Nav2.

    It is sent from the thread that scores, so the manager learns of a frozen monitor too. The
    manager's half is not read: the monitor must go on guarding the robot if the manager dies.
    """

    def __init__(self, node: Node) -> None:
        self._publisher = None
        if find_spec("bond") and find_spec("bond.msg"):
            from bond.msg import Status

            self._status = Status(id=node.get_name(), heartbeat_timeout=_TIMEOUT)
            self._publisher = node.create_publisher(Status, "bond", 10)

    def beat(self, *, active: bool) -> None:
        """Call it with each heartbeat. The bond forms on activation, and breaks on deactivation."""
        if self._publisher is None or not (active or self._status.active):
            return
        if not self._status.active:
            self._status.instance_id = str(uuid.uuid4())
        self._status.active = active
        self._publisher.publish(self._status)
