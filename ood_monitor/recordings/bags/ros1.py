"""ROS 1 bags (http://wiki.ros.org/Bags/Format/2.0), indexed or left `.active` by a crash."""

import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import BinaryIO

from ood_monitor.recordings.bags.storage import DAMAGE, Block, Channel, Record, Storage, decompress

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"
_LENGTH = struct.Struct("<I").unpack_from
_Header = dict[bytes, bytes]


class Ros1File(Storage):
    """One ROS 1 bag. Chunks that hold none of the wanted connections are never unpacked."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self._drop_unwritten_tail(512)
        self._in_chunk: dict[int, set[int]] = {}
        try:
            self._read_index()
        except DAMAGE:
            self.truncated = True
            self.blocks.clear()
            self._in_chunk.clear()
            with suppress(*DAMAGE):
                self._scan()

    def read_block(self, block: Block, wanted: Collection[int]) -> Iterator[Record]:
        """Yield the messages of a chunk."""
        if block.start in self._in_chunk and self._in_chunk[block.start].isdisjoint(wanted):
            return
        chunk, start, end = self._record_at(block.start)
        # The recorder fills in a chunk's length when it closes it.
        packed = self._read(start, end if end > start else self._size)
        data = decompress(chunk[b"compression"].decode(), packed)
        for header, body in _records(data):
            if header[b"op"] == _CONNECTION:
                self._connect(header, body)
            elif header[b"op"] == _MESSAGE and (key := _LENGTH(header[b"conn"])[0]) in wanted:
                yield _time(header[b"time"]), key, body
        if len(data) < _LENGTH(chunk[b"size"])[0]:
            raise ValueError("a chunk is cut short")

    def _record_at(self, position: int) -> tuple[_Header, int, int]:
        """Return a record's header, and where its data starts and ends."""
        start = position + 8 + _LENGTH(self._read(position, position + 4))[0]
        head = self._read(position + 4, start)
        return _fields(head[:-4]), start, start + _LENGTH(head[-4:])[0]

    def _read_index(self) -> None:
        bag, _, _ = self._record_at(len(MAGIC))
        (start,) = struct.unpack("<Q", bag[b"index_pos"])
        if not 0 < start <= self._size:
            raise ValueError("the index is missing")
        for header, body in _records(self._read(start, self._size)):
            if header[b"op"] == _CONNECTION:
                self._connect(header, body)
            elif header[b"op"] == _CHUNK_INFO:
                (position,) = struct.unpack("<Q", header[b"chunk_pos"])
                self._in_chunk[position] = {key for (key,) in struct.iter_unpack("<I4x", body)}
                if body:
                    first, last = _time(header[b"start_time"]), _time(header[b"end_time"])
                    self.blocks.append(Block(first, last, position, position))
        if len(self._in_chunk) != _LENGTH(bag[b"chunk_count"])[0]:
            raise ValueError("the index is cut short")

    def _scan(self) -> None:
        position = len(MAGIC)
        while position < self._size:
            header, start, end = self._record_at(position)
            if header[b"op"] == _CHUNK:
                self.add_block(position, end)
                if end == start:
                    return
            position = end

    def _connect(self, header: _Header, body: bytes) -> None:
        details = _fields(body)
        topic, type_name, definition = (
            text.decode(errors="replace")
            for text in (header[b"topic"], details[b"type"], details[b"message_definition"])
        )
        channel = Channel(topic, type_name, "ros1", definition)
        self.channels.setdefault(_LENGTH(header[b"conn"])[0], channel)


def _records(data: bytes) -> Iterator[tuple[_Header, bytes]]:
    position = 0
    while position < len(data):
        start = position + 8 + _LENGTH(data, position)[0]
        header = _fields(data[position + 4 : start - 4])
        position = start + _LENGTH(data, start - 4)[0]
        if position > len(data):
            raise ValueError("a record is cut short")
        yield header, data[start:position]


def _fields(data: bytes) -> _Header:
    fields, position = {}, 0
    while position < len(data):
        start = position + 4
        position = start + _LENGTH(data, position)[0]
        name, value = data[start:position].split(b"=", 1)
        fields[name] = value
    return fields


def _time(data: bytes) -> int:
    seconds, nanoseconds = struct.unpack("<II", data)
    return int(seconds * 10**9 + nanoseconds)
