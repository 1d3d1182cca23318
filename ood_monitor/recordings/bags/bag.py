"""A bag as one stream of messages, whatever its format and however many files it has."""

import math
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.inputs.messages import GAP, Message
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.bags.decoder import check_msg_paths, make_decoder, type_of
from ood_monitor.recordings.bags.storage import Channel, Record, Storage, open_storage
from ood_monitor.recordings.reader import BAG, READABLE, format_of
from ood_monitor.recordings.topics import ALWAYS, TopicReader

# Seconds in which no topic at all was recorded. A recorder that opens its next file loses this
# much; a longer silence within one sound file is the robot's.
_SHORTEST_GAP, _LONGEST_GAP = 0.25, 2.0
_MOST_STEPS = 1000  # of the clock, in one file; more is disorder, and is sorted


class Bag(TopicReader):
    """Reads files in turn, one open at a time. Only the topics asked for are ever decoded."""

    def __init__(self, path: Path, files: Sequence[Path], msg_paths: Sequence[Path] = ()) -> None:
        check_msg_paths(msg_paths)
        super().__init__(path, files, msg_paths)
        self._decoders: dict[Channel, Callable[[bytes], Any] | None] = {}
        self._types: dict[str, str] = {}

    def topics(self) -> dict[str, str]:
        """Return each topic's type."""
        if not self._types:
            channels = (each for _, each in self._each(lambda storage: storage.index()))
            self._types = {self.own_name(each.topic): type_of(each) for each in channels}
        return self._types

    def messages(
        self,
        topics: Collection[str],
        report: Report = silent,
        optional: Collection[str] = (),
        largest: int = sys.maxsize,
        window: tuple[float, float] = ALWAYS,
        gaps: bool = False,
    ) -> Iterator[Message]:
        """Yield messages by log time, skipping and noting what is damaged."""
        names = {self.own_name(topic): topic for topic in (*topics, *optional)}
        decoded, failed, causes = set[str](), Counter[str](), dict[str, Exception]()

        def wanted(channel: Channel, time: int, size: int) -> bool:
            named = self.own_name(channel.topic) in names
            return named and window[0] <= time / 1e9 <= window[1] and size <= largest

        last, previous, heard = math.nan, None, set()
        for storage, (nanoseconds, key, data) in self._each(partial(self._sorted, wanted, report)):
            time, channel = nanoseconds / 1e9, storage.channels[key]
            heard.add(channel.topic)
            if previous is None:
                self.start = time
            elif gaps and time - last > _SHORTEST_GAP:
                brief = len(heard) > 1 and time - last <= _LONGEST_GAP
                if brief or storage is not previous or storage.damage:
                    yield Message(GAP, last, time)
            last, previous, topic = time, storage, names.get(self.own_name(channel.topic), "")
            if data and (decode := self._decoder(channel, topic in optional)):
                try:
                    yield Message(topic, time, decode(data))
                    decoded.add(topic)
                except ValueError as error:
                    failed[topic], causes[topic] = failed[topic] + 1, error
        report(f"Reading {self.path}", 1, 1)
        for topic, count in failed.items():
            if topic not in decoded and topic not in optional:
                raise MonitorError(f"{self.path}: {topic} cannot be decoded: {causes[topic]}")
            self.note(f"Skipped {counted(count, 'message')} on {topic} that could not be decoded.")

    def _sorted(
        self, wanted: Callable[[Channel, int, int], bool], report: Report, storage: Storage
    ) -> Iterator[Record]:
        """Yield every record, since all show that the recorder ran, but only the wanted data."""

        def records() -> Iterator[Record]:
            for count, (time, key, data) in enumerate(storage.records()):
                if not count % 4096:
                    report(f"Reading {self.path}", storage.tell(), storage.size + 1)
                if channel := storage.channels.get(key):
                    yield time, key, data if wanted(channel, time, len(data)) else b""

        return _by_log_time(records())

    def _decoder(self, channel: Channel, optional: bool) -> Callable[[bytes], Any] | None:
        if channel not in self._decoders:
            try:
                self._decoders[channel] = make_decoder(channel, self.msg_paths)
            except MonitorError as error:
                problem = f"{self.own_name(channel.topic)} cannot be decoded: {error}"
                if not optional:
                    raise MonitorError(f"{self.path}: {problem}") from error
                self.note(problem)
                self._decoders[channel] = None
        return self._decoders[channel]

    def _each(self, read: Callable[[Storage], Any]) -> Iterator[tuple[Storage, Any]]:
        """Yield what `read` gives for each file. One that cannot be opened costs only itself."""
        problems = []
        for file in self.files:
            try:
                with open_storage(file) as storage:
                    yield from ((storage, each) for each in read(storage))
                if storage.damage:
                    self.note(f"Warning: {file.name} {storage.damage}.")
            except (OSError, sqlite3.Error) as error:  # noqa: PERF203
                problems.append(getattr(error, "strerror", None) or error)
                self.note(f"Warning: {file.name} was skipped: {problems[-1]}.")
        if len(problems) == len(self.files):
            known = format_of(first := self.files[0]) == BAG
            other = "" if known else f" {READABLE} Save a table as `CSV UTF-8`."
            raise MonitorError(f"{first}: cannot read it ({problems[0]}).{other}")


def _by_log_time(records: Iterator[Record]) -> Iterator[Record]:
    """Sort through a temporary file, since a converter may have written a topic at a time.

    Where a topic's log time steps back, as when a simulator restarts or the clock is corrected,
    sorting would shuffle two stretches together. Those stay in the order of writing.
    """
    spans: list[list[int]] = []  # the earliest and latest time of each stretch
    as_received = True

    def numbered() -> Iterator[tuple[int, int, int, bytes]]:
        nonlocal as_received
        latest: dict[int, int] = {}
        for time, key, data in records:
            if not spans or (time < latest.get(key, 0) - 10**6 and len(spans) <= _MOST_STEPS):
                spans.append([time, time])
                latest.clear()
            latest[key], span = time, spans[-1]
            as_received &= time > span[1] - 10**9
            span[:] = min(span[0], time), max(span[1], time)
            yield len(spans), min(time, sys.maxsize), key, data

    with closing(sqlite3.connect("", check_same_thread=False)) as spool:
        spool.execute("CREATE TABLE record (stretch, time, key, data)")
        spool.executemany("INSERT INTO record VALUES (?, ?, ?, ?)", numbered())
        overlap = any(later[0] < earlier[1] for earlier, later in pairwise(sorted(spans)))
        apart = "stretch, " if overlap and as_received and len(spans) <= _MOST_STEPS else ""
        yield from spool.execute(f"SELECT time, key, data FROM record ORDER BY {apart}time, rowid")
