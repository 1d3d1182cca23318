"""What the three bag formats share. Each is read front to back, so a lost index loses no data."""

import bz2
import os
import struct
import sys
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from operator import itemgetter
from typing import Any, BinaryIO, NamedTuple, TypeVar

import lz4.frame
import zstandard

Record = tuple[int, int, bytes]  # log time in nanoseconds, channel, serialised message
DAMAGE = (struct.error, ValueError, IndexError, KeyError, OverflowError)  # from parsing bad bytes
BLOCK_BYTES = 1 << 20
Place = TypeVar("Place")
_STEP = 10**6  # nanoseconds by which a channel's log time must go back to be a step of the clock
_RESET = 10**9  # the same, in a file that was not written as its messages came
_MOST_RESETS = 1000  # more is disorder, and is sorted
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
    latest: int
    start: int
    end: int


class Storage:
    """An open file of a bag. A subclass fills in `channels` and `blocks`, and reads a block."""

    def __init__(self, file: BinaryIO) -> None:
        self.channels: dict[int, Channel] = {}
        self.blocks: list[Block] = []
        self.truncated = False
        self.stepped = False  # whether `records` has found the log time to step back
        self.damaged: set[int] = set()  # the starts of blocks that could not be read to their end
        self._file = file
        self._size = file.seek(0, os.SEEK_END)

    def read_block(self, block: Block, wanted: Collection[int]) -> Iterator[Record]:
        """Yield the block's messages on the `wanted` channels, as far as they can be parsed."""
        raise NotImplementedError

    def span(self) -> tuple[int, int] | None:
        """Return the first log time on any channel, and about the last."""
        return (min(self.blocks).earliest, max(self.blocks).latest) if self.blocks else None

    def records(self, wanted: Collection[int]) -> Iterator[Record]:
        """Yield messages by log time. If the clock was reset, sort each stretch by itself."""
        if any(b.earliest < a.latest - _STEP for a, b in pairwise(self.blocks)):
            resets = self.clock_resets(
                (time, channel, (number, row))
                for number, block in enumerate(self.blocks)
                for row, (time, channel, _) in enumerate(self.salvage(block, wanted))
            )
            for start, end in pairwise([(0, 0), *resets, (sys.maxsize, 0)]):
                yield from self._in_time_order(wanted, start, end)
            return
        for block in self.blocks:  # the usual case, which needs no first reading
            rows = list(self.salvage(block, wanted))
            cuts = self.clock_resets(
                (time, channel, i) for i, (time, channel, _) in enumerate(rows)
            )
            for first, last in pairwise([0, *cuts, len(rows)]):
                yield from sorted(rows[first:last], key=itemgetter(0))

    def clock_resets(self, records: Iterable[tuple[int, int, Place]]) -> list[Place]:
        """Given (time, channel, place) in the order of writing, say where the log time steps back.

        A restarted simulator or a corrected clock does that. Sorting would shuffle the stretch
        before the step into the one after it.
        """
        large: list[Place] = []
        every: list[Place] = []
        spans: list[list[int]] = []  # of the stretches between large steps
        latest: dict[int, int] = {}
        as_received = True  # as a recorder writes; a converter may write a topic at a time
        for time, channel, place in records:
            back = latest.get(channel, 0) - time
            if not spans or back > _RESET:
                large.append(place)
                spans.append([time, time])
            if back > _STEP:
                every.append(place)
                latest.clear()
            latest[channel] = time
            if time > spans[-1][1]:
                spans[-1][1] = time
            elif time < spans[-1][1] - _RESET:
                as_received = False
        # Stretches that share no time were only written out of order.
        overlap = any(later[0] < earlier[1] for earlier, later in pairwise(sorted(spans)))
        found = every if as_received and len(every) <= _MOST_RESETS else large[1:]
        found = found if (overlap or len(spans) == 1) and len(found) <= _MOST_RESETS else []
        self.stepped |= bool(found)
        return found

    def _in_time_order(
        self, wanted: Collection[int], start: tuple[int, int], end: tuple[int, int]
    ) -> Iterator[Record]:
        """Merge from one (block, row) to another, holding only the blocks that overlap in time."""
        time = itemgetter(0)
        waiting: list[Record] = []
        numbers = range(start[0], min(end[0] + 1, len(self.blocks)))
        for number in sorted(numbers, key=self.blocks.__getitem__):
            due = bisect_right(waiting, self.blocks[number].earliest, key=time)
            yield from waiting[:due]
            del waiting[:due]
            rows = start[1] if number == start[0] else 0, end[1] if number == end[0] else None
            waiting.extend(islice(self.salvage(self.blocks[number], wanted), *rows))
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
        block = Block(0, 0, start, end)
        times = [time for time, _, _ in self.salvage(block, self.channels)]
        if times:
            self.blocks.append(block._replace(earliest=min(times), latest=max(times)))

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
