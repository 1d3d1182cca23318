"""Serialised messages to objects, one channel at a time."""

import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.message_types import build_store, parse_definition, read_cdr
from ood_monitor.recordings.storage import Channel, decompress

Decoder = Callable[[bytes], Any]
UNDECODABLE = (SerdeError, struct.error, ValueError, IndexError, AssertionError)
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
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
    if channel.encoding == "ros1":
        return lambda data: store.deserialize_ros1(data, name)

    # Fast DDS may pad once for each sequence. More than that means a definition of another version.
    fields = (field for _, fields in store.fielddefs.values() for _, field in fields)
    spare = 7 + 8 * sum(field[0] == Nodetype.SEQUENCE for field in fields)
    trusted = name in known

    def decode(data: bytes) -> Any:
        if data[0]:
            if not data.startswith(ZSTD_MAGIC):
                raise ValueError("not CDR")
            data = decompress("zstd", data)  # rosbag2's compression of single messages
        message, size = read_cdr(store, name, data)
        if size > len(data) or (size + spare < len(data) and not trusted):
            raise ValueError("the message does not fit its definition")
        return message

    return decode
