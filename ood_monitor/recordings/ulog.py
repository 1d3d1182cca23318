"""PX4's flight logs (https://docs.px4.io/main/en/dev_log/ulog_file_format), read as topics."""

import heapq
import io
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import make_dataclass
from functools import cached_property
from keyword import iskeyword
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pyulog

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.messages import GAP, Message
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.topics import ALWAYS, TopicReader
from ood_monitor.robot.field_paths import Part, parse_path

_SETPOINT = "/trajectory_setpoint"
_Field = tuple[list[Part], int]  # what is left of its path, and its column


class ULog(TopicReader):
    """`vehicle_attitude` is the topic `/vehicle_attitude`; its second instance ends in `_1`."""

    def own_name(self, topic: str) -> str:
        """Also take a topic as PX4 publishes it to ROS 2, such as `/fmu/out/vehicle_status_v1`."""
        return re.sub(r"^.*/fmu/(in|out)(?=/)|_v\d+$", "", super().own_name(topic))

    def topics(self) -> dict[str, str]:
        """Return each topic's type, as `px4_msgs` names it."""
        return {_topic(data): _type(data.name) for data in self._log.data_list}

    def messages(
        self,
        topics: Collection[str],
        report: Report = silent,
        optional: Collection[str] = (),
        largest: int = sys.maxsize,  # noqa: ARG002
        window: tuple[float, float] = ALWAYS,
        gaps: bool = False,
    ) -> Iterator[Message]:
        """Yield messages by their `timestamp`, raised to the start if they are older."""
        report(f"Reading {self.path}", 0, 1)
        log, names = self._log, {self.own_name(topic): topic for topic in (*topics, *optional)}
        beat = max((data.data["timestamp"] / 1e6 for data in log.data_list), key=len, default=[0])
        start = log.start_timestamp / 1e6
        self.start = start = start if beat[0] - start < 5 else float(beat[0])  # some date from boot
        logged = {_topic(data): (data.name, data.data) for data in log.data_list}
        logged[_SETPOINT] = _SETPOINT[1:], _setpoints(logged.get(_SETPOINT, ("", {}))[1])
        streams = [_messages(names[own], *logged[own], start) for own in names if own in logged]
        # A dropout has the time of the last message before it, and the busiest topic shows its end.
        lost = [(each.timestamp / 1e6, each.duration / 1e3) for each in log.dropouts] * gaps
        ends = np.searchsorted(beat, [time + length / 2 for time, length in lost], "right")
        ends = np.unique(ends[(ends > 0) & (ends < len(beat))])
        streams.append(Message(GAP, float(beat[at - 1]), float(beat[at])) for at in ends)
        merged = heapq.merge(*streams, key=attrgetter("arrival"))
        yield from (message for message in merged if window[0] <= message.arrival <= window[1])
        report(f"Reading {self.path}", 1, 1)

    @cached_property
    def _log(self) -> Any:
        path = self.files[0]
        try:
            with path.open("rb") as file, redirect_stdout(io.StringIO()):  # it prints its warnings
                log = pyulog.ULog(file)
        except Exception as error:  # pyulog's own differ from one version to the next
            raise MonitorError(f"{path}: not a readable PX4 log ({error}).") from error
        if log.file_corruption:
            self.note(f"Warning: {path.name} is damaged. All that is readable was read.")
        return log


def _setpoints(columns: dict[str, Any]) -> dict[str, Any]:
    """Give setpoints today's `velocity`. A flight that logged none was not commanded by them."""
    blank = dict.fromkeys(("vx", "vy", "vz", "yaw", "yawspeed"), np.full(1, np.nan))
    columns = columns or blank | {"timestamp": np.zeros(1)}
    older = enumerate(("vx", "vy", "vz") if "vx" in columns else ())
    return columns | {f"velocity[{index}]": columns[name] for index, name in older}


def _messages(topic: str, kind: str, data: dict[str, Any], start: float) -> Iterator[Message]:
    columns = {name: each for name, each in data.items() if not re.search(r"(^|\.)_", name)}
    build = _nested(_type(kind), [(parse_path(name), i) for i, name in enumerate(columns)])
    times = (columns["timestamp"] / 1e6).clip(start)
    for rows in np.array_split(np.argsort(times, kind="stable"), len(times) // 4096 + 1):
        values = zip(*(column[rows].tolist() for column in columns.values()), strict=True)
        for time, row in zip(times[rows].tolist(), values, strict=True):
            yield Message(topic, time, build(row))


def _topic(data: Any) -> str:
    return f"/{data.name}_{data.multi_id}" if data.multi_id else f"/{data.name}"


def _type(name: str) -> str:
    return "px4_msgs/msg/" + re.sub(r"_\d+$", "", name).title().replace("_", "")


def _nested(type_name: str, fields: Sequence[_Field]) -> Callable[[Sequence[Any]], Any]:
    """Return what turns a row of fields, such as `q[0]` and `current.lat`, into a message."""
    if not fields[0][0]:
        return itemgetter(fields[0][1])
    groups: dict[str, list[_Field]] = {}
    for (first, *rest), column in fields:
        groups.setdefault(str(first), []).append((rest, column))
    parts = {name: _nested(type_name, group) for name, group in groups.items()}
    if isinstance(fields[0][0][0], int):
        return lambda row: [part(row) for part in parts.values()]
    names = [f"{name}_" if iskeyword(name) else name for name in parts]
    message = make_dataclass("Message", names, namespace={"__msgtype__": type_name})
    return lambda row: message(*[part(row) for part in parts.values()])
