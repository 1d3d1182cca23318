"""Serialised messages to objects, by rosbags. Definitions are the bag's, the user's or built in."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import Typesdict
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.recordings.bags.storage import ZSTD_MAGIC, Channel, decompress

_BAD_DEFINITION = (TypesysError, KeyError, ValueError, SyntaxError, AssertionError, RecursionError)
_MISFIT = "the type's definition does not fit. Give the robot's own .msg files with --msg-path."
_IDL_HEADING = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)  # rosbags cannot parse `#include` and the like


def type_of(channel: Channel) -> str:
    """Return a channel's type as ROS 2 spells it: `package/msg/Name`."""
    name = channel.type_name
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def make_decoder(channel: Channel, msg_paths: Sequence[Path]) -> Callable[[bytes], Any]:
    """Return a function that decodes one message, or raises ValueError with the reason."""
    if channel.encoding not in ("cdr", "ros1"):
        raise MonitorError(f"its encoding is `{channel.encoding}`, and only ROS messages are read.")
    name, ros2, known = type_of(channel), channel.encoding == "cdr", {}
    with suppress(*_BAD_DEFINITION):
        if channel.definition.strip():
            known = parse_definition(name, channel.definition, idl=channel.idl)
    try:
        store = build_store(name, known, msg_paths, unsigned_bytes=ros2)
        store.get_msgdef(name)
    except _BAD_DEFINITION as error:
        raise MonitorError(f"the definition of its type {name} cannot be used.") from error
    # Fast DDS may pad each sequence. More spare bytes than that mean the definition is wrong.
    fields = (field for _, fields in store.fielddefs.values() for _, field in fields)
    spare = math.inf if name in known else 7 + 8 * sum(f[0] == Nodetype.SEQUENCE for f in fields)

    def decode(data: bytes) -> Any:
        if ros2 and data.startswith(ZSTD_MAGIC):  # rosbag2's compression of single messages
            data = decompress("zstd", data)
        if ros2 and not data.startswith((b"\0\1", b"\0\0")):
            raise ValueError("they are in XCDR2, or damaged. Publish plain CDR (XCDR1).")
        try:
            if not ros2:
                return store.deserialize_ros1(data, name)
            message, size = read_cdr(store, name, data)
        except (SerdeError, struct.error, ValueError, IndexError, AssertionError) as error:
            raise ValueError(_MISFIT) from error
        if not size <= len(data) <= size + spare:
            raise ValueError(_MISFIT)
        return message

    return decode


def parse_definition(name: str, text: str, *, idl: bool) -> Typesdict:
    """Parse a type's definition and any that are appended to it, as bags store them."""
    if not idl:
        return get_types_from_msg(re.sub(r"\bwstring<=\d+", "wstring", text), name)
    text = re.sub(r"\boctet\b", "uint8", text)  # rosbags 0.11.0 has no `octet`
    parts = filter(str.strip, _IDL_HEADING.split(_DIRECTIVE.sub("", text)))
    return {key: value for part in parts for key, value in get_types_from_idl(part).items()}


@cache
def built_in_types() -> Typesdict:
    """Return ours and the standard ones: as in Humble, whose bags hold no definitions."""
    types: Typesdict = {}
    for store in (Stores.LATEST, Stores.ROS2_HUMBLE):
        types |= get_typestore(store).fielddefs
    for file in (share_dir() / "msg").glob("*.msg"):
        types |= _read_definition(file, f"ood_monitor/msg/{file.stem}")
    return types


def build_store(
    name: str, known: Typesdict, msg_paths: Sequence[Path] = (), *, unsigned_bytes: bool = False
) -> Typestore:
    """Make a store for `name` alone, so that no other type's faults can matter.

    Each type that it needs comes from `known`, or else `msg_paths`, or else the built-in ones.
    rosbags takes a `byte` as signed, which it is only in ROS 1.
    """
    types: Typesdict = {}
    needed = [name]
    while needed:
        part = needed.pop()
        if part not in types:
            constants, fields = known.get(part) or _look_up(part, tuple(msg_paths))[part]
            for label, field in fields:
                item = field if field[0] in (Nodetype.NAME, Nodetype.BASE) else field[1][0]
                if str(item[1] if item[0] == Nodetype.NAME else item[1][0]).endswith("wstring"):
                    raise MonitorError(
                        f"the field `{label}` of {part} is a `wstring`, which cannot be decoded. "
                        "Record the signals on a topic whose type has none."
                    )
                needed += [item[1]] if item[0] == Nodetype.NAME else []
            types[part] = constants, [(n, _unsigned(f) if unsigned_bytes else f) for n, f in fields]
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store


def read_cdr(store: Typestore, name: str, data: bytes) -> tuple[Any, int]:
    """Decode a ROS 2 message, and say how many bytes it took: Fast DDS may leave spare ones."""
    definition = store.get_msgdef(name)
    read = definition.deserialize_cdr_le if data[1] else definition.deserialize_cdr_be
    message, end = read(data[4:], 0, definition.cls, store)
    return message, end + 4


def check_msg_paths(msg_paths: Sequence[Path]) -> None:
    """Refuse a `--msg-path` that holds no definition."""
    for path in msg_paths:
        if not _definition_files(path):
            raise MonitorError(f"--msg-path {path}: no .msg or .idl file is there.")


def _unsigned(field: Any) -> Any:
    node, detail = field
    if node == Nodetype.BASE:
        return (node, ("uint8", 0)) if detail[0] == "byte" else field
    return field if node == Nodetype.NAME else (node, (_unsigned(detail[0]), detail[1]))


def _look_up(name: str, msg_paths: tuple[Path, ...]) -> Typesdict:
    package, stem = name.split("/")[0], name.split("/")[-1]
    files = [file for path in msg_paths for file in _definition_files(path) if file.stem == stem]
    # A package's folder may have been renamed, so the file's own name is enough for a custom type.
    in_package = [file for file in files if package in file.resolve().parts]
    if not in_package and name in built_in_types():
        return built_in_types()
    if not files:
        raise MonitorError(
            f"the bag does not define the type {name}. "
            f"Give the folder that holds {stem}.msg with --msg-path."
        )
    return _read_definition((in_package or files)[0], name)


@cache
def _definition_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path] if path.suffix in (".msg", ".idl") else []
    return [*sorted(path.rglob("*.msg")), *sorted(path.rglob("*.idl"))]


def _read_definition(file: Path, name: str) -> Typesdict:
    try:
        text = file.read_text(encoding="utf-8-sig")
        types = parse_definition(name, text, idl=file.suffix == ".idl")
        return {name: types[name]}
    except (OSError, ValueError, KeyError, TypesysError) as error:
        raise MonitorError(f"{file} is not a readable definition of {name}.") from error
