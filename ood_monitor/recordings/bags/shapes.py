"""Decode in one `struct.unpack` the messages that are shaped like an earlier one.

A robot's messages seldom change the lengths of their strings and sequences, and those lengths fix
every offset. This gives the same objects as rosbags, several times faster.
"""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import FieldDesc
from rosbags.typesys.store import Typestore

ShapeReader = Callable[[bytes], Any]  # gives None for a message of another shape

_MOST_ITEMS = 4096
_CODES = {
    "bool": "?",
    "byte": "b",
    "char": "B",
    "float32": "f",
    "float64": "d",
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint8": "B",
    "uint16": "H",
    "uint32": "I",
    "uint64": "Q",
}


def compile_shape(store: Typestore, name: str, data: bytes, *, cdr: bool) -> ShapeReader | None:
    """Return a reader for messages shaped like `data`: valid, little-endian, no spare bytes."""
    shape = _Shape(store, data, cdr)
    try:
        message = shape.expression((Nodetype.NAME, name))
    except (OverflowError, KeyError, struct.error):
        return None
    if shape.position != len(data):
        return None
    # The source holds only numbers and names of our own: no text from the bag.
    same = " and ".join(["(v := unpack(data)) is not None", *shape.checks])
    source = f"lambda data: {message} if {same} else None"
    unpack = struct.Struct("".join(shape.codes)).unpack_from
    reader: ShapeReader = eval(source, {"unpack": unpack, "array": np.frombuffer, **shape.names})
    return reader


class _Shape:
    """Walks one message, and writes the expression that rebuilds it from unpacked values `v`."""

    def __init__(self, store: Typestore, data: bytes, cdr: bool) -> None:
        self._store, self._data, self._cdr = store, data, cdr
        self._start = self.position = 4 * cdr  # CDR aligns from the end of its own header
        self._items = 0
        self.codes = [f"<{self._start}x"]
        self.checks: list[str] = []
        self.names: dict[str, Any] = {}

    def expression(self, field: FieldDesc) -> str:
        if len(self.codes) + len(self.names) > _MOST_ITEMS:
            raise OverflowError
        if field[0] == Nodetype.NAME:
            definition = self._store.get_msgdef(field[1])
            parts = [self.expression(part) for _, part in definition.fields]
            return f"{self._name(definition.cls)}({', '.join(parts)})"
        if field[0] == Nodetype.BASE:
            return self._string() if field[1][0] == "string" else self._item(_CODES[field[1][0]])
        item, count = field[1]
        count = count if field[0] == Nodetype.ARRAY else self._length()
        if item[0] == Nodetype.NAME or item[1][0] == "string":
            return f"[{', '.join(self.expression(item) for _ in range(count))}]"
        dtype = np.dtype(f"<{_CODES[item[1][0]]}")
        self._align(dtype.itemsize if count else 1)
        start = self.position
        self._skip(count * dtype.itemsize)
        return f"array(data, {self._name(dtype)}, {count}, {start})"

    def _name(self, value: Any) -> str:
        self.names[name := f"n{len(self.names)}"] = value
        return name

    def _skip(self, size: int) -> None:
        self.codes.append(f"{size}x")
        self.position += size

    def _align(self, size: int) -> None:
        if self._cdr and (padding := (self._start - self.position) % size):
            self._skip(padding)

    def _item(self, code: str) -> str:
        size = struct.calcsize(f"<{code}")
        self._align(1 if code.endswith("s") else size)
        self.codes.append(code)
        self.position += size
        self._items += 1
        return f"v[{self._items - 1}]"

    def _length(self) -> int:
        item = self._item("I")
        (length,) = struct.unpack_from("<I", self._data, self.position - 4)
        self.checks.append(f"{item} == {length}")
        return int(length)

    def _string(self) -> str:
        text = self._item(f"{max(0, self._length() - self._cdr)}s")
        self._skip(int(self._cdr))  # the closing zero
        return f"{text}.decode()"
