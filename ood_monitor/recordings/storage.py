"""What the three bag formats share. Each is read front to back, so a lost index loses no data."""

import bz2
import os
import struct
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from operator import itemgetter
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import zstandard

Record = tuple[int, int, bytes]  # log time in nanoseconds, channel, serialised message
DAMAGE = (struct.error, ValueError, IndexError, KeyError, OverflowError)  # from parsing bad bytes
BLOCK_BYTES = 1 << 20
_BAD_COMPRESSION = (zstandard.ZstdError, RuntimeError, OSError, EOFError)
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj(),
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}


class Channel(NamedTuple):
    """One publisher's stream in a file."""

    topic: str
    type_name: str
    encoding: str  # "cdr", "ros1", or one that we cannot decode
    definition: str = ""
    idl: bool = False


class Block(NamedTuple):
    """A stretch of a file that is read in one piece."""

    earliest: int  # log time, nanoseconds
    start: int
    end: int


class Storage:
    """An open file of a bag. A subclass fills in `channels` and `blocks`, and reads a block."""

    def __init__(self, file: BinaryIO) -> None:
        self.channels: dict[int, Channel] = {}
        self.blocks: list[Block] = []
        self.truncated = False
        self.damaged: set[int] = set()  # the starts of blocks that could not be read to their end
        self._file = file
        self._size = file.seek(0, os.SEEK_END)

    def read_block(self, block: Block, wanted: Collection[int]) -> Iterator[Record]:
        """Yield the block's messages on the `wanted` channels, as far as they can be parsed."""
        raise NotImplementedError

    def span(self) -> tuple[int, int] | None:
        """Return the first log time on any channel, and about the last."""
        return (min(self.blocks).earliest, max(self.blocks).earliest) if self.blocks else None

    def records(self, wanted: Collection[int]) -> Iterator[Record]:
        """Yield messages by log time, holding only the blocks that overlap in time."""
        time = itemgetter(0)
        waiting: list[Record] = []
        for block in sorted(self.blocks):
            due = bisect_right(waiting, block.earliest, key=time)
            yield from waiting[:due]
            del waiting[:due]
            waiting.extend(self.salvage(block, wanted))
            waiting.sort(key=time)
        yield from waiting

    def salvage(self, block: Block, wanted: Collection[int]) -> Iterator[Record]:
        """Read a block up to any damage, and remember the damage."""
        try:
            yield from self.read_block(block, wanted)
        except DAMAGE:
            self.damaged.add(block.start)

    def add_block(self, start: int, end: int) -> None:
        """Add a block whose header gives no time, by reading it. This finds its channels too."""
        block = Block(0, start, end)
        times = [time for time, _, _ in self.salvage(block, self.channels)]
        if times:
            self.blocks.append(block._replace(earliest=min(times)))

    def _drop_unwritten_tail(self, length: int) -> None:
        """Ignore a tail of at least `length` zeros: space that a power loss left unwritten."""
        if not any(self._read(max(0, self._size - length), self._size)):
            while self._size:
                start = max(0, self._size - BLOCK_BYTES)
                self._size = start + len(self._read(start, self._size).rstrip(b"\0"))
                if self._size > start:
                    return

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(min(start, self._size))
        return self._file.read(max(0, min(end, self._size) - start))


def decompress(compression: str, data: bytes) -> bytes:
    """Return all that can be unpacked from `data`, which may be cut short."""
    if compression in ("", "none"):
        return data
    decompressor, parts = _DECOMPRESSORS[compression](), []
    with suppress(*_BAD_COMPRESSION):
        for start in range(0, len(data), 1 << 16):
            parts.append(decompressor.decompress(data[start : start + (1 << 16)]))  # noqa: PERF401
    return b"".join(parts)
