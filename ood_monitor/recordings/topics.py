"""What the readers of recordings with topics share: ROS bags and PX4 logs."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.reader import Signals
from ood_monitor.robot.description import Description

_INCIDENT = "/ood_monitor/incident"


class TopicReader(ABC):
    """A `Reader`. A format lists its topics, and decodes those that are asked for."""

    def __init__(self, path: Path, files: Sequence[Path], msg_paths: Sequence[Path] = ()) -> None:
        self.path, self.files, self.msg_paths = path, files, msg_paths
        self.start: float | None = None
        self.notes: list[str] = []

    @abstractmethod
    def topics(self, enough: Collection[str] | None = None) -> dict[str, str]:
        """Return each topic's type. The search may end once all of `enough` are found."""

    @abstractmethod
    def messages(
        self,
        topics: Collection[str],
        report: Report = silent,
        optional: Collection[str] = (),
        largest: int = sys.maxsize,
    ) -> Iterator[Message]:
        """Yield messages by log time, of up to `largest` bytes.

        An `optional` topic that cannot be decoded is only noted.
        """

    def own_name(self, topic: str) -> str:
        """Spell a description's topic as `topics` does."""
        return topic if topic.startswith("/") else f"/{topic}"

    def missing(self, topics: Collection[str]) -> list[str]:
        """Return those of `topics` that it lacks."""
        present = self.topics(topics)
        return [topic for topic in topics if self.own_name(topic) not in present]

    def signals(self, rate: float | None = None) -> Signals | None:  # noqa: ARG002
        """Return nothing: topics do not say which of them are the robot's state."""
        return None

    def contents(self) -> str:
        """List the topics for a person."""
        return f"Its topics: {', '.join(sorted(self.topics())) or 'none'}."

    def read(
        self, description: Description, report: Report, extra_topics: Collection[str]
    ) -> Iterator[Message]:
        """Stream the description's topics, and those of `extra_topics` that it has."""
        missing = self.missing(description.topics)
        needed = {feed.key for feed in description.feeds if feed.idle is None}
        lacking = [topic for topic in missing if topic in needed]
        # An incident bag may lack a topic, if that topic's silence is what stopped the robot.
        if lacking and (_INCIDENT not in extra_topics or self.missing([_INCIDENT])):
            raise MonitorError(
                f"{self.path}: it has no topic {', '.join(lacking)}. {self.contents()}"
            )
        self.notes += [
            f"It has no topic {topic}, which counts as {'silent' if topic in needed else 'idle'}."
            for topic in missing
        ]
        optional = [topic for topic in extra_topics if topic not in description.topics]
        return self.messages(description.topics, report, optional)
