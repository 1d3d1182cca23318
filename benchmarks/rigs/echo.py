"""The yardstick, a bare rclpy node: `gym` answers each state, and `joints` only receives."""

import sys

import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from ood_monitor.msg import GymVector, OodStatus

STATES, TARGETS = "/benchmark/joint_states", "/benchmark/joint_targets"

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("ood_monitor")
    qos = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)  # as the monitor's
    if sys.argv[1] == "gym":
        answers = node.create_publisher(OodStatus, "~/ood", 1000)
        node.create_subscription(
            GymVector, "/gym/state", lambda it: answers.publish(OodStatus(header=it.header)), qos
        )
        node.create_subscription(GymVector, "/gym/action", lambda _: None, qos)
    else:
        for topic in (STATES, TARGETS):
            node.create_subscription(JointState, topic, lambda _: None, qos)
    rclpy.spin(node)
