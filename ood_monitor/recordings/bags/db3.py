"""rosbag2's SQLite files. Where SQLite gives up, the rows are taken straight from the pages.

A cut file usually lacks the inner pages of its B-tree, and SQLite then finds no row at all.
The page layout is that of https://www.sqlite.org/fileformat2.html.
"""

import sqlite3
import struct
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import BinaryIO

from ood_monitor.recordings.bags.storage import (
    BLOCK_BYTES,
    DAMAGE,
    Block,
    Channel,
    Record,
    Storage,
)

MAGIC = b"SQLite format 3\0"
_TABLE_LEAF = 13
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8, 0, 0, 0)  # by serial type; 8 and 9 are the values 0 and 1


class Db3File(Storage):
    """One `.db3` file. SQLite never loads the payload of a row that is not wanted."""

    def __init__(self, file: BinaryIO, database: sqlite3.Connection) -> None:
        super().__init__(file)
        self._database = database
        self._page_size = self._usable = 0
        with suppress(*DAMAGE):
            page_size, reserved, pages = struct.unpack_from(">16xH2xB7xI", self._read(0, 32))
            self._page_size = 65536 if page_size == 1 else page_size
            self._usable = self._page_size - reserved
            self._drop_unwritten_tail(self._page_size)
            self.truncated = self._size < pages * self._page_size
        database.execute("PRAGMA writable_schema = ON")  # or a short file is refused outright
        self._read_channels()
        if self.truncated:
            self._scan()

    def span(self) -> tuple[int, int] | None:
        """Return the first log time on any channel, and about the last."""
        if not self.truncated:
            with suppress(sqlite3.DatabaseError):
                query = "SELECT min(timestamp), (SELECT max(timestamp) FROM messages) FROM messages"
                first, last = self._database.execute(query).fetchone()
                return None if first is None else (first, last)
            self._scan()
        return super().span()

    def records(self, wanted: Collection[int]) -> Iterator[Record]:
        """Yield messages by log time. If the clock was reset, sort each stretch by itself."""
        last = -1
        if not self.truncated:
            with suppress(sqlite3.DatabaseError):
                for record in self._query(tuple(wanted)):
                    last = record[0]
                    yield record
                return
            self._scan()
        yield from (record for record in super().records(wanted) if record[0] > last)

    def _query(self, wanted: tuple[int, ...]) -> Iterator[Record]:
        rows = f"FROM messages WHERE topic_id IN ({','.join('?' * len(wanted))})"
        written = f"SELECT timestamp, topic_id, id {rows} ORDER BY id"
        resets: list[int] = self.clock_resets(self._database.execute(written, wanted))
        # `+id` keeps SQLite on the index of times, where it needs no sort.
        timed = f"SELECT timestamp, topic_id, data {rows} AND +id >= ? AND +id < ? ORDER BY 1, id"
        for ids in pairwise([0, *resets, sys.maxsize]):
            yield from self._database.execute(timed, (*wanted, *ids))

    def read_block(self, block: Block, wanted: Collection[int]) -> Iterator[Record]:
        """Yield whatever looks like a row of `messages` in a run of pages."""
        for start in range(block.start, block.end, self._page_size):
            page = self._read(start, start + self._page_size)
            if len(page) > 8 and page[0] == _TABLE_LEAF:
                with suppress(*DAMAGE):
                    for cell in struct.unpack_from(f">{page[3] << 8 | page[4]}H", page, 8):
                        with suppress(*DAMAGE):
                            yield from self._row(page, cell, wanted)

    def _read_channels(self) -> None:
        definitions = {}
        with suppress(sqlite3.DatabaseError):  # bags from before Iron lack this table
            columns = "topic_type, encoded_message_definition, encoding"
            query = f"SELECT {columns} FROM message_definitions"
            for type_name, text, language in self._database.execute(query):
                definitions[type_name] = (text, language == "ros2idl")
        query = "SELECT id, name, type, serialization_format FROM topics"
        for key, topic, type_name, encoding in self._database.execute(query):
            text, idl = definitions.get(type_name, ("", False))
            self.channels[key] = Channel(topic, type_name, encoding, text, idl)

    def _scan(self) -> None:
        self.truncated = True
        for start in range(0, self._size, BLOCK_BYTES):
            self.add_block(start, min(start + BLOCK_BYTES, self._size))

    def _row(self, page: bytes, position: int, wanted: Collection[int]) -> Iterator[Record]:
        """Yield the cell if it is (no id, integer topic, integer time, blob)."""
        size, position = _varint(page, position)
        _, start = _varint(page, position)
        head, no_id, topic_kind, time_kind = page[start : start + 4]
        blob_kind, body = _varint(page, start + 4)
        if no_id or body != start + head or blob_kind < 12 or blob_kind % 2:
            return
        topic, body = _integer(page, body, topic_kind)
        time, body = _integer(page, body, time_kind)
        if topic in wanted:
            yield time, topic, self._payload(page, start, size)[body - start :]

    def _payload(self, page: bytes, start: int, size: int) -> bytes:
        local = size
        if size > self._usable - 35:
            least = (self._usable - 12) * 32 // 255 - 23
            local = least + (size - least) % (self._usable - 4)
            local = local if local <= self._usable - 35 else least
        payload = bytearray(page[start : start + local])
        link = page[start + local : start + local + 4]
        while len(payload) < size <= self._size:
            (number,) = struct.unpack(">I", link)
            start = (number - 1) * self._page_size
            overflow = self._read(start, start + self._usable) if number else b""
            link = overflow[:4]
            payload += overflow[4:]
        if len(payload) < size:
            raise ValueError("a row is cut short")
        return bytes(payload[:size])


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    while data[position] & 128:
        value, position = (value | data[position] & 127) << 7, position + 1
    return value | data[position], position + 1


def _integer(data: bytes, position: int, kind: int) -> tuple[int, int]:
    end = position + _INTEGER_BYTES[kind]
    return int.from_bytes(data[position:end], "big", signed=True) + (kind == 9), end
