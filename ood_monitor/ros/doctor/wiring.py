"""What `doctor` saw on a graph, and what it finds wrong with the wiring. This needs no ROS."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple

from ood_monitor.inputs.messages import Message
from ood_monitor.ros.onlookers import is_onlooker

OK, NOTE, PROBLEM = "ok", "note", "PROBLEM"

_STATUS = "ood_monitor/msg/MonitorStatus"
_LISTED = 12


class Finding(NamedTuple):
    """One line of the report."""

    level: str
    text: str


class Endpoint(NamedTuple):
    """A publisher or a subscriber."""

    node: str
    type_name: str
    reliable: bool = True
    transient_local: bool = False


@dataclass
class Topic:
    """A topic's endpoints, without the doctor's own."""

    name: str
    publishers: list[Endpoint] = field(default_factory=list)
    subscribers: list[Endpoint] = field(default_factory=list)


@dataclass
class Sighting:
    """A graph, and some seconds of the model's topics on it."""

    topics: dict[str, Topic]
    inputs: dict[str, Topic]  # by the description's names, before remapping
    status: Topic
    safe_stop: Topic
    seconds: float
    messages: list[Message] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)  # why an input could not be heard
    last_status: Any = None
    gates: dict[str, dict[str, str]] = field(default_factory=dict)  # each one's /diagnostics
    reactions: list[tuple[str, str]] = field(default_factory=list)  # of a file: name, and problem

    @property
    def monitors(self) -> set[str]:
        """The nodes that publish the status."""
        return nodes(self.status.publishers)


def listed(names: Iterable[str]) -> str:
    """Join names for a sentence, and count those past a dozen."""
    ordered = list(dict.fromkeys(names))
    rest = f" and {len(ordered) - _LISTED} more" if len(ordered) > _LISTED else ""
    return ", ".join(ordered[:_LISTED]) + rest or "none"


def check_topic(sighting: Sighting, key: str, trained: str, *, needed: bool) -> Iterator[Finding]:
    """Check that an input is published, with the trained type, so that the monitor hears it."""
    topic = sighting.inputs[key]
    types = sorted({each.type_name for each in topic.publishers})
    if not types:
        yield _unpublished(sighting, key, trained, needed=needed)
    elif types != [trained]:
        yield Finding(
            PROBLEM,
            f"{topic.name} has type {listed(types)}, but the model was trained on {trained}. "
            "Publish only that type, or train again on a recording of this graph.",
        )
    if key in sighting.unreadable:
        yield Finding(PROBLEM, f"{topic.name}: {sighting.unreadable[key]}")
    readers = [each for each in topic.subscribers if each.node in sighting.monitors]
    yield from check_qos(topic, readers)
    if types and sighting.monitors and not readers:
        yield Finding(
            PROBLEM,
            f"The running monitor does not read {topic.name}. Activate it, or give doctor the "
            "monitor's own remappings after --ros-args.",
        )


def _unpublished(sighting: Sighting, key: str, trained: str, *, needed: bool) -> Finding:
    name = sighting.inputs[key].name
    published = {n: t for n, t in sorted(sighting.topics.items()) if t.publishers}
    alike = [n for n, t in published.items() if t.publishers[0].type_name == trained]
    alike = [n for n in alike if all(n != each.name for each in sighting.inputs.values())]
    if best := get_close_matches(name, alike, n=1, cutoff=0):
        remedy = (
            f"Of its type, there is {listed(alike)}. Start its publisher, or remap: "
            f"--ros-args -r {key}:={best[0]}"
        )
    else:
        remedy = f"Start its publisher, and check ROS_DOMAIN_ID. Published: {listed(published)}."
    return Finding(PROBLEM if needed else NOTE, f"{name} is missing: it has no publisher. {remedy}")


def check_qos(topic: Topic, subscribers: Iterable[Endpoint]) -> Iterator[Finding]:
    """Check that these subscribers can hear each publisher."""
    for reader in subscribers:
        for writer in topic.publishers:
            if reader.reliable and not writer.reliable:
                policy, offered = "reliability", "best_effort"
            elif reader.transient_local and not writer.transient_local:
                policy, offered = "durability", "volatile"
            else:
                continue
            yield Finding(
                PROBLEM,
                f"{topic.name}: QoS mismatch. {reader.node} hears nothing from {writer.node}, "
                f"whose {policy} is {offered}. Set the subscriber's {policy} to {offered}.",
            )


def check_stop(sighting: Sighting, model_hash: str) -> Iterator[Finding]:
    """Check the running monitor, and that its stop reaches something."""
    yield from _check_monitor(sighting, model_hash)
    stop, status = sighting.safe_stop, sighting.status
    readers = [each for each in stop.subscribers if each.type_name == "std_msgs/msg/Bool"]
    yield from check_qos(stop, readers)
    yield from check_qos(status, status.subscribers)
    listeners = actors([*readers, *status.subscribers])
    if listeners:
        yield Finding(OK, f"Listening to the stop: {listed(listeners)}.")
    else:
        yield Finding(
            NOTE if getattr(sighting.last_status, "shadow", False) else PROBLEM,
            f"Nobody is listening to the stop. Start `ood-monitor gate`, or subscribe the robot's "
            f"own supervisor to {stop.name}, as a std_msgs/msg/Bool.",
        )


def _check_monitor(sighting: Sighting, model_hash: str) -> Iterator[Finding]:
    topic, status = sighting.status, sighting.last_status
    if not topic.publishers:
        others = [
            name
            for name, other in sorted(sighting.topics.items())
            if any(each.type_name == _STATUS for each in other.publishers)
        ]
        hint = f" To check another: --ros-args -r {topic.name}:={others[0]}" if others else ""
        yield Finding(NOTE, f"No monitor publishes {topic.name} yet.{hint}")
    elif len(topic.publishers) > 1:
        yield Finding(
            PROBLEM,
            f"{topic.name} has duplicate publishers. End all monitors but one, or give each a "
            "namespace.",
        )
    elif status is None:
        yield Finding(PROBLEM, f"{topic.name} has no heartbeat. The monitor is frozen: restart it.")
    else:
        if status.model_hash != model_hash:
            yield Finding(PROBLEM, "The running monitor has not loaded this model. Set `model`.")
        mode = ", in shadow mode, and will stop nothing" if status.shadow else ""
        level = NOTE if status.safe_stop or status.shadow or status.detail else OK
        yield Finding(level, f"The monitor is {status.state}{mode}. {status.detail}".strip())


def nodes(endpoints: Iterable[Endpoint]) -> set[str]:
    """Name the endpoints' nodes."""
    return {each.node for each in endpoints}


def actors(endpoints: Iterable[Endpoint]) -> list[str]:
    """Name the nodes, leaving out recorders and viewers."""
    return sorted(n for n in nodes(endpoints) if not is_onlooker(n))
