"""Serialised messages to objects, one channel at a time."""

import math
import struct
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError
from rosbags.typesys.store import Typestore

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.bags.message_types import build_store, parse_definition, read_cdr
from ood_monitor.recordings.bags.shapes import ShapeReader, compile_shape
from ood_monitor.recordings.bags.storage import Channel, decompress

Decoder = Callable[[bytes], Any]
UNDECODABLE = (SerdeError, struct.error, ValueError, IndexError, AssertionError)
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_LITTLE_ENDIAN, _BIG_ENDIAN = b"\0\1", b"\0\0"
_WORTH_COMPILING, _MOST_SHAPES = 10, 32
_BAD_DEFINITION = (TypesysError, KeyError, ValueError, SyntaxError, AssertionError, RecursionError)


def type_of(channel: Channel) -> str:
    """Return a channel's type as ROS 2 spells it: `package/msg/Name`."""
    name = channel.type_name
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def make_decoder(channel: Channel, msg_paths: Sequence[Path]) -> Decoder:
    """Return a function that decodes one message, or raises one of `UNDECODABLE`."""
    if channel.encoding not in ("cdr", "ros1"):
        raise MonitorError(f"its encoding is `{channel.encoding}`, and only ROS messages are read.")
    name = type_of(channel)
    try:
        known = parse_definition(name, channel.definition, idl=channel.idl)
    except _BAD_DEFINITION:
        known = {}
    known = known if channel.definition.strip() else {}
    try:
        store = build_store(name, known, msg_paths)
        store.get_msgdef(name)
    except _BAD_DEFINITION as error:
        raise MonitorError(f"the definition of its type {name} cannot be used.") from error
    return _Decoder(store, name, cdr=channel.encoding == "cdr", trusted=name in known).decode


class _Decoder:
    """Decodes with rosbags, and with a compiled shape once a length of message keeps coming."""

    def __init__(self, store: Typestore, name: str, *, cdr: bool, trusted: bool) -> None:
        self._store, self._name, self._cdr = store, name, cdr
        # Fast DDS may pad once for each sequence. More means a definition of another version.
        fields = (field for _, fields in store.fielddefs.values() for _, field in fields)
        sequences = sum(field[0] == Nodetype.SEQUENCE for field in fields)
        self._spare = math.inf if trusted else 7 + 8 * sequences
        self._lengths: Counter[int] = Counter()
        self._shapes: dict[int, ShapeReader | None] = {}

    def decode(self, data: bytes) -> Any:
        if self._cdr and data[:2] != _LITTLE_ENDIAN:
            if data.startswith(ZSTD_MAGIC):  # rosbag2's compression of single messages
                data = decompress("zstd", data)
            if data[:2] == _BIG_ENDIAN:
                return self._decode_plainly(data)[0]
            if data[:2] != _LITTLE_ENDIAN:
                raise ValueError("not CDR")
        shape = self._shapes.get(len(data))
        if shape and (message := shape(data)) is not None:
            return message
        message, size = self._decode_plainly(data)
        if len(self._shapes) < _MOST_SHAPES:
            self._lengths[len(data)] += 1
            if self._lengths[len(data)] == _WORTH_COMPILING:
                shape = compile_shape(self._store, self._name, data[:size], cdr=self._cdr)
                self._shapes[len(data)] = shape
        return message

    def _decode_plainly(self, data: bytes) -> tuple[Any, int]:
        if not self._cdr:
            return self._store.deserialize_ros1(data, self._name), len(data)
        message, size = read_cdr(self._store, self._name, data)
        if not size <= len(data) <= size + self._spare:
            raise ValueError("the message does not fit its definition")
        return message, size
