"""A bag as one stream of messages, whatever its format and however many files it has."""

import shutil
import sqlite3
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import zstandard

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.bags import db3, mcap, ros1
from ood_monitor.recordings.bags.decoder import (
    UNDECODABLE,
    ZSTD_MAGIC,
    Decoder,
    Xcdr2Error,
    make_decoder,
    type_of,
)
from ood_monitor.recordings.bags.gym import gym_signals
from ood_monitor.recordings.bags.message_types import check_msg_paths
from ood_monitor.recordings.bags.storage import Channel, Storage
from ood_monitor.recordings.reader import BAG, READABLE, Signals, format_of
from ood_monitor.recordings.topics import TopicReader

_REPORT_EVERY = 4096  # messages
_SHEETS = (".xlsx", ".xls", ".ods", ".numbers")


class Bag(TopicReader):
    """Reads files in turn, one open at a time. Only the topics asked for are ever decoded."""

    def __init__(self, path: Path, files: Sequence[Path], msg_paths: Sequence[Path] = ()) -> None:
        check_msg_paths(msg_paths)
        super().__init__(path, files, msg_paths)
        self._decoders: dict[Channel, Decoder] = {}
        self._unreadable: dict[Path, str] = {}

    def topics(self, enough: Collection[str] | None = None) -> dict[str, str]:
        """Return each topic's type. Later files stay closed once all of `enough` are found."""
        types: dict[str, str] = {}
        for _, storage in self._storages():
            types |= {self.own_name(c.topic): type_of(c) for c in storage.channels.values()}
            if enough is not None and all(self.own_name(topic) in types for topic in enough):
                break
        return types

    def signals(self, rate: float | None = None) -> Signals | None:
        """Return the states and actions of a bag of the Gymnasium bridge's topics."""
        return gym_signals(self, rate)

    def contents(self) -> str:
        """List the topics for a person, with any damage that may have hidden some."""
        cut = [file.name for file, storage in self._storages() if storage.truncated]
        return super().contents() + (f" {cut[0]} is truncated or damaged." if cut else "")

    def messages(
        self,
        topics: Collection[str],
        report: Report = silent,
        optional: Collection[str] = (),
        largest: int = sys.maxsize,
    ) -> Iterator[Message]:
        """Yield messages by log time, skipping and noting what is damaged."""
        names = {self.own_name(topic): topic for topic in (*topics, *optional)}
        decoded: set[str] = set()
        failed: Counter[str] = Counter()
        xcdr2: set[str] = set()
        stage, total = f"Reading {self.path}", len(self.files)
        report(stage, 0, total)
        for index, (file, storage) in enumerate(self._storages()):
            wanted = self._select(storage, names, optional)
            span = storage.span()
            first, last = span or (0, 0)
            if self.start is None and span:
                self.start = first / 1e9
            for count, (time, key, data) in enumerate(storage.records(wanted), 1):
                if len(data) > largest:
                    continue
                topic, decode = wanted[key]
                try:
                    body = decode(data)
                except UNDECODABLE as error:
                    failed[topic] += 1
                    xcdr2.update([topic] * isinstance(error, Xcdr2Error))
                    continue
                if not decoded and storage.stepped:  # the clock stepped, so start at the first
                    self.start = time / 1e9
                decoded.add(topic)
                yield Message(topic, time / 1e9, body)
                if not count % _REPORT_EVERY:
                    report(stage, index + min(1, (time - first) / (last - first + 1)), total)
            self._note_damage(file, storage)
        report(stage, total, total)
        self.notes.extend(
            f"{file.name} was skipped: {why}" for file, why in self._unreadable.items()
        )
        for topic, count in failed.items():
            self._explain(topic, count, topic in xcdr2, topic in decoded or topic in optional)

    def _explain(self, topic: str, count: int, xcdr2: bool, bearable: bool) -> None:
        cause = f"the messages on {topic} are in XCDR2. Set their publisher to plain CDR (XCDR1)."
        if bearable:
            skipped = f"Skipped {counted(count, 'message')} on {topic} that could not be decoded"
            self.notes.append(f"{skipped}: {cause}" if xcdr2 else f"{skipped}.")
        elif xcdr2:
            raise MonitorError(f"{self.path}: {cause}")
        else:
            raise MonitorError(
                f"{self.path}: none of the {count} messages on {topic} fits the definition of "
                "its type. Give the .msg files that the robot was built with, with --msg-path."
            )

    def _select(
        self, storage: Storage, names: dict[str, str], optional: Collection[str]
    ) -> dict[int, tuple[str, Decoder]]:
        wanted = {}
        for key, channel in storage.channels.items():
            if (topic := names.get(self.own_name(channel.topic))) is None:
                continue
            try:
                if channel not in self._decoders:
                    self._decoders[channel] = make_decoder(channel, self.msg_paths)
                wanted[key] = topic, self._decoders[channel]
            except MonitorError as error:
                note = f"{topic} cannot be decoded: {error}"
                if topic not in optional:
                    raise MonitorError(f"{self.path}: {note}") from error
                if note not in self.notes:
                    self.notes.append(note)
        return wanted

    def _note_damage(self, file: Path, storage: Storage) -> None:
        if storage.truncated:
            self.notes.append(
                f"Warning: {file.name} is truncated or damaged, as by a power loss. "
                "All that is readable was read."
            )
        elif storage.damaged:
            self.notes.append(
                f"Warning: {file.name} has {counted(len(storage.damaged), 'damaged chunk')}, "
                "whose messages are lost."
            )

    def _storages(self) -> Iterator[tuple[Path, Storage]]:
        for file in self.files:
            try:
                with _open(file) as storage:
                    yield file, storage
            except OSError as error:  # noqa: PERF203
                self._unreadable[file] = f"it cannot be read ({error.strerror or error})."
            except (sqlite3.Error, _NotABagError) as error:
                self._unreadable[file] = f"it is not a readable MCAP, db3 or ROS 1 bag ({error})."
        if len(self._unreadable) == len(self.files):
            file, why = next(iter(self._unreadable.items()))
            if format_of(file) != BAG and "not a readable" in why:
                why = f"its kind of file is unknown. {READABLE}"
            remedy = " Save a table as `CSV UTF-8`." if file.suffix.lower() in _SHEETS else ""
            raise MonitorError(f"{file}: {why}{remedy}")


