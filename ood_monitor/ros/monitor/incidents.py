"""The seconds around each stop, kept in memory and saved as a bag that `analyze` resumes from."""

import json
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ood_monitor.ros.monitor.incident_writer import IncidentWriter, Job
from ood_monitor.scoring.finding import Finding

Record = tuple[str, Any, float, bytes]  # topic, rclpy message class, log time, serialised message

_LARGEST_SEGMENT = 32_000_000  # bytes in memory
_RECORD_OVERHEAD = 64  # bytes


@dataclass
class _Segment:
    start: float  # log time
    opening: Mapping[str, Any]  # the monitor's state before the first record
    opened: float = field(default_factory=time.monotonic)
    records: list[Record] = field(default_factory=list)
    size: int = 0


class _Stop(NamedTuple):
    due: float  # when to save it, on the steady clock
    path: Path
    finding: Finding
    time: float  # log time


class IncidentRecorder:
    """Keeps two segments of input, each with the state that the monitor had at its start.

    A replay must begin at such a start, so a bag holds between one and two times `before` seconds
    ahead of its stop. `quota` is in bytes; the oldest bags make room.
    """

    def __init__(
        self,
        folder: Path,
        before: float,
        after: float,
        quota: float,
        describe: Callable[[], Mapping[str, Any]],
    ) -> None:
        self._folder, self._before, self._after, self._quota = folder, before, after, quota
        self._describe = describe
        self._segments: deque[_Segment] = deque(maxlen=2)
        self._pending: _Stop | None = None
        self._date = datetime.min.replace(tzinfo=timezone.utc)
        self.writer = IncidentWriter()

    def restart(self, now: float) -> None:
        """Begin afresh, at the start and after a reset, which a replay could not repeat."""
        self._save()
        self._segments.clear()
        if self._quota:
            self._segments.append(_Segment(now, self._describe()))

    def record(self, record: Record) -> None:
        """Keep one message."""
        if self._segments and (segment := self._segments[-1]).size < _LARGEST_SEGMENT:
            segment.records.append(record)
            segment.size += len(record[3]) + _RECORD_OVERHEAD

    def stopped(self, finding: Finding, now: float) -> None:
        """Save a bag once the seconds after this stop have passed, unless one is about to be."""
        if self._pending:
            return
        # The time names the bag, so no two may share a millisecond.
        self._date = date = max(datetime.now(timezone.utc), self._date + timedelta(milliseconds=1))
        name = f"incident_{f'{date:%Y-%m-%d_%H-%M-%S.%f}'[:-3]}_{finding.cause}.mcap"
        self._pending = _Stop(
            time.monotonic() + self._after, self._folder.absolute() / name, finding, now
        )

    def advance(self, now: float) -> None:
        """Save what is due, or else drop what is too old. Call it between messages."""
        if self._pending:
            if time.monotonic() >= self._pending.due:
                self._save()
        elif self._segments:
            segment = self._segments[-1]
            full = segment.size > min(_LARGEST_SEGMENT / 2, self._quota / 4)
            if full or time.monotonic() - segment.opened >= self._before:
                self._segments.append(_Segment(now, self._describe()))

    def close(self) -> None:
        """Save what is pending, and wait a moment for the disk."""
        self._save()
        self.writer.close()

    def _save(self) -> None:
        if self._pending and self._segments:
            records = [record for segment in self._segments for record in segment.records]
            self.writer.submit(partial(self._job, self._pending, self._segments[0], records))
        self._pending = None

    def _job(self, stop: _Stop, first: _Segment, records: list[Record]) -> Job:
        facts = {**stop.finding.snapshot(), "time": stop.time}
        opening = json.dumps({**first.opening, "stop": facts})
        return stop.path, self._quota, first.start, opening, list(map(tuple, records))
