"""The process that writes incident bags. It prints each one's problem, if any, as JSON."""

import json
import os
import pickle
import sys
from pathlib import Path
from typing import Any

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.mcap_writer import write_bag

_RECORD_OVERHEAD, _BAG_OVERHEAD = 64, 50_000  # bytes in an MCAP file, at most


def write_incident(
    path: Path,
    quota: float,
    start: float,
    opening: str,
    records: list[tuple[str, Any, float, bytes]],
) -> None:
    """Write `opening` at the log time `start`, then the records, keeping within `quota` bytes."""
    size = sum(len(data) + _RECORD_OVERHEAD for *_, data in records)
    _make_room(path.parent, size + len(opening) + _BAG_OVERHEAD, quota)
    with write_bag(path) as bag:
        bag.write("/ood_monitor/incident", "std_msgs/msg/String", start, {"data": opening})
        for topic, message_type, seconds, data in records:
            bag.write_serialized(topic, bag.declare(message_type), seconds, data)


def _make_room(folder: Path, size: int, quota: float) -> None:
    if size > quota:
        raise MonitorError(f"it needs {size / 1e6:.2f} MB. Raise `incident_quota_mb`.")
    for bag in sorted(folder.glob("incident_*.mcap"), reverse=True):
        size += bag.stat().st_size
        if size > quota:
            bag.unlink(missing_ok=True)


def _attempt(job: tuple[Any, ...]) -> str:
    try:
        write_incident(*job)
    except (MonitorError, OSError) as error:
        return str(error)
    return ""


if __name__ == "__main__":
    os.nice(5)
    jobs = pickle.load(sys.stdin.buffer)  # from the monitor that started this
    json.dump(list(map(_attempt, jobs)), sys.stdout)
