"""Quality of service, and what the graph says about a topic."""

from importlib import import_module
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from ood_monitor.errors import MonitorError
from ood_monitor.ros.onlookers import is_onlooker

# Lets users set the `qos_overrides.<topic>.<publisher|subscription>.<policy>` parameters.
OVERRIDABLE = QoSOverridingOptions(
    (
        QoSPolicyKind.HISTORY,
        QoSPolicyKind.DEPTH,
        QoSPolicyKind.RELIABILITY,
        QoSPolicyKind.DURABILITY,
    )
)


def latched(depth: int = 1) -> QoSProfile:
    """Return reliable, transient-local QoS: a late subscriber gets the last message at once."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def best_effort(depth: int) -> QoSProfile:
    """Return best-effort, volatile QoS: the only kind that hears every publisher."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def published_types(node: Node, topic: str) -> list[str]:
    """Return the types, such as `std_msgs/msg/Bool`, published on `topic` after remapping."""
    publishers = node.get_publishers_info_by_topic(topic)  # it remaps by itself
    return sorted({publisher.topic_type for publisher in publishers})


def actors(node: Node, topic: str) -> list[Any]:
    """Return the subscribers that may act on `topic`: not the monitor, a recorder or a viewer."""
    readers = node.get_subscriptions_info_by_topic(topic)
    return [r for r in readers if not is_onlooker(r.node_name) and r.node_name != "ood_monitor"]


def message_class(type_name: str) -> Any:
    """Import the class of a type such as `std_msgs/msg/Bool`."""
    return _interface(type_name, "msg", "message")


def service_class(type_name: str) -> Any:
    """Import the class of a type such as `std_srvs/srv/Trigger`."""
    return _interface(type_name, "srv", "service")


def _interface(type_name: str, folder: str, noun: str) -> Any:
    package, *_, name = type_name.split("/")
    try:
        return getattr(import_module(f"{package}.{folder}"), name)
    except (ImportError, AttributeError) as error:
        raise MonitorError(
            f"The {noun} type {type_name} is not installed. Source the workspace that builds it."
        ) from error
