"""Values from the reactions file, checked against a ROS type and put in a message of it.

rclpy checks fields only on some distributions, and elsewhere aborts on a wrong one when it is sent.
"""

import math
import zlib
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rosidl_parser import definition as idl

from ood_monitor.ros.reactions.file import Value

_INTEGERS = {"octet": "uint8", "char": "uint8", "wchar": "uint16"}


class Draft:
    """A `message` of type `kind`. As for `ros2 topic pub`, a header can be `auto`, a time `now`.

    `crc: unitree` is the checksum without which Unitree's robots ignore a `LowCmd`.
    """

    def __init__(self, kind: Any, fields: Value) -> None:
        self._stamps: list[Time] = []
        self._signed = False
        self.message = self._message(kind, fields)
        self.amend()

    def amend(self, **fields: Any) -> None:
        """Set some fields."""
        for name, value in fields.items():
            setattr(self.message, name, value)
        if self._signed:
            self.message.crc = _unitree_crc(_packed(self.message)[:-4])

    def stamped(self, clock: Callable[[], Time]) -> Any:
        """Return the message, with the present time wherever it asks for it."""
        for stamp in self._stamps:
            now = clock()
            stamp.sec, stamp.nanosec = now.sec, now.nanosec
        return self.message

    def _message(self, kind: Any, value: Value) -> Any:
        message = kind()
        if (kind.__name__, value.data) in (("Header", "auto"), ("Time", "now")):
            self._stamps.append(getattr(message, "stamp", message))
            return message
        types = dict(zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True))
        for name, field in value.entries(types, kind.__name__).items():
            if name == "crc" and str(field.data).lower() == "unitree":
                self._signed = True
            else:
                setattr(message, name, self._field(types[name], field))
        return message

    def _field(self, kind: Any, value: Value) -> Any:
        if isinstance(kind, idl.NamespacedType):
            module = import_module(".".join(kind.namespaces))
            return self._message(getattr(module, kind.name), value)
        if isinstance(kind, idl.AbstractNestedType):
            return _sized(kind, value, [self._field(kind.value_type, v) for v in value.items()])
        if isinstance(kind, idl.AbstractGenericString):
            return _sized(kind, value, value.text())
        return _number(kind.typename, value)


def differences(reply: Any, wanted: Any, fields: Value) -> list[str]:
    """Say how `reply` differs from `wanted`, which was made from `fields`, in those fields only."""
    if isinstance(fields.data, dict) and hasattr(wanted, "SLOT_TYPES"):
        parts = [(getattr(reply, n), getattr(wanted, n), v) for n, v in fields.data.items()]
    elif isinstance(wanted, list) and len(reply) == len(wanted):
        parts = list(zip(reply, wanted, fields.items(), strict=True))
    else:
        return [] if np.array_equal(reply, wanted) else [f"`{fields.name}` is {reply!r}"]
    return [each for part in parts for each in differences(*part)]


def _packed(message: Any) -> bytes:
    """Lay a message out as a C struct whose fields are at most four bytes wide."""
    data = b""
    for name, kind in zip(message.get_fields_and_field_types(), message.SLOT_TYPES, strict=True):
        values, item = np.atleast_1d(getattr(message, name)), getattr(kind, "value_type", kind)
        if isinstance(item, idl.NamespacedType):
            parts = list(map(_packed, values))
            width = 4 if len(parts[0]) % 4 == 0 else 1
        else:
            array = values.astype("<f4" if item.typename == "float" else item.typename)
            parts, width = [array.tobytes()], array.itemsize
        data += bytes(-len(data) % width) + b"".join(parts)
    return data


def _unitree_crc(data: bytes) -> int:
    """Return the CRC-32/MPEG-2 of 32-bit words. zlib's is that, mirrored and inverted."""
    bits = np.unpackbits(np.frombuffer(data, "<u4").byteswap().view(np.uint8))
    mirrored = zlib.crc32(np.packbits(bits, bitorder="little").tobytes()) ^ 0xFFFFFFFF
    return int(f"{mirrored:032b}"[::-1], 2)


def _sized(kind: Any, value: Value, content: Any) -> Any:
    if isinstance(kind, idl.Array) and len(content) != kind.size:
        raise value.error(f"`{value.name}` takes {kind.size} values, not {len(content)}.")
    if len(content) > getattr(kind, "maximum_size", math.inf):
        raise value.error(f"`{value.name}` has a length of {kind.maximum_size} at most.")
    return content


def _number(type_name: str, value: Value) -> Any:
    if type_name == "boolean":
        return value.scalar(bool)
    if type_name in idl.FLOATING_POINT_TYPES:
        real = value.scalar(float)
        if type_name == "float" and float(np.finfo(np.float32).max) < abs(real) < math.inf:
            raise value.error(f"`{value.name}` is too large for a float32.")
        return real
    whole, bounds = value.scalar(int), np.iinfo(_INTEGERS.get(type_name, type_name))
    if not bounds.min <= whole <= bounds.max:
        raise value.error(f"`{value.name}` is from {bounds.min} to {bounds.max}, not {whole}.")
    if type_name in ("char", "wchar"):
        return chr(whole)
    return bytes([whole]) if type_name == "octet" else whole
