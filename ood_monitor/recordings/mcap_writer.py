"""Write MCAP bags that ROS 2, Foxglove and PlotJuggler open, with no ROS installed."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection, Nodetype
from rosbags.interfaces.typing import FieldDesc, Typesdict
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys.store import Typestore

from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output
from ood_monitor.recordings.bags.decoder import build_store, parse_definition, read_cdr
from ood_monitor.recordings.reader import GYM_NAMES
from ood_monitor.robot.description import GYM_ACTION, GYM_STATE
from ood_monitor.robot.transitions import Transitions

_GYM_START = 1.0  # a stamp of zero would mean "no stamp"
_MSG_NAMES = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}
_DTYPES = {"byte": "uint8", "char": "uint8"}


def stamp(seconds: float) -> dict[str, int]:
    """Return the fields of a `builtin_interfaces/Time`."""
    sec, nanosec = divmod(_nanoseconds(seconds), 10**9)
    return {"sec": sec, "nanosec": nanosec}


def _nanoseconds(seconds: float) -> int:
    # Scaling only the fraction keeps the precision of a time since the epoch.
    whole, fraction = divmod(seconds, 1.0)
    return int(whole) * 10**9 + round(fraction * 1e9)


class BagWriter:
    """An open bag. It knows the standard types and ours; `define` and `declare` add more."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._types: Typesdict = {}
        self._stores: dict[str, Typestore] = {}
        self._connections: dict[tuple[str, str], Connection] = {}

    def define(self, type_name: str, text: str) -> None:
        """Add a type from the text of its `.msg` file."""
        self._types |= parse_definition(type_name, text, idl=False)

    def declare(self, message_class: Any) -> str:
        """Add the type of an rclpy message class, and return its name."""
        type_name = f"{message_class.__module__.split('.')[0]}/msg/{message_class.__name__}"
        if type_name not in self._types:
            fields = message_class.get_fields_and_field_types()
            lines = (f"{_msg_syntax(kind)} {name}" for name, kind in fields.items())
            self.define(type_name, "\n".join(lines))
            for package, name in re.findall(r"(\w+)/(\w+)", " ".join(fields.values())):
                self.declare(getattr(import_module(f"{package}.msg"), name))
        return type_name

    def write(self, topic: str, type_name: str, seconds: float, fields: Mapping[str, Any]) -> None:
        """Write a message given as nested mappings. A field left out is zero or empty."""
        store = self._store(type_name)
        message = _build(store, (Nodetype.NAME, type_name), fields)
        self._append(topic, type_name, seconds, store.serialize_cdr(message, type_name))

    def write_serialized(self, topic: str, type_name: str, seconds: float, data: bytes) -> None:
        """Write a message that is already CDR, with `seconds` as its log time."""
        # rclpy leaves spare bytes after empty arrays, which strict readers refuse.
        _, size = read_cdr(self._store(type_name), type_name, data)
        self._append(topic, type_name, seconds, data[:size])

    def _append(self, topic: str, type_name: str, seconds: float, data: bytes | memoryview) -> None:
        key = (topic, type_name)
        if key not in self._connections:
            store = self._store(type_name)
            self._connections[key] = self._writer.add_connection(*key, typestore=store)
        self._writer.write(self._connections[key], _nanoseconds(seconds), data)

    def _store(self, type_name: str) -> Typestore:
        if type_name not in self._stores:
            self._stores[type_name] = build_store(type_name, self._types)
        return self._stores[type_name]


@contextmanager
def write_bag(path: Path) -> Iterator[BagWriter]:
    """Write atomically: one bare file if `path` ends in `.mcap`, or else a bag folder."""
    bare = path.suffix.lower() == ".mcap"
    ours = set() if bare else {"metadata.yaml", f"{path.name}.mcap"}
    if path.is_dir() and (bare or {entry.name for entry in path.iterdir()} - ours):
        raise MonitorError(f"{path}: that folder holds other files. Choose a new path for the bag.")
    with atomic_output(path) as draft:
        folder = draft.with_name(f"{draft.name}.parts") if bare else draft
        with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            yield BagWriter(writer)
        if bare:
            next(folder.glob("*.mcap")).rename(draft)


def write_gym_bag(
    path: Path,
    transitions: Transitions,
    state_names: Sequence[str],
    action_names: Sequence[str],
    discrete: bool,
    rate: float,
) -> None:
    """Write what the bridge would have published, after one message that names the signals."""
    names = {"state_names": list(state_names), "action_names": list(action_names)}
    tick, episode = -1, -1
    with write_bag(path) as bag:

        def publish(topic: str, values: Any) -> None:
            now = _GYM_START + tick / rate
            fields = {"header": {"stamp": stamp(now)}, "episode": episode, "data": values}
            bag.write(topic, "ood_monitor/msg/GymVector", now, fields)

        text = json.dumps(names | {"discrete": discrete, "rate": rate})
        bag.write(GYM_NAMES, "std_msgs/msg/String", _GYM_START, {"data": text})
        for row in range(len(transitions)):
            if row == 0 or transitions.starts[row]:
                tick, episode = tick + 1, episode + 1
                publish(GYM_STATE, transitions.states[row])
            publish(GYM_ACTION, transitions.actions[row])
            tick += 1
            publish(GYM_STATE, transitions.next_states[row])


def _msg_syntax(kind: str) -> str:
    """Turn rclpy's `sequence<double, 3>` into a `.msg` file's `float64[<=3]`."""
    kind = re.sub(r"^sequence<(.*), (\d+)>$", r"\1[<=\2]", kind)
    kind = re.sub(r"^sequence<(.*)>$", r"\1[]", kind)
    kind = re.sub(r"string<(\d+)>", r"string<=\1", kind)
    return re.sub(r"^\w+(?=$|\[)", lambda word: _MSG_NAMES.get(word[0], word[0]), kind)


def _build(store: Typestore, field: FieldDesc, value: Any) -> Any:
    if field[0] == Nodetype.BASE:
        return ("" if field[1][0] == "string" else 0) if value is None else value
    if field[0] == Nodetype.NAME:
        definition, given = store.get_msgdef(field[1]), dict(value or {})
        parts = {name: _build(store, of, given.pop(name, None)) for name, of in definition.fields}
        return definition.cls(**parts, **given)  # a misspelt field raises here
    item, length = field[1]
    if value is None:
        value = [_build(store, item, None)] * length if field[0] == Nodetype.ARRAY else []
        if item[0] == Nodetype.NAME:
            return value
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        return np.ascontiguousarray(value, dtype=_DTYPES.get(item[1][0], item[1][0]))
    return [_build(store, item, each) for each in value]
