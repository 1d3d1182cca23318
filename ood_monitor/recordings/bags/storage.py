"""One file of a bag, as its messages were written. mcap, rosbags and SQLite do the parsing.

Their own iterators need the index, which a power loss takes with it, and they sort by time, which
shuffles the runs of a restarted simulator. So we take their records front to back.
"""

import bz2
import io
import shutil
import sqlite3
import struct
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import lz4.frame
import zstandard
from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags.rosbag1 import reader as ros1

Record = tuple[int, int, bytes]  # log time in nanoseconds, channel, serialised message
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
CUT = "is truncated or damaged, as by a power loss. All that is readable was read"
_DAMAGE = (
    *(McapError, ros1.ReaderError, zstandard.ZstdError, struct.error, AssertionError),
    *(ValueError, LookupError, OverflowError, RuntimeError, EOFError, MemoryError),
)
_UNPACKERS: dict[str, Callable[[], Any]] = {
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj(),
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}
_STEP = 1 << 16  # bytes


class Channel(NamedTuple):
    """One publisher's stream in a file."""

    topic: str
    type_name: str
    encoding: str  # "cdr", "ros1", or one that we cannot decode
    definition: str = ""
    idl: bool = False


class Storage(io.BufferedReader):
    """An open file, less any tail of zeros: space that a power loss left unwritten."""

    def __init__(self, path: Path, least_zeros: int = 512) -> None:
        super().__init__(io.FileIO(path))
        self.path, self.size = path, path.stat().st_size
        self.channels: dict[int, Channel] = {}  # each is known before its first record
        self.damage = ""  # completes a sentence about the file
        end, tail = self.size, b""
        while end and not tail:
            self.seek(start := max(0, end - _STEP))
            end = start + len(tail := self.read(end - start).rstrip(b"\0"))
        if self.size - end >= least_zeros:
            self.size, self.damage = end, CUT

    def read(self, size: int | None = -1, /) -> bytes:
        """Read no further than what was written."""
        return super().read(max(0, min(size or 0, self.size - self.tell())))

    def records(self) -> Iterator[Record]:
        """Yield every message that is whole."""
        raise NotImplementedError

    def index(self) -> list[Channel]:
        """List the channels: from the file's own list, or else by reading it through."""
        with suppress(*_DAMAGE, OSError):
            self._read_index()
            return list(self.channels.values())
        deque(self.records(), 0)
        return list(self.channels.values())

    def _read_index(self) -> None:
        raise NotImplementedError


class Mcap(Storage):
    """An MCAP file."""

    def _read_index(self) -> None:
        self.seek(0)
        if not ((summary := make_reader(self).get_summary()) and summary.channels):
            raise LookupError
        for each in summary.channels.values():
            self._add(each, summary.schemas[each.schema_id] if each.schema_id else None)

    def records(self) -> Iterator[Record]:
        """Yield every message that is whole."""
        schemas = {}
        with suppress(*_DAMAGE, OSError):  # a damaged chunk may have held a channel
            self._read_index()
        for each in self._parsed():
            if isinstance(each, mcap.Message) and each.channel_id in self.channels:
                yield each.log_time, each.channel_id, each.data
            elif isinstance(each, mcap.Schema):
                schemas[each.id] = each
            elif isinstance(each, mcap.Channel):
                self._add(each, schemas.get(each.schema_id))

    def _parsed(self) -> Iterator[mcap.McapRecord]:
        start = self.seek(0)
        try:
            for record in StreamReader(self, emit_chunks=True).records:
                start = self.tell()
                yield from self._unpacked(record) if isinstance(record, mcap.Chunk) else [record]
                if isinstance(record, mcap.DataEnd):
                    return
        except _DAMAGE:
            self.damage = CUT
        with suppress(*_DAMAGE):  # the library drops a chunk that is cut short
            self.seek(start)
            if self.read(9).startswith(b"\x06"):
                chunk = mcap.Chunk.read(ReadDataStream(self))
                rest = io.BytesIO(decompress(chunk.compression, chunk.data))
                yield from StreamReader(rest, skip_magic=True).records

    def _unpacked(self, chunk: mcap.Chunk) -> list[mcap.McapRecord]:
        try:
            return breakup_chunk(chunk, validate_crc=True)
        except _DAMAGE:
            self.damage = self.damage or "has a damaged chunk, whose messages are lost"
            return []

    def _add(self, channel: mcap.Channel, schema: mcap.Schema | None) -> None:
        name, language = (schema.name, schema.encoding) if schema else ("", "")
        text = schema.data.decode(errors="replace") if schema else ""
        found = Channel(channel.topic, name, channel.message_encoding, text, "idl" in language)
        self.channels.setdefault(channel.id, found)


