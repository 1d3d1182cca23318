"""A bounded sample of the topics in a bag that could be signals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report
from ood_monitor.proposal.evidence import rate_of
from ood_monitor.recordings.bags.bag import Bag
from ood_monitor.robot.field_paths import compile_path
from ood_monitor.robot.transitions import Floats

_MOST_MESSAGES = 300_000
_MOST_BODIES = 4000  # of a topic
_MOST_BYTES = 16_384  # a larger message is a scan or an image, whatever its type is called
_NOT_SIGNALS = re.compile(
    r"/(srv|action)/|Image|Cloud|Scan|Camera|Video|Audio|Packet|Lidar|Grid|Map|String|Color"
    r"|^(sensor_msgs/(?!msg/(Imu|JointState)$)|nav_msgs/(?!msg/Odometry$)|ood_monitor/(?!msg/Gym))"
    r"|^(tf2?|diagnostic|visualization|rosgraph|lifecycle|action|actionlib|nav2|statistics"
    r"|pal_statistics|trajectory|vision|moveit)_msgs/|^(rcl|rosbag2)_interfaces/|^(bond|tf)/"
    r"|^(livox|ouster|velodyne|rslidar|realsense)"
)


@dataclass
class Publisher:
    """The time of each of a publisher's messages, and the bodies of evenly spaced ones."""

    arrivals: list[float] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)
    bodies: list[Any] = field(default_factory=list)
    stride: int = 1

    def add(self, message: Message) -> None:
        """Take in the next message."""
        if not len(self.arrivals) % self.stride:
            self.bodies.append(message.body)
            if len(self.bodies) == _MOST_BODIES:
                self.bodies, self.stride = self.bodies[::2], 2 * self.stride
        self.arrivals.append(message.arrival)
        stamp: Any = getattr(getattr(message.body, "header", None), "stamp", None)
        if hasattr(stamp, "sec"):
            self.stamps.append(stamp.sec + stamp.nanosec / 1e9)

    @property
    def rate(self) -> float:
        """Messages a second, by their stamps if these advance."""
        advancing = len(self.stamps) > 1 and (np.diff(self.stamps) > 0).mean() > 0.9
        return rate_of(np.array(self.stamps if advancing else self.arrivals))


@dataclass
class Topic:
    """Its publishers are told apart by the joints that they name, as an arm from its gripper."""

    name: str
    type_name: str
    publishers: dict[frozenset[str], Publisher] = field(default_factory=dict)
    arrivals: list[float] = field(default_factory=list)
    before_silences: list[Any] = field(default_factory=list)  # the last word before each
    _last: Any = None

    def add(self, message: Message) -> None:
        """Take in the next message."""
        if self.arrivals and self._is_silence(message.arrival - self.arrivals[-1]):
            self.before_silences[_MOST_BODIES:] = [self._last]
        self._last = message.body
        self.arrivals.append(message.arrival)
        joints = frozenset(joints_in(message.body))
        if joints not in self.publishers:
            self.publishers[joints] = Publisher()
        self.publishers[joints].add(message)

    @property
    def main(self) -> Publisher:
        """The publisher with most messages."""
        return max(self.publishers.values(), key=lambda publisher: len(publisher.arrivals))

    @property
    def kind(self) -> str:
        """The type without its package."""
        return self.type_name.rpartition("/")[2]

    def _is_silence(self, gap: float) -> bool:
        return gap > 0.5 and gap > 3 * float(np.median(np.diff(self.arrivals[-20:]).tolist() or 0))


def sample_topics(bag: Bag, report: Report) -> tuple[list[Topic], float]:
    """Return the topics that have messages, and when reading ended. Bulky types stay undecoded."""
    types = bag.topics()
    topics = {n: Topic(n, kind) for n, kind in types.items() if not _NOT_SIGNALS.search(kind)}
    last = 0.0
    messages = bag.messages((), report, optional=topics, largest=_MOST_BYTES)
    for message in islice(messages, _MOST_MESSAGES):
        topics[message.topic].add(message)
        last = message.arrival
    return [topic for topic in topics.values() if topic.arrivals], last


def joints_in(body: Any) -> list[str]:
    """Return the joints that a message names, if it is of that kind."""
    names = getattr(body, "joint_names", None) or getattr(body, "name", None)
    return names if isinstance(names, list) else []


def values_at(bodies: Sequence[Any], path: str) -> Floats:
    """Return (messages,) numbers, or (messages, length) for an array of its usual length."""
    get = compile_path(path)
    try:
        found = [np.asarray(get(body), dtype=float) for body in bodies]
    except (AttributeError, IndexError, TypeError, ValueError):
        return np.empty((0, 0))
    usual = np.bincount([each.size for each in found]).argmax()
    return np.array([each for each in found if each.size == usual])
