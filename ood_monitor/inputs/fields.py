"""From one message to one source's numbers, with all path parsing done beforehand."""

from collections.abc import Callable, Sequence
from math import inf, isfinite, nan
from operator import attrgetter, itemgetter
from typing import Any

from ood_monitor.inputs.events import Values
from ood_monitor.robot.field_paths import compile_path
from ood_monitor.robot.layout import Selection, SourceLayout
from ood_monitor.robot.schema import Condition

Read = Callable[[Any], Values | None]  # None: the message is not a sample of this source

# The selected joints that a message holds, and their indices in it. The indices are None if it
# holds exactly the selected joints, in order.
_Order = tuple[list[int], list[int] | None]

_MAX_ORDERS = 64


class WrongLengthError(ValueError):
    """An array does not have the expected length."""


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
                raise WrongLengthError(f"`{path}` has {len(value)} values, not {length}")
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


class JointReader:
    """Reads joints by name, in any order, merging messages that each hold some of them.

    Values run field by field, and within a field joint by joint.
    """

    def __init__(self, layout: SourceLayout, every_message: bool, may_be_nan: bool) -> None:
        self.joints = layout.joints
        self.values: Values = [0.0] * layout.width
        self.heard = [-inf] * len(self.joints)  # when each joint last came
        self._every_message = every_message  # else only those with the first joint are samples
        self._may_be_nan = may_be_nan
        self._hold = 2 * (layout.joint_hold or inf)
        self._names = attrgetter(layout.joint_field)
        self._fields = [(compile_path(s.path), s.path) for s in layout.selections]
        self._orders: dict[tuple[str, ...], _Order] = {}
        self.names: list[str] = []  # in the last message
        self.spoke = -inf  # its arrival
        self._order: _Order = [], None

    def read(self, body: Any, now: float) -> Values | None:
        """Take in a message; return all joints' values if it is a sample."""
        names, self.spoke = self._names(body), now
        if names != self.names:
            self._learn(list(names))
        slots, places = self._order
        if not slots:
            return None
        found: list[float] = []
        for getter, path in self._fields:
            array = getter(body)
            if len(array) != len(names):
                self._merge(slots, [nan] * (len(slots) * len(self._fields)), now)
                raise WrongLengthError(f"`{path}` has {len(array)} values for {len(names)} joints")
            numbers = _floats(array)
            found += numbers if places is None else [numbers[place] for place in places]
        if len(slots) == len(self.joints):
            self.values, self.heard = found, [now] * len(slots)
            return found
        self._merge(slots, found, now)
        # A bad value is reported at once, whichever message brought it.
        if not (self._may_be_nan or isfinite(sum(found))):
            return self.values
        current = now - min(self.heard) < self._hold
        return self.values if current and (self._every_message or slots[0] == 0) else None

    def missing(self, seconds: float) -> list[str]:
        """List the joints that the topic's messages have left out for the last `seconds`."""
        ages = zip(self.joints, self.heard, strict=True)
        return [joint for joint, heard in ages if heard < self.spoke - seconds]

    def _learn(self, names: list[str]) -> None:
        key = tuple(names)
        if key not in self._orders:
            if len(self._orders) >= _MAX_ORDERS:
                self._orders.clear()
            place = {name: i for i, name in enumerate(names)}
            slots = [slot for slot, joint in enumerate(self.joints) if joint in place]
            places = [place[self.joints[slot]] for slot in slots]
            self._orders[key] = slots, None if key == self.joints else places
        self.names, self._order = names, self._orders[key]

    def _merge(self, slots: list[int], found: list[float], now: float) -> None:
        values = list(self.values)  # earlier samples keep the old list
        for i, value in enumerate(found):
            field, joint = divmod(i, len(slots))
            values[field * len(self.joints) + slots[joint]] = value
            self.heard[slots[joint]] = now
        self.values = values