class Ros1(Storage):
    """A ROS 1 bag, closed or left `.active` by a crash."""

    def _read_index(self) -> None:
        with ros1.Reader(self.path) as reader:
            for each in reader.connections:
                self.channels[each.id] = Channel(each.topic, each.msgtype, "ros1", each.msgdef.data)

    def records(self) -> Iterator[Record]:
        """Yield every message that is whole."""
        self.seek(0)
        self.readline()
        try:
            yield from self._walk(self, self.size)
        except _DAMAGE:
            self.damage = CUT

    def _walk(self, file: Any, end: int) -> Iterator[Record]:
        while file.tell() < end:
            header, size = ros1.Header.read(file), ros1.read_uint32(file)
            kind = ros1.RecordType(header.get_uint8("op")).name
            if kind == "CHUNK":  # its size is filled in when it is closed
                data = decompress(header.get_string("compression"), file.read(size or end))
                try:
                    yield from self._walk(io.BytesIO(data), header.get_uint32("size") or len(data))
                except _DAMAGE:
                    self.damage = CUT
                continue
            body = ros1.read_bytes(file, size)
            if kind == "MSGDATA" and (key := header.get_uint32("conn")) in self.channels:
                yield header.get_time("time"), key, body
            elif kind == "CONNECTION":
                details = ros1.Header.read(io.BytesIO(size.to_bytes(4, "little") + body))
                name, text = map(details.get_string, ("type", "message_definition"))
                channel = Channel(header.get_string("topic"), name, "ros1", text)
                self.channels.setdefault(header.get_uint32("conn"), channel)
            elif kind == "BAGHEADER" and not 0 < header.get_uint64("index_pos") <= end:
                self.damage = CUT


class Db3(Storage):
    """A rosbag2 SQLite file."""

    _ROWS = (
        "SELECT id, timestamp, topic_id, data FROM messages WHERE id > ? "
        "AND typeof(timestamp) = 'integer' AND typeof(data) = 'blob' ORDER BY id"
    )

    def __init__(self, path: Path) -> None:
        super().__init__(path, least_zeros=4096)
        self.seek(0)
        page, pages = struct.unpack(">16xH10xI", self.read(32).ljust(32, b"\0"))
        self._page = 65536 if page < 512 else page
        if self.size < self._page * pages:  # SQLite would read what is missing as zeros
            self.damage = CUT

    def _read_index(self) -> None:
        with self._connect(self.path, "immutable=1") as database:
            texts = {}
            with suppress(sqlite3.DatabaseError):  # bags from before Iron lack this table
                query = "SELECT topic_type, encoded_message_definition, encoding = 'ros2idl'"
                rows = database.execute(f"{query} FROM message_definitions")
                texts = {row[0]: row[1:] for row in rows}
            rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
            self.channels = {row[0]: Channel(*row[1:], *texts.get(row[2], ())) for row in rows}

    def records(self) -> Iterator[Record]:
        """Yield every message that is whole."""
        self._read_index()
        last = -1
        with suppress(sqlite3.DatabaseError), self._connect(self.path, "immutable=1") as database:
            for row in () if self.damage else database.execute(self._ROWS, [last]):
                last = row[0]
                yield row[1:]
            if not self.damage:
                return
        self.damage = CUT
        yield from self._salvage(last)

    def _salvage(self, last: int) -> Iterator[Record]:
        """Give SQLite each leaf as the whole table, since a cut file lacks the inner pages."""
        page = self._page
        with tempfile.TemporaryDirectory() as folder:
            with Path(shutil.copyfile(self.path, f"{folder}/copy")).open("r+b") as copy:
                copy.truncate(self.size // page * page)
                copy.seek(28)
                copy.write(bytes(4))  # the header's count of pages
            with self._connect(Path(copy.name), "mode=rw") as database:
                database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                for number in range(1, self.size // page):
                    self.seek(number * page)
                    if self.read(1) == b"\r":  # marks a leaf of a table
                        with suppress(sqlite3.DatabaseError):
                            database.executescript(
                                f"UPDATE sqlite_master SET rootpage = {number + 1} WHERE name = "
                                "'messages'; PRAGMA writable_schema = RESET; "
                                "PRAGMA writable_schema = ON"
                            )
                            yield from (row[1:] for row in database.execute(self._ROWS, [last]))

    @staticmethod
    def _connect(path: Path, option: str) -> closing[sqlite3.Connection]:
        database = sqlite3.connect(f"{path.resolve().as_uri()}?{option}", uri=True)
        database.execute("PRAGMA writable_schema = ON")  # or a short file is refused outright
        return closing(database)


@contextmanager
def open_storage(path: Path) -> Iterator[Storage]:
    """Open a file of a bag, whatever its name. Raises OSError or `sqlite3.Error`."""
    with ExitStack() as stack:
        log = path.with_name(f"{path.name}-wal")  # the last messages before a crash
        packed, logged = _magic(path).startswith(ZSTD_MAGIC), log.is_file() and log.stat().st_size
        if packed or logged:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy")
            source = zstandard.open(path) if packed else path.open("rb")
            with suppress(zstandard.ZstdError), source, copy.open("wb") as file:
                shutil.copyfileobj(source, file)
            if logged:
                shutil.copyfile(log, f"{copy}-wal")
                with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database:
                    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            path = copy
        kinds = {b"\x89MCAP0": Mcap, b"#ROSBAG V2.0": Ros1, b"SQLite format 3": Db3}
        magic = _magic(path)
        if not (kind := next((kinds[each] for each in kinds if magic.startswith(each)), None)):
            raise OSError(f"it is {'no MCAP, db3 or ROS 1 bag' if magic else 'empty'}")
        yield stack.enter_context(kind(path))


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def decompress(compression: str, data: bytes) -> bytes:
    """Return all that can be unpacked from `data`, which may be cut short."""
    if compression in ("", "none"):
        return data
    unpacker, parts = _UNPACKERS[compression](), bytearray()
    with suppress(*_DAMAGE, OSError):
        for start in range(0, len(data), _STEP):
            parts += unpacker.decompress(data[start : start + _STEP])
    return bytes(parts)
