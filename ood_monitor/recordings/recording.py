"""One run of a robot on disk, read as the messages that a description needs."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Literal

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.bags.bag import Bag
from ood_monitor.recordings.tables.csv import Table
from ood_monitor.robot.description import Description

Kind = Literal["bag", "table", "arrays"]


@dataclass
class Recording:
    """Nothing is opened until it is read. Arrays hold no messages: `npz.read_npz` reads them."""

    path: Path
    kind: Kind
    files: tuple[Path, ...]  # every input; for a run of tables, in the description's order
    notes: list[str] = field(default_factory=list)  # complete once it has been read
    problem: str = ""  # why it cannot be read
    start: float = 0.0  # on the clock of `Message.arrival`; set before the first message

    def bag(self, msg_paths: Sequence[Path] = ()) -> Bag:
        """Open it as a bag."""
        self._check()
        storage = [file for file in self.files if file.name != "metadata.yaml"]
        return Bag(self.path, storage, msg_paths)

    def messages(
        self,
        description: Description,
        msg_paths: Sequence[Path] = (),
        report: Report = silent,
        extra_topics: Collection[str] = (),
    ) -> Iterator[Message]:
        """Stream the description's topics or tables, and any `extra_topics`, as they arrived."""
        self._check()
        if description.tabular != (self.kind == "table"):
            wanted = "CSV columns" if description.tabular else "the topics of a bag"
            raise MonitorError(
                f"{self.path}: the robot description names {wanted}, which this kind of recording "
                f"does not have. `ood-monitor init {self.path} -o robot.yaml` writes one for it."
            )
        if self.kind == "table":
            return self._rows(description, report)
        return self._bag_messages(description, self.bag(msg_paths), report, extra_topics)

    def _check(self) -> None:
        if self.problem:
            raise MonitorError(f"{self.path}: {self.problem}")

    def _note(self, notes: Sequence[str]) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))  # it may be read more than once

    def _bag_messages(
        self, description: Description, bag: Bag, report: Report, extra: Collection[str]
    ) -> Iterator[Message]:
        missing = bag.missing(description.topics)
        needed = {feed.key for feed in description.feeds if feed.idle is None}
        if lacking := [topic for topic in missing if topic in needed]:
            raise MonitorError(
                f"{self.path}: it has no topic {', '.join(lacking)}. {bag.contents()}"
            )
        self._note([f"It has no topic {topic}, which counts as idle." for topic in missing])
        optional = [topic for topic in extra if topic not in description.topics]
        messages = bag.messages(description.topics, report, optional)
        try:
            for first in messages:
                self.start = bag.start or 0.0
                yield first
                yield from messages
        except OSError as error:
            raise MonitorError(f"{self.path}: cannot read it ({error.strerror}).") from error
        finally:
            self._note(bag.notes)

    def _rows(self, description: Description, report: Report) -> Iterator[Message]:
        tables = zip(description.topics, self.files, strict=True)
        streams = [self._table(description, key, file, report) for key, file in tables]
        messages = heapq.merge(*streams, key=attrgetter("arrival"))
        for first in messages:
            self.start = first.arrival
            yield first
            yield from messages

    def _table(
        self, description: Description, key: str, file: Path, report: Report
    ) -> Iterator[Message]:
        columns, time = description.columns(key), next(iter(description.time_column), None)
        unit = description.time_scale if time else 1 / (description.rate or 1)
        table = Table(file, [*columns, *filter(None, [time])])
        for seconds, values in table.rows(time, columns, unit, report):
            yield Message(key, seconds, dict(zip(columns, values, strict=True)))
        self._note(table.notes)
