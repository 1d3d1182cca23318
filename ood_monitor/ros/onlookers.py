"""Nodes that listen to topics, and act on none. This needs no ROS."""

DOCTOR, WATCH = "ood_doctor", "ood_watch"

_PREFIXES = (
    DOCTOR,
    WATCH,
    "rosbag2_",
    "_ros2cli_",
    "foxglove_bridge",
    "rqt_",
    "plotjuggler",
    "rviz",
)


def is_onlooker(node: str) -> bool:
    """Tell whether a node's name, with or without its namespace, is a recorder's or a viewer's."""
    return node.rpartition("/")[2].startswith(_PREFIXES)
