"""Looks at the graph for `doctor`. It publishes nothing, and calls only `list_controllers`."""

import os
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.messages import Message
from ood_monitor.msg import MonitorStatus
from ood_monitor.ros.doctor.wiring import Endpoint, Sighting, Topic
from ood_monitor.ros.graph import best_effort, message_class, published_types
from ood_monitor.ros.onlookers import DOCTOR
from ood_monitor.ros.process import ros_session, spin
from ood_monitor.ros.reactions.file import Reactions, read_reactions
from ood_monitor.ros.reactions.reactor import Reactor

_DISCOVERY = 2.0  # seconds
_PATIENCE = 10.0  # further seconds for a monitor or a gate that is there, to speak
_LOOK = 0.1  # seconds between looks at the graph
_DEPTH = 1000


class _Listener:
    def __init__(self, trained_types: Mapping[str, str], reactions: str) -> None:
        name = f"{DOCTOR}_{os.getpid()}"
        self.node = Node(name, start_parameter_services=False)
        # rclpy remaps the names in graph queries, so those go through a node with no remappings.
        self._plain = Node(f"{name}_graph", use_global_arguments=False)
        self._pending = dict(trained_types)
        self._messages: list[Message] = []
        self._unreadable: dict[str, str] = {}
        self._last_status: MonitorStatus | None = None
        self._keys = list(trained_types)
        self._status = self.node.create_subscription(
            MonitorStatus, "ood_monitor/status", self._on_status, 1
        )
        self._gates: dict[str, dict[str, str]] = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        stamp = self.node.get_clock().now().to_msg
        file = read_reactions(reactions) if reactions else Reactions({})
        self._parts = Reactor(self.node, file, stamp).parts
        self._reactions: list[tuple[str, str]] = []
        self._monitor = self._status.topic_name.rpartition("/")[0]
        self.node.create_timer(_LOOK, self._connect, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def subscribe(self) -> None:
        """Subscribe to each input that has gained a publisher."""
        for key, trained in list(self._pending.items()):
            if types := published_types(self.node, key):
                del self._pending[key]
                try:
                    kind = message_class(trained if trained in types else types[0])
                except MonitorError as error:
                    self._unreadable[key] = str(error)
                else:
                    keep = partial(self._on_message, key)
                    self.node.create_subscription(kind, key, keep, best_effort(_DEPTH))

    def heard_all(self) -> bool:
        """Say whether the monitor, if any, and each of its gates have spoken."""
        gates = {each.node for each in self._topic(f"{self._monitor}/refused").publishers}
        silent = self._last_status is None and self._topic(self._status.topic_name).publishers
        return gates <= self._gates.keys() and not silent

    def _connect(self) -> None:
        """Connect each reaction as a gate would, and never start it."""
        self._reactions = [(each.label, _obstacle(each)) for each in self._parts]

    def sighting(self, seconds: float) -> Sighting:
        node, status = self.node, self._status.topic_name
        listeners = {each.node for each in self._topic(status).subscribers}
        return Sighting(
            topics={name: self._topic(name) for name, _ in node.get_topic_names_and_types()},
            inputs={key: self._topic(node.resolve_topic_name(key)) for key in self._keys},
            status=self._topic(status),
            safe_stop=self._topic(node.resolve_topic_name(f"{self._monitor}/safe_stop")),
            seconds=seconds,
            messages=self._messages,
            unreadable=self._unreadable,
            last_status=self._last_status,
            gates={node: said for node, said in self._gates.items() if node in listeners},
            reactions=self._reactions,
        )

    def _on_message(self, key: str, body: Any) -> None:
        self._messages.append(Message(key, self.node.get_clock().now().nanoseconds * 1e-9, body))

    def _on_status(self, status: MonitorStatus) -> None:
        self._last_status = status

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name == f"{status.hardware_id}: gate":
                self._gates[status.hardware_id] = {each.key: each.value for each in status.values}

    def _topic(self, name: str) -> Topic:
        node, own = self._plain, self.node.get_name()
        ends = (node.get_publishers_info_by_topic(name), node.get_subscriptions_info_by_topic(name))
        others = ([_endpoint(e) for e in end if e.node_name != own] for end in ends)
        return Topic(name, *others)


def _obstacle(reaction: Any) -> str:
    try:
        return " ".join(reaction.connect(time.monotonic()))
    except MonitorError as error:
        return str(error)


def _endpoint(info: Any) -> Endpoint:
    return Endpoint(
        node=f"{info.node_namespace.rstrip('/')}/{info.node_name}",
        type_name=info.topic_type,
        reliable=info.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT,
        transient_local=info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
    )


def look(trained_types: Mapping[str, str], seconds: float, reactions: str = "") -> Sighting:
    """Wait for discovery, then listen for `seconds` to the topics that key `trained_types`."""
    with ros_session() as interrupted:
        listener = _Listener(trained_types, reactions)
        start = time.monotonic() + _DISCOVERY

        def done() -> bool:
            if interrupted.is_set():
                raise KeyboardInterrupt
            listener.subscribe()
            over = time.monotonic() - start - seconds
            return over > _PATIENCE or (over > 0 and listener.heard_all())

        spin(listener.node, lambda: interrupted.is_set() or time.monotonic() > start)
        spin(listener.node, done)
        return listener.sighting(seconds)
