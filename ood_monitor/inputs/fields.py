"""From one message to one source's numbers, with all path parsing done beforehand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, isfinite
from operator import attrgetter, itemgetter
from typing import Any

from ood_monitor.inputs.events import Values
from ood_monitor.robot.field_paths import compile_path, is_array
from ood_monitor.robot.layout import Selection, SourceLayout
from ood_monitor.robot.schema import Condition

Read = Callable[[Any], Values | None]  # None: the message is not a sample of this source

_JOINT_FIELDS = ("name", "joint_names", "names")


class BadValueError(ValueError):
    """A message holds an array of the wrong length, or a value that is not finite."""


def read_selections(selections: Sequence[Selection], tabular: bool) -> Read:
    """Return a reader of fields or columns."""
    paths = [selection.path for selection in selections]
    if tabular or all(s.length is None and "[" not in s.path for s in selections):
        get: Callable[[Any], Any] = (itemgetter if tabular else attrgetter)(*paths)
        several = get if len(paths) > 1 else lambda body: (get(body),)
        return several if tabular else lambda body: _numbers(several(body))
    parts = [(compile_path(s.path), s.length, s.path) for s in selections]

    def read(body: Any) -> Values:
        values: list[float] = []
        for getter, length, path in parts:
            value = getter(body)
            if length is None:
                values.append(_number(value))
            elif len(value) == length:
                values += _floats(value)
            else:
                raise BadValueError(f"`{path}` has {len(value)} values, not {length}")
        return values

    return read


def _floats(array: Any) -> list[float]:
    return list(map(_number, array)) if type(array) is list else array.tolist()


def _number(value: Any) -> float:
    return float(value[0] if type(value) is bytes else value)  # rclpy gives a `byte` as bytes


def _numbers(values: Any) -> Values:
    return list(map(_number, values)) if bytes in map(type, values) else values


def read_condition(condition: Condition) -> Read:
    """Return a reader that gives (1,) while the robot is to be monitored, and (0,) otherwise."""
    get = compile_path(condition.field) if condition.field else itemgetter(condition.column)
    low = -inf if condition.above is None else condition.above
    high = inf if condition.below is None else condition.below
    words = {word.lower() for word in condition.equals}
    numbers = set(map(as_number, words))

    def read(body: Any) -> Values:
        value = get(body)
        if isinstance(value, str):
            return (float(value.lower() in words),)
        if not isfinite(value := _number(value)):
            return (value,)
        return (float(value in numbers if words else low < value < high),)

    return read


def as_number(word: str) -> float | None:
    """Read `1.5`, `true` or `false`; None for any other text."""
    try:
        return float({"true": "1", "false": "0"}.get(word.lower(), word))
    except ValueError:
        return None


def stamp_of(body: Any) -> Any:
    """Give the stamp of a message of any type, or None."""
    stamp = getattr(getattr(body, "header", body), "stamp", None)
    return stamp if hasattr(stamp, "nanosec") else None


def stamp_path(body: Any) -> str:
    """Find where a message keeps its stamp, if it has one."""
    return ("header.stamp" if hasattr(body, "header") else "stamp") if stamp_of(body) else ""


def joint_field(body: Any) -> str:
    """Find the field that lists a message's joints, if it has one."""
    return next((name for name in _JOINT_FIELDS if is_array(getattr(body, name, None))), "")


@dataclass
class JointsState:
    """The newest values, field by field and then joint by joint, and when each joint came."""

    values: Values
    heard: list[float]
    spoke: float = -inf  # arrival of the topic's last message, whichever joints it held


class JointReader(JointsState):
    """Reads joints by name, in any order, merging messages that each hold some of them."""

    def __init__(self, layout: SourceLayout, every_message: bool, may_be_nan: bool) -> None:
        super().__init__([0.0] * layout.width, [-inf] * len(layout.joints))
        self.joints = layout.joints
        self.names: list[str] = []  # in the last message
        self._every_message = every_message  # else only those with the first joint are samples
        self._may_be_nan = may_be_nan
        self._hold, self._field = 2 * (layout.joint_hold or inf), layout.joint_field
        self._fields = [(compile_path(s.path), s.path) for s in layout.selections]
        self.slots: list[int] = []  # which of `joints` the last message held
        self._places: list[int] | None = None  # and where; None if it held just those, in order

    def read(self, body: Any, now: float) -> Values | None:
        """Take in a message; return all joints' values if it is a sample."""
        names, self.spoke = getattr(body, self._field or joint_field(body) or "name"), now
        if names != self.names:
            self.names, place = list(names), {name: i for i, name in enumerate(names)}
            self.slots = [slot for slot, joint in enumerate(self.joints) if joint in place]
            same = tuple(names) == self.joints
            self._places = None if same else [place[self.joints[slot]] for slot in self.slots]
        slots, places, count = self.slots, self._places, len(self.joints)
        if not slots:
            return None
        found: list[float] = []
        for getter, path in self._fields:
            numbers = _floats(getter(body))
            if len(numbers) != len(names):
                raise BadValueError(f"`{path}` has {len(numbers)} values for {len(names)} joints")
            found += numbers if places is None else [numbers[place] for place in places]
        if len(slots) == count:
            self.values, self.heard = found, [now] * count
            return found
        self.values = values = list(self.values)  # earlier samples keep the old list
        for i, value in enumerate(found):
            field, joint = divmod(i, len(slots))
            values[field * count + slots[joint]], self.heard[slots[joint]] = value, now
        if not (self._may_be_nan or isfinite(sum(found))):
            return values  # so that it is reported at once, whichever message brought it
        current = now - min(self.heard) < self._hold
        return values if current and (self._every_message or slots[0] == 0) else None

    def missing(self, seconds: float) -> list[str]:
        """List the joints that the topic's messages have left out for the last `seconds`."""
        ages = zip(self.joints, self.heard, strict=True)
        return [joint for joint, heard in ages if heard < self.spoke - seconds]
