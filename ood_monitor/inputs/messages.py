"""What the node and the readers of recordings hand to the monitor."""

from typing import Any, NamedTuple

# The topic by which a reader says that its recorder heard nothing from `arrival` until `body`.
GAP = "<gap>"


class Message(NamedTuple):
    """One ROS message or table row."""

    topic: str  # for a table row, its source's `key`
    arrival: float  # seconds, on the receiver's clock
    body: Any  # an rclpy or rosbags message, or a mapping from column to number
