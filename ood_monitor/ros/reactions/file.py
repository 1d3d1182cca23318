"""The reactions file. Each value keeps its line, for checks that must wait for the ROS graph."""

import math
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from ood_monitor.errors import MonitorError
from ood_monitor.robot.plain_yaml import compose
from ood_monitor.robot.sizes import MAX_DESCRIPTION_BYTES
from ood_monitor.safety.gate import ON_DEGRADED, ON_RESUME, ON_STOP

MAX_REACTIONS = 32  # in one list
MAX_RATE = 1000  # messages a second

_KEYS = {
    "service": ("service", "type", "request", "expect", "optional"),
    "topic": ("topic", "type", "message", "rate", "times", "copy", "optional"),
}
_MODE_KEYS = ("topic", "field", "policy", "held")
_TYPE = re.compile(r"[a-z]\w*/((msg|srv)/)?[A-Z]\w*", re.ASCII)
_NOUNS = {bool: "true or false", int: "a whole number", float: "a number"}
_Scalar = TypeVar("_Scalar", bool, int, float)


@dataclass(frozen=True)
class Value:
    """A piece of the file. Scalars stay text until the type of their field is known."""

    place: str  # the file and the line
    name: str  # the key that it stands under
    data: "str | list[Value] | dict[str, Value] | None"

    def error(self, problem: str) -> MonitorError:
        """Return an error that names the line."""
        return MonitorError(f"{self.place}: {problem}")

    def text(self) -> str:
        """Read it as text."""
        if not isinstance(self.data, str | None):
            raise self.error(f"`{self.name}` takes one value, not a list or fields.")
        return self.data or ""

    def scalar(self, kind: type[_Scalar]) -> _Scalar:
        """Read it as a truth value or a number."""
        text = re.sub(r"\.(?=nan|inf)", "", self.text().lower())  # YAML's .nan and .inf
        if re.fullmatch(r"0x[0-9a-f]{1,16}", text):
            text = str(int(text, 16))
        try:
            return TypeAdapter(kind).validate_python(text)
        except ValidationError as error:
            raise self.error(f"`{self.name}` takes {_NOUNS[kind]}, not {self.text()!r}.") from error

    def items(self) -> "list[Value]":
        """Read it as a list. A list of one item needs no brackets."""
        if self.data is None:
            return []
        return self.data if isinstance(self.data, list) else [self]

    def entries(self, allowed: Collection[str], owner: str) -> "dict[str, Value]":
        """Read it as a mapping whose keys are among the `allowed` ones of `owner`."""
        known = ", ".join(allowed) or "none"
        if not isinstance(self.data, dict | None):
            raise self.error(f"write {owner} as {{key: value}}. Its keys are: {known}.")
        for key, value in (self.data or {}).items():
            if key not in allowed:
                hints = [f" Did you mean `{near}`?" for near in get_close_matches(key, allowed, 1)]
                raise value.error(f"{owner} has no {key!r}.{''.join(hints)} It has: {known}.")
        return self.data or {}


@dataclass(frozen=True)
class Reaction:
    """One call, or one message."""

    kind: str  # "service" or "topic"
    target: Value  # its name
    type_name: Value | None  # None: read it from the graph
    fields: Value  # the request, or the message
    expect: Value | None = None  # the fields of a reply that mean success
    rate: float = 0.0  # messages a second; 0 sends one
    times: float = 1  # messages in all
    copy: Value | None = None  # for fields of the message, the topics to take them from
    optional: bool = False  # its receiver need not exist


@dataclass(frozen=True)
class Reactions:
    """A whole file."""

    lists: dict[str, list[Reaction]]  # a key with no value is left out, unlike `[]`
    escalate_after: float = math.inf  # seconds
    mode: dict[str, Value] | None = None  # how the robot tells who is in control


