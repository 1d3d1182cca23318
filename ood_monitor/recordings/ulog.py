"""PX4's flight logs (https://docs.px4.io/main/en/dev_log/ulog_file_format), read as topics."""

import io
import re
import struct
import sys
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import make_dataclass
from functools import cache
from keyword import iskeyword
from operator import attrgetter, itemgetter
from statistics import median_low
from typing import Any, BinaryIO

import pyulog

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.topics import TopicReader
from ood_monitor.robot.field_paths import Part, parse_path

_PIECE = 1 << 20  # bytes
_DISORDER = 1.0  # seconds by which the logger may write one topic after another
_HEADER = 16
_Field = tuple[list[Part], int]  # what is left of its path, and its column


class ULog(TopicReader):
    """`vehicle_attitude` is the topic `/vehicle_attitude`; its second instance ends in `_1`."""

    def own_name(self, topic: str) -> str:
        """Also take a topic as PX4 publishes it to ROS 2, such as `/fmu/out/vehicle_status_v1`."""
        return re.sub(r"^.*/fmu/(in|out)(?=/)|_v\d+$", "", super().own_name(topic))

    def topics(self, enough: Collection[str] | None = None) -> dict[str, str]:
        """Return each topic's type, as `px4_msgs` names it."""
        types: dict[str, str] = {}
        for log in self._logs(None, silent):
            types |= {_topic(data): _type(data.name) for data in log.data_list}
            if enough is not None and all(self.own_name(topic) in types for topic in enough):
                break
        return types

    def messages(
        self,
        topics: Collection[str],
        report: Report = silent,
        optional: Collection[str] = (),
        largest: int = sys.maxsize,  # noqa: ARG002
    ) -> Iterator[Message]:
        """Yield messages by their `timestamp`. Raise a timestamp in the past to the present."""
        names = {self.own_name(topic): topic for topic in (*topics, *optional)}
        wanted = {each for name in names for each in (name[1:], re.sub(r"_\d+$", "", name[1:]))}
        waiting: list[Message] = []
        now = 0.0
        for log in self._logs(list(wanted), report):
            self.start, ends = log.start_timestamp / 1e6, []
            for data in (data for data in log.data_list if _topic(data) in names):
                build = _builder(_type(data.name), tuple(data.data))
                rows = zip(*(column.tolist() for column in data.data.values()), strict=True)
                times = (data.data["timestamp"] / 1e6).clip(max(self.start, now)).tolist()
                topic = names[_topic(data)]
                waiting += [
                    Message(topic, t, build(row)) for t, row in zip(times, rows, strict=True)
                ]
                ends.append(times[-1])
            waiting.sort(key=(arrival := attrgetter("arrival")))
            due = bisect_left(waiting, median_low(ends or [0]) - _DISORDER, key=arrival)
            now = waiting[due - 1].arrival if due else now
            yield from waiting[:due]
            del waiting[:due]
        yield from waiting

    def _logs(self, names: list[str] | None, report: Report) -> Iterator[Any]:
        """Have pyulog parse a piece at a time, since it holds all that it reads."""
        path, damaged = self.files[0], False
        try:
            with path.open("rb") as file:
                _parse(path.open("rb"), None, parse_header_only=True)  # is this a log at all?
                for piece in _pieces(file):
                    report(f"Reading {self.path}", file.tell(), path.stat().st_size)
                    yield (log := _parse(io.BytesIO(piece), names))
                    damaged |= log.file_corruption
        except OSError as error:
            raise MonitorError(f"{path}: cannot read it ({error.strerror}).") from error
        except Exception as error:  # pyulog's own differ from one version to the next
            raise MonitorError(f"{path}: not a readable PX4 log ({error}).") from error
        if damaged:
            self.notes.append(f"Warning: {path.name} is damaged. All that is readable was read.")


def _parse(file: BinaryIO, names: list[str] | None, **options: bool) -> Any:
    with file, redirect_stdout(io.StringIO()):  # it prints its warnings
        return pyulog.ULog(file, names, **options)


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    """Cut a log into logs, each of which repeats the formats and subscriptions so far."""
    formats, subscriptions, piece = bytearray(file.read(_HEADER)), bytearray(), bytearray()
    appended: list[int] = []
    while len(head := file.read(3)) == 3:
        body = file.read(int.from_bytes(head[:2], "little"))
        if appended and file.tell() > appended[0]:  # data was appended after a message cut short
            file.seek(appended.pop(0))
        elif head[2:] == b"B" and len(formats) == _HEADER:
            appended = list(filter(None, struct.unpack_from("<16x3Q", body)))
        elif head[2:] == b"F" and not subscriptions:
            formats += head + body
        else:
            (subscriptions if head[2:] == b"A" else piece).extend(head + body)
        if len(piece) > _PIECE:
            yield bytes(formats + subscriptions + piece)
            piece.clear()
    yield bytes(formats + subscriptions + piece)


def _topic(data: Any) -> str:
    return f"/{data.name}_{data.multi_id}" if data.multi_id else f"/{data.name}"


def _type(name: str) -> str:
    return "px4_msgs/msg/" + re.sub(r"_\d+$", "", name).title().replace("_", "")


@cache
def _builder(type_name: str, fields: tuple[str, ...]) -> Callable[[Sequence[Any]], Any]:
    """Return what turns a row of fields, such as `q[0]` and `current.lat`, into a message."""
    used = [(parse_path(f), i) for i, f in enumerate(fields) if not re.search(r"(^|\.)_", f)]
    return _nested(type_name, used)


def _nested(type_name: str, fields: Sequence[_Field]) -> Callable[[Sequence[Any]], Any]:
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
