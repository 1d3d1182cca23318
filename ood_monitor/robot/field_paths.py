"""Field paths such as `motor_state[0:12].q`, compiled once into plain attribute access."""

import re
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from numbers import Real
from operator import attrgetter, itemgetter
from typing import Any

from ood_monitor.robot.sizes import MAX_NESTING

Getter = Callable[[Any], Any]
Part = str | int | slice

_PART = re.compile(
    r"(?P<name>[A-Za-z]\w*)(?:\[\s*(?:(?P<index>-?\d{1,9})"
    r"|(?P<start>-?\d{1,9})?\s*(?P<colon>:)\s*(?P<stop>-?\d{1,9})?)\s*\])?",
    re.ASCII,
)


def parse_path(path: str) -> list[Part]:
    """Split a path into names, indices and slices. Raises ValueError."""
    parts: list[Part] = []
    pieces = path.split(".")
    if len(pieces) > 2 * MAX_NESTING:
        raise ValueError(f"a field path has at most {2 * MAX_NESTING} parts")
    for piece in pieces:
        match = _PART.fullmatch(piece)
        if not match:
            raise ValueError(
                f"`{path}` is not a field path. Write it like `twist.linear.x`, `data[2]` or "
                "`motor_state[0:12].q`"
            )
        parts.append(match["name"])
        if match["index"]:
            parts.append(int(match["index"]))
        elif match["colon"]:
            parts.append(
                slice(*(int(end) if end else None for end in match.group("start", "stop")))
            )
    return parts


def compile_path(path: str) -> Getter:
    """Return a function from a message to the path's value, or to a list if it has a slice."""
    return _compile(parse_path(path))


def _compile(parts: list[Part]) -> Getter:
    names = next((i for i, part in enumerate(parts) if not isinstance(part, str)), len(parts))
    head = attrgetter(".".join(map(str, parts[:names])))
    if names == len(parts):
        return head
    pick, rest = itemgetter(parts[names]), parts[names + 1 :]
    if not rest:
        return lambda body: pick(head(body))
    tail = _compile(rest)
    if isinstance(parts[names], slice):
        return lambda body: list(map(tail, pick(head(body))))
    return lambda body: tail(pick(head(body)))


def field_names(body: Any) -> list[str]:
    """List the fields of an rclpy or rosbags message; none for anything else."""
    if hasattr(body, "get_fields_and_field_types"):
        return list(body.get_fields_and_field_types())
    if is_dataclass(body):
        # rosbags keeps a message's constants and its type among the fields.
        return [f.name for f in fields(body) if not (f.name.isupper() or f.name.startswith("_"))]
    return []


def type_name(body: Any) -> str:
    """Name a message's type, such as `sensor_msgs/msg/Imu`."""
    package = type(body).__module__.partition(".")[0]
    return str(getattr(body, "__msgtype__", f"{package}/msg/{type(body).__name__}"))


def is_number(value: Any) -> bool:
    """Whether `value` is a Python or numpy number or truth value."""
    return isinstance(value, Real) or getattr(value, "shape", None) == ()


def is_array(value: Any) -> bool:
    """Whether `value` is a message's array, in any of the forms that ROS libraries use."""
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def numeric_paths(value: Any, path: str = "") -> Iterator[str]:
    """Yield the paths under `value` that hold a number or an array of numbers, stamps aside."""
    if is_number(value) or (is_array(value) and (not len(value) or is_number(value[0]))):
        yield path
    elif is_array(value):
        yield from numeric_paths(value[0], path if ":" in path else f"{path}[:]")
    for name in field_names(value):
        if name != "header":
            yield from numeric_paths(getattr(value, name), f"{path}.{name}".lstrip("."))