def read_reactions(file: str) -> Reactions:
    """Read a file. Raises MonitorError."""
    try:
        # Path.expanduser raises for an unknown user, as in `~reactions.yaml`.
        with Path(os.path.expanduser(file)).open("rb") as stream:  # noqa: PTH111
            root = _parse(stream.read(MAX_DESCRIPTION_BYTES + 1), file)
    except OSError as error:
        raise MonitorError(f"{file}: the reactions cannot be read: {error.strerror}.") from error
    keys = (ON_STOP, ON_DEGRADED, ON_RESUME, "escalate_after", "mode")
    given = {k: v for k, v in root.entries(keys, "a reactions file").items() if v.data is not None}
    after, mode = given.pop("escalate_after", None), given.pop("mode", None)
    if after and not after.scalar(float) > 0:
        raise after.error("`escalate_after` is a number of seconds above 0.")
    if mode and not mode.entries(_MODE_KEYS, "`mode`").keys() >= set(_MODE_KEYS[:3]):
        raise mode.error("`mode` needs `topic`, `field` and `policy`.")
    lists = {}
    for key, value in given.items():
        if len(value.items()) > MAX_REACTIONS:
            raise value.error(f"`{key}` holds at most {MAX_REACTIONS} reactions.")
        lists[key] = [_reaction(item) for item in value.items()]
    if not any(lists.values()):
        raise root.error(f"there is no reaction here. List what to do under `{ON_STOP}`.")
    if lists.get(ON_DEGRADED) and ON_STOP not in lists:
        raise root.error(
            f"a degraded stop has reactions, and a critical one has none. Add `{ON_STOP}`, or "
            f"write `{ON_STOP}: []` if that is meant."
        )
    seconds = after.scalar(float) if after else math.inf
    return Reactions(lists, seconds, mode.entries(_MODE_KEYS, "`mode`") if mode else None)


def _reaction(item: Value) -> Reaction:
    kinds = [kind for kind in _KEYS if isinstance(item.data, dict) and kind in item.data]
    if len(kinds) != 1:
        raise item.error("a reaction names either a `service` or a `topic`.")
    (kind,) = kinds
    given = item.entries(_KEYS[kind], f"a {kind} reaction")
    type_name = given.get("type")
    if type_name and not _TYPE.fullmatch(type_name.text()):
        raise type_name.error("write `type` as geometry_msgs/msg/Twist or std_srvs/srv/Trigger.")
    fields = given.get("request") or given.get("message") or Value(item.place, kind, None)
    if isinstance(fields.data, str):  # still in the quotes that a shell needs
        fields = _parse(fields.data, f"{fields.place}, in the quotes")
    # As for `ros2 topic pub`, but one message unless either key is given.
    rate = given["rate"].scalar(float) if "rate" in given else float("times" in given)
    times = given["times"].scalar(int) if "times" in given else math.inf if rate else 1
    if "rate" in given and not 0.01 <= rate <= MAX_RATE:
        raise given["rate"].error(f"`rate` is from 0.01 to {MAX_RATE} messages a second.")
    if times < 1:
        raise given["times"].error("`times` is at least 1.")
    expect, copy = given.get("expect"), given.get("copy")
    optional = "optional" in given and given["optional"].scalar(bool)
    return Reaction(kind, given[kind], type_name, fields, expect, rate, times, copy, optional)


def _parse(text: str | bytes, source: str) -> Value:
    try:
        root = compose(text)
        return _value(root, source, "", root) if root else Value(source, "", None)
    except (ValueError, yaml.YAMLError) as error:
        raise MonitorError(f"{source}: {error}.") from error


def _value(node: yaml.Node, source: str, name: str, at: yaml.Node) -> Value:
    """Convert `node`, which stands under the key `name` on the line of `at`."""
    place = f"{source}: line {at.start_mark.line + 1}"
    if isinstance(node, yaml.SequenceNode):
        return Value(place, name, [_value(item, source, name, item) for item in node.value])
    if isinstance(node, yaml.MappingNode):
        yaml.SafeLoader("").flatten_mapping(node)  # merges each `<<: *anchor`
        values = (_value(value, source, str(key.value).lower(), key) for key, value in node.value)
        return Value(place, name, {value.name: value for value in values})
    return Value(place, name, None if node.tag.endswith(":null") else node.value)
