"""The clock for the stamps that the gate makes."""

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.parameter import Parameter

from ood_monitor.ros.graph import published_types


class Stamps:
    """Simulated time wherever /clock is published, whatever `use_sim_time` says.

    A controller on simulated time would find a wall-time stamp decades ahead, and so never time
    the command out. /clock is costly to follow, so only a gate that makes a stamp does.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._overlooked = False  # /clock is published, and the node is on wall time

    def connect(self) -> None:
        """Follow the graph."""
        on_wall_time = not self._node.get_parameter("use_sim_time").value
        self._overlooked = on_wall_time and bool(published_types(self._node, "/clock"))

    def now(self) -> Time:
        """Return a stamp."""
        if self._overlooked:
            self._overlooked = False
            self._node.set_parameters([Parameter("use_sim_time", value=True)])
            self._node.get_logger().warning(
                "/clock is published, so the gate now stamps with simulated time. Set use_sim_time "
                "to true or, if the robot is on wall time, remap it away: -r /clock:=/unused"
            )
        return self._node.get_clock().now().to_msg()
