"""Message definitions: from a bag, from the user's `.msg` and `.idl` files, or built in."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import Typesdict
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

_IDL_HEADING = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)  # rosbags cannot parse `#include` and the like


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
