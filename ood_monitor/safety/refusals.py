"""Checks a command message against a model's bounds, before the gate sends it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ood_monitor.robot.field_paths import Getter, compile_path, field_names, is_array, is_number

Present = Mapping[str, float | None]  # by joint, the position from which a jump is measured


class RefusedError(Exception):
    """A command that stops the robot."""

    def __init__(self, detail: str, *signals: str) -> None:
        super().__init__(detail)
        self.signals = list(signals)


class Bound(NamedTuple):
    """What one command may be, in the model's units."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    jump: float = math.inf  # from its joint's position, in one step
    scale: float = 1.0  # from the message's units

    def check(self, value: float, present: float | None = None, steps: float = 1.0) -> None:
        """Raise RefusedError if `value`, which is due in so many `steps`, is out of bounds."""
        value *= self.scale
        gap = 0.0 if present is None else abs(value - present * self.scale)
        if value < self.low or value > self.high:
            problem = f"is {value:.4g}, outside {self.low:.4g} to {self.high:.4g}"
        elif gap > self.jump * steps:
            problem = f"is {gap:.4g} from the joint's position; the most is {self.jump * steps:.4g}"
        else:
            return
        raise RefusedError(f"command `{self.name}`: {problem}.", self.name)


class MessageCheck:
    """Bounds on named joints, and on fields of the gate's output. It has none at first."""

    def __init__(self, active: Callable[[], bool] = bool, rate: float = 1.0) -> None:
        self._active, self._rate = active, rate
        self._joints: dict[tuple[str, str], Bound] = {}  # by JointState's field, and by joint
        self._fields: list[tuple[list[Getter], Sequence[Bound]]] = []

    def add_joints(self, paths: Sequence[str], joints: Sequence[str], bounds: list[Bound]) -> None:
        """Take a source that names its joints. On whichever topic, they are the same joints."""
        signals = ((path, joint) for path in paths for joint in joints)
        for (path, joint), bound in zip(signals, bounds, strict=False):
            for field in ("position", "velocity", "effort"):
                if field[:-1] in path:  # as in `reference.velocities`
                    self._joints[field, joint] = bound

    def add_fields(self, paths: Sequence[str], bounds: list[Bound]) -> None:
        """Take a source that reads the gate's output. A TwistStamped is checked as its Twist."""
        self._fields.append(([compile_path(p.removeprefix("twist.")) for p in paths], bounds))

    def message(self, command: Any, names: Sequence[str] = (), at: Present | None = None) -> None:
        """Check a command that applies at once. Its joints are `names`, now `at` these places."""
        if not self._active():
            return
        present = [(at or {}).get(name) for name in names]
        positions = getattr(command, "position", getattr(command, "data", ())) if names else ()
        for field in ("position", "velocity", "effort") if self._joints else ():
            row = positions if field == "position" else getattr(command, field, ())
            for name, value, place in zip(names, row, present, strict=False):
                if bound := self._joints.get((field, name)):
                    bound.check(value, place if field == "position" else None)
        for getters, bounds in self._fields:
            with suppress(AttributeError, IndexError):  # the monitor holds on such a layout
                values = [value for getter in getters for value in _numbers(getter(command))]
                places = present if values == list(positions) else [None] * len(values)
                for bound, value, place in zip(bounds, values, places, strict=False):
                    bound.check(value, place)

    def path(
        self, names: Sequence[str], points: Sequence[tuple[float, Sequence[float]]], at: Present
    ) -> None:
        """Check a trajectory's times and positions. A far point is no jump if it is given time."""
        before, last = 0.0, [at.get(name) for name in names]
        for seconds, positions in points if self._active() else ():
            steps = max(1.0, (seconds - before) * self._rate)
            for name, value, place in zip(names, positions, last, strict=False):
                if bound := self._joints.get(("position", name)):
                    bound.check(value, place, steps)
            before, last = seconds, list(positions)


def require_finite(values: Iterable[float]) -> None:
    """Raise RefusedError on NaN or infinity."""
    if not all(map(math.isfinite, values)):
        raise RefusedError("a value is not finite.")


def _numbers(value: Any) -> list[float]:
    if is_number(value):
        return [value]
    parts = value if is_array(value) else [getattr(value, name) for name in field_names(value)]
    return [number for part in parts for number in _numbers(part)]
