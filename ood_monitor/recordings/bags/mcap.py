"""MCAP files (https://mcap.dev/spec), with or without chunks, indexes and a proper end."""

import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import BinaryIO

from ood_monitor.recordings.bags.storage import (
    BLOCK_BYTES,
    DAMAGE,
    Block,
    Channel,
    Record,
    Storage,
    decompress,
)

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = range(2, 7)
_CHUNK_INDEX, _DATA_END = 8, 15
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK_HEAD = struct.Struct("<QQQI")  # first and last log time, unpacked size, CRC


class McapFile(Storage):
    """One MCAP file. Chunks that hold none of the wanted channels are never unpacked."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self._drop_unwritten_tail(512)
        self._schemas: dict[int, tuple[str, ...]] = {}
        self._in_chunk: dict[int, set[int]] = {}
        with suppress(*DAMAGE):
            self._read_summary()
        # A summary need not repeat the channels, nor their schemas.
        if not (self.channels and self._schemas and self.blocks):
            self.channels.clear()
            self.blocks.clear()
            self._scan()

    def read_block(self, block: Block, wanted: Collection[int]) -> Iterator[Record]:
        """Yield the messages of a chunk, or of a run of loose records."""
        indexed = self._in_chunk.get(block.start)
        if not indexed or not indexed.isdisjoint(wanted):
            yield from self._parse(self._read(block.start, block.end), wanted)

    def _read_summary(self) -> None:
        footer = self._read(self._size - 37, self._size) if self._size > 37 else b""
        opcode, _, start = struct.unpack_from("<BQQ", footer)
        if opcode == _FOOTER and footer.endswith(MAGIC) and start:
            blocks = list(self._chunks(self._read(start, self._size - 37)))
            self.blocks.extend(blocks)

    def _chunks(self, summary: bytes) -> Iterator[Block]:
        position = 0
        while position < len(summary):
            opcode, length = _RECORD.unpack_from(summary, position)
            body, position = position + 9, position + 9 + length
            if opcode == _CHUNK_INDEX:
                first, last, start, size, count = struct.unpack_from("<QQQQI", summary, body)
                channels = struct.iter_unpack("<H8x", summary[body + 36 : body + 36 + count])
                self._in_chunk[start] = {channel for (channel,) in channels}
                if first <= last and (count or last):  # else it holds no message
                    yield Block(first, last, start, start + size)
            else:
                self._define(opcode, summary, body)

    def _scan(self) -> None:
        """Find blocks and channels without the summary."""
        start = position = len(MAGIC)
        self.truncated = True
        while len(head := self._read(position, position + 9)) == 9:
            opcode, length = _RECORD.unpack(head)
            if opcode in (0, _DATA_END, _FOOTER):
                self.truncated = opcode == 0
                break
            position += 9 + length
            if opcode == _CHUNK or position - start > BLOCK_BYTES:
                self.add_block(start, position)
                start = position
        self.add_block(start, position)

    def _parse(self, data: bytes, wanted: Collection[int]) -> Iterator[Record]:
        position, size = 0, len(data)
        while position < size:
            opcode, length = _RECORD.unpack_from(data, position)
            body, position = position + 9, position + 9 + length
            if opcode == _CHUNK:
                yield from self._unpack(data[body:position], wanted)
            elif position > size or not opcode:
                raise ValueError("a record is cut short")
            elif opcode == _MESSAGE:
                channel, time = _MESSAGE_HEAD.unpack_from(data, body)
                if channel in wanted:
                    yield time, channel, data[body + 22 : position]
            else:
                self._define(opcode, data, body)

    def _unpack(self, chunk: bytes, wanted: Collection[int]) -> Iterator[Record]:
        _, _, size, crc = _CHUNK_HEAD.unpack_from(chunk)
        (compression,), position = _strings(chunk, _CHUNK_HEAD.size, 1)
        (length,) = struct.unpack_from("<Q", chunk, position)
        records = decompress(compression, chunk[position + 8 : position + 8 + length])
        if len(records) == size and crc and zlib.crc32(records) != crc:
            raise ValueError("a chunk's checksum is wrong")
        yield from self._parse(records, wanted)
        if len(records) != size:
            raise ValueError("a chunk is cut short")

    def _define(self, opcode: int, data: bytes, body: int) -> None:
        if opcode == _SCHEMA:
            (key,) = struct.unpack_from("<H", data, body)
            self._schemas[key], _ = _strings(data, body + 2, 3)
        elif opcode == _CHANNEL:
            key, schema = struct.unpack_from("<HH", data, body)
            (topic, encoding), _ = _strings(data, body + 4, 2)
            type_name, language, definition = self._schemas.get(schema, ("", "", ""))
            idl = language.endswith("idl")
            self.channels.setdefault(key, Channel(topic, type_name, encoding, definition, idl))


def _strings(data: bytes, position: int, count: int) -> tuple[tuple[str, ...], int]:
    strings = []
    for _ in range(count):
        (length,) = struct.unpack_from("<I", data, position)
        position += 4 + length
        strings.append(data[position - length : position].decode(errors="replace"))
    return tuple(strings), position