class _NotABagError(Exception):
    pass


@contextmanager
def _open(path: Path) -> Iterator[Storage]:
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy")

        source, log = path, path.with_name(f"{path.name}-wal")
        if _magic(path).startswith(ZSTD_MAGIC):
            _unpack(path, source := scratch())
        elif log.is_file() and log.stat().st_size:
            _replay_log(path, log, source := scratch())
        magic, file = _magic(source), stack.enter_context(source.open("rb"))
        if magic.startswith(mcap.MAGIC):
            yield mcap.McapFile(file)
        elif magic.startswith(ros1.MAGIC):
            yield ros1.Ros1File(file)
        elif magic == db3.MAGIC:
            database = sqlite3.connect(f"{source.resolve().as_uri()}?immutable=1", uri=True)
            yield db3.Db3File(file, stack.enter_context(closing(database)))
        else:
            raise _NotABagError("its first bytes are wrong" if magic else "it is empty")


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _unpack(path: Path, copy: Path) -> None:
    # If the file is cut short, so is the copy, and its own reader says so.
    with suppress(zstandard.ZstdError), zstandard.open(path) as packed, copy.open("wb") as file:
        shutil.copyfileobj(packed, file)


def _replay_log(path: Path, log: Path, copy: Path) -> None:
    """Fold SQLite's write-ahead log, which holds the last messages before a crash, into a copy."""
    shutil.copyfile(path, copy)
    shutil.copyfile(log, copy.with_name(f"{copy.name}-wal"))
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
