"""A bounded sample of the topics in some bags that could be signals."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report
from ood_monitor.proposal.behaviour import Signal, Trace, rate_of
from ood_monitor.recordings.topics import TopicReader
from ood_monitor.robot.field_paths import compile_path

T = TypeVar("T")

_MOST_MESSAGES = 300_000
_MOST_BODIES = 4000  # of a topic in a run
_MOST_BYTES = 16_384  # a larger message is a scan or an image, whatever its type is called
_NOT_SIGNALS = re.compile(
    r"/(srv|action)/|Image|Cloud|Scan|Camera|Video|Audio|Packet|Lidar|Grid|Map|String|Color"
    r"|^(sensor_msgs/(?!msg/(Imu|JointState)$)|nav_msgs/(?!msg/Odometry$)|ood_monitor/(?!msg/Gym))"
    r"|^(tf2?|diagnostic|visualization|rosgraph|lifecycle|action|actionlib|nav2|statistics"
    r"|pal_statistics|trajectory|vision|moveit)_msgs/|^(rcl|rosbag2)_interfaces/|^(bond|tf)/"
    r"|^(livox|ouster|velodyne|rslidar|realsense)"
)


@dataclass
class _Run:
    """Every message's times, an even sample of the messages, and those before long gaps."""

    arrivals: list[float] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)
    kept: list[Message] = field(default_factory=list)
    before_gaps: list[tuple[Message, float]] = field(default_factory=list)  # and the gap's end
    stride: int = 1
    last: Message | None = None

    def add(self, message: Message) -> None:
        if not len(self.arrivals) % self.stride:
            self.kept.append(message)
            if len(self.kept) == _MOST_BODIES:
                self.kept, self.stride = self.kept[::2], 2 * self.stride
        if self.last and message.arrival - self.last.arrival > 0.5:
            self.before_gaps[_MOST_BODIES:] = [(self.last, message.arrival)]
        self.last = message
        self.arrivals.append(message.arrival)
        stamp: Any = getattr(getattr(message.body, "header", None), "stamp", None)
        if hasattr(stamp, "sec"):
            self.stamps.append(stamp.sec + stamp.nanosec / 1e9)


@dataclass
class Publisher:
    """One publisher's messages, by run."""

    runs: dict[int, _Run] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(len(run.arrivals) for run in self.runs.values())

    @property
    def example(self) -> Any:
        """Its first message."""
        return next(iter(self.runs.values())).kept[0].body

    @property
    def rate(self) -> float:
        """Messages a second, by their stamps if these advance."""
        runs = []
        for run in self.runs.values():
            advancing = len(run.stamps) > 1 and (np.diff(run.stamps) > 0).mean() > 0.9
            runs.append(np.array(run.stamps if advancing else run.arrivals))
        return rate_of(runs)

    def signals(self, get: Callable[[Any], Any]) -> list[Signal] | Signal:
        """Read a number from each message, or an array: then a signal for each usual element."""
        try:
            found = {
                number: [(m.arrival, np.asarray(get(m.body), dtype=float)) for m in run.kept]
                for number, run in self.runs.items()
            }
        except (AttributeError, IndexError, TypeError, ValueError):
            return []
        every = [values for rows in found.values() for _, values in rows]
        usual = int(np.bincount([values.size for values in every]).argmax())
        tables = {}
        for number, rows in found.items():
            if alike := [[time, *values.ravel()] for time, values in rows if values.size == usual]:
                tables[number] = np.transpose(alike)
        columns = [
            Signal({number: Trace(table[0], table[1 + i]) for number, table in tables.items()})
            for i in range(usual)
        ]
        return columns if every[0].ndim else columns[0]


@dataclass
class Topic:
    """Its publishers are told apart by the joints that they name, as an arm from its gripper."""

    name: str
    type_name: str
    publishers: dict[frozenset[str], Publisher] = field(default_factory=dict)

    @property
    def main(self) -> Publisher:
        """The publisher with most messages."""
        return max(self.publishers.values(), key=len)

    @property
    def kind(self) -> str:
        """The type without its package."""
        return self.type_name.rpartition("/")[2]

    def width(self, path: str) -> int:
        """Count the numbers at `path`."""
        found = self.main.signals(compile_path(path))
        return len(found) if isinstance(found, list) else 1


def sample_topics(bags: Sequence[TopicReader], report: Report) -> tuple[list[Topic], list[str]]:
    """Return the topics that gave messages, and name the others. Bulky types stay undecoded."""
    topics: dict[str, Topic] = {}
    for number, bag in enumerate(bags):
        types = bag.topics()
        wanted = [name for name, kind in types.items() if not _NOT_SIGNALS.search(kind)]
        topics |= {name: Topic(name, kind) for name, kind in types.items() if name not in topics}
        messages = bag.messages((), report, optional=wanted, largest=_MOST_BYTES)
        for message in islice(messages, _MOST_MESSAGES // len(bags)):
            publishers, joints = (
                topics[message.topic].publishers,
                frozenset(joints_in(message.body)),
            )
            runs = (publishers.get(joints) or publishers.setdefault(joints, Publisher())).runs
            (runs.get(number) or runs.setdefault(number, _Run())).add(message)
    unread = [topic.name for topic in topics.values() if not topic.publishers]
    return [topic for topic in topics.values() if topic.publishers], unread


def joints_in(body: Any) -> list[str]:
    """Return the joints that a message names, if it is of that kind."""
    names = getattr(body, "joint_names", None) or getattr(body, "name", None)
    return names if isinstance(names, list) and names and isinstance(names[0], str) else []


def spread(items: Sequence[T], most: int) -> list[T]:
    """Pick evenly from first to last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[place] for place in places]
