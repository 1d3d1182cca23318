"""The benchmarks' yardstick: a bare rclpy node that answers each state and computes nothing."""

import rclpy

from ood_monitor.msg import GymVector, OodStatus
from ood_monitor.ros.graph import best_effort

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("ood_monitor")
    answers = node.create_publisher(OodStatus, "~/ood", 1000)
    node.create_subscription(
        GymVector,
        "/gym/state",
        lambda state: answers.publish(OodStatus(header=state.header)),
        best_effort(1000),
    )
    node.create_subscription(GymVector, "/gym/action", lambda _: None, best_effort(1000))
    rclpy.spin(node)
