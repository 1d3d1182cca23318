"""What the readers of recordings with topics share: ROS bags and PX4 logs."""

import json
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.reader import GYM_NAMES, RATE_TOLERANCE, Signals, numbered
from ood_monitor.robot.description import GYM_ACTION, GYM_STATE, Description

ALWAYS = -math.inf, math.inf
_INCIDENT = "/ood_monitor/incident"


class TopicReader(ABC):
    """One open recording. A format lists its topics, and decodes those that are asked for."""

    def __init__(self, path: Path, files: Sequence[Path], msg_paths: Sequence[Path] = ()) -> None:
        self.path, self.files, self.msg_paths = path, files, msg_paths
        self.start: float | None = None
        self.notes: list[str] = []

    @abstractmethod
    def topics(self) -> dict[str, str]:
        """Return each topic's type."""

    @abstractmethod
    def messages(
        self,
        topics: Collection[str],
        report: Report = silent,
        optional: Collection[str] = (),
        largest: int = sys.maxsize,
        window: tuple[float, float] = ALWAYS,
        gaps: bool = False,
    ) -> Iterator[Message]:
        """Yield messages by log time: those of up to `largest` bytes, logged in `window`.

        An `optional` topic that cannot be decoded is only noted. With `gaps`, a `GAP` marks each
        time that the recorder lost.
        """

    def note(self, text: str) -> None:
        """Say something once."""
        self.notes += [] if text in self.notes else [text]

    def own_name(self, topic: str) -> str:
        """Spell a description's topic as `topics` does."""
        return topic if topic.startswith("/") else f"/{topic}"

    def missing(self, topics: Collection[str]) -> list[str]:
        """Return those of `topics` that it lacks."""
        present = self.topics()
        return [topic for topic in topics if self.own_name(topic) not in present]

    def contents(self) -> str:
        """List the topics for a person, with any damage that may have hidden some."""
        return " ".join([f"Its topics: {', '.join(sorted(self.topics())) or 'none'}.", *self.notes])

    def read(
        self, description: Description, report: Report, extra_topics: Collection[str]
    ) -> Iterator[Message]:
        """Stream the description's topics, and those of `extra_topics` that it has."""
        missing = self.missing(description.topics)
        needed = {feed.key for feed in description.feeds if feed.idle is None}
        lacking = ", ".join(topic for topic in missing if topic in needed)
        # An incident holds what the live monitor heard: a silence in it is what stopped the robot.
        incident = _INCIDENT in extra_topics and not self.missing([_INCIDENT])
        if lacking and not incident:
            raise MonitorError(f"{self.path}: it has no topic {lacking}. {self.contents()}")
        for topic in missing:
            meaning = "silent" if topic in needed else "idle"
            self.note(f"It has no topic {topic}, which counts as {meaning}.")
        optional = [topic for topic in extra_topics if topic not in description.topics]
        return self.messages(description.topics, report, optional, gaps=not incident)

    def signals(self, rate: float | None = None) -> Signals | None:
        """Return the states and actions of a bag from `record`, or of the bridge's topics."""
        if self.missing([GYM_STATE]):
            return None
        wanted = GYM_STATE, GYM_ACTION, GYM_NAMES
        sample = list(islice(self.messages(wanted), 2000))
        states, actions, names = ([m.body for m in sample if m.topic == each] for each in wanted)
        try:
            if names:
                found = Signals(**json.loads(names[0].data))
            else:
                times = [each.header.stamp.sec + each.header.stamp.nanosec / 1e9 for each in states]
                commands = np.array([action.data for action in actions])
                found = Signals(
                    numbered("state", len(states[1].data)),
                    numbered("action", commands.shape[1]),
                    discrete=commands.shape[1] == 1 and not (commands % 1).any(),
                    rate=float(f"{1 / float(np.median(np.diff(times))):.4g}"),
                )
        except (ValueError, TypeError, LookupError, AttributeError, ZeroDivisionError) as error:
            raise MonitorError(f"{self.path}: {GYM_STATE} gives no usable transition.") from error
        if rate and not math.isclose(rate, found.rate, rel_tol=RATE_TOLERANCE):
            raise MonitorError(f"{self.path}: it runs at {found.rate:g} Hz. Leave out --rate.")
        return found
