"""Serialised messages to objects, one channel at a time. rosbags does the decoding."""

import math
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.bags.message_types import build_store, parse_definition, read_cdr
from ood_monitor.recordings.bags.storage import Channel, decompress

Decoder = Callable[[bytes], Any]
UNDECODABLE = (SerdeError, struct.error, ValueError, IndexError, AssertionError)
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_PLAIN_CDR = (b"\0\1", b"\0\0")  # a message's first bytes name its encoding
_XCDR2 = tuple(bytes([0, code]) for code in range(6, 12))
_BAD_DEFINITION = (TypesysError, KeyError, ValueError, SyntaxError, AssertionError, RecursionError)


class Xcdr2Error(ValueError):
    """A message in the second version of CDR, which ROS 2 itself does not use."""


def type_of(channel: Channel) -> str:
    """Return a channel's type as ROS 2 spells it: `package/msg/Name`."""
    name = channel.type_name
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def make_decoder(channel: Channel, msg_paths: Sequence[Path]) -> Decoder:
    """Return a function that decodes one message, or raises one of `UNDECODABLE`."""
    if channel.encoding not in ("cdr", "ros1"):
        raise MonitorError(f"its encoding is `{channel.encoding}`, and only ROS messages are read.")
    name, ros2 = type_of(channel), channel.encoding == "cdr"
    try:
        known = parse_definition(name, channel.definition, idl=channel.idl)
    except _BAD_DEFINITION:
        known = {}
    known = known if channel.definition.strip() else {}
    try:
        store = build_store(name, known, msg_paths, unsigned_bytes=ros2)
        store.get_msgdef(name)
    except _BAD_DEFINITION as error:
        raise MonitorError(f"the definition of its type {name} cannot be used.") from error
    if not ros2:
        return lambda data: store.deserialize_ros1(data, name)

    # Fast DDS may pad each sequence. More spare bytes than that mean the definition is wrong.
    fields = (field for _, fields in store.fielddefs.values() for _, field in fields)
    spare = math.inf if name in known else 7 + 8 * sum(f[0] == Nodetype.SEQUENCE for f in fields)

    def decode(data: bytes) -> Any:
        if data.startswith(ZSTD_MAGIC):  # rosbag2's compression of single messages
            data = decompress("zstd", data)
        if not data.startswith(_PLAIN_CDR):
            raise Xcdr2Error if data.startswith(_XCDR2) else ValueError("not CDR")
        message, size = read_cdr(store, name, data)
        if not size <= len(data) <= size + spare:
            raise ValueError("the message does not fit its definition")
        return message

    return decode
