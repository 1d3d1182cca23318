"""Checks a command message against a model's bounds, before the gate sends it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, product
from typing import Any, NamedTuple

from ood_monitor.model.folder import Model
from ood_monitor.robot.field_paths import Getter, compile_path, field_names, is_array, is_number
from ood_monitor.robot.schema import Source
from ood_monitor.safety.limits import command_ranges
from ood_monitor.scoring.commands import CommandCheck

_FIELDS = ("position", "velocity", "effort")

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
    scale: float = 1.0  # from the message's units
    turn: float = 0.0  # a full turn, if it is an angle that wraps
    joint: str = ""  # whose position follows this command
    joint_scale: float = 1.0
    jump: float = math.inf  # from that position, in one step

    def check(self, value: float, at: Present, steps: float = 1.0) -> None:
        """Raise RefusedError if `value`, which is due in so many `steps`, is out of bounds."""
        value, position = value * self.scale, at.get(self.joint)
        gap = 0.0 if position is None else value - position * self.joint_scale
        gap = abs(math.remainder(gap, self.turn) if self.turn and math.isfinite(gap) else gap)
        if value < self.low or value > self.high:
            problem = f"is {value:.4g}, outside {self.low:.4g} to {self.high:.4g}"
        elif gap > self.jump * steps:
            problem = f"is {gap:.4g} from the joint's position; the most is {self.jump * steps:.4g}"
        else:
            return
        raise RefusedError(f"command `{self.name}`: {problem}.", self.name)


class _Signal(NamedTuple):
    name: str
    scale: float
    field: str  # of a JointState, if the signal is that of a named joint
    joint: str


class MessageCheck:
    """Bounds on named joints, and on fields of the gate's output. It has none until it `learn`s."""

    def __init__(self, active: Callable[[], bool]) -> None:
        self._active, self._rate = active, 1.0
        self._joints: dict[tuple[str, str], Bound] = {}  # by JointState's field, and by joint
        self._fields: list[tuple[list[Getter], list[Bound]]] = []

    def learn(self, model: Model, is_output: Callable[[str], bool]) -> None:
        """Take a model's bounds. A joint is the same one on whichever topic the model reads it."""
        description, layout = model.description, model.layout
        self._rate, widths = layout.rate, iter(each.width for each in layout.sources)
        states = _signals(description.state, layout.state_names, widths)
        positions = {s.name: s for _, signals in states for s in signals if s.field == "position"}
        ranges, trained = command_ranges(description.limits, layout), CommandCheck(model).bounds
        for source, signals in _signals(description.action, layout.action_names, widths):
            bounds = []
            for name, scale, field, joint in signals:
                usual, (low, high) = trained[name], ranges.get(name, (-math.inf, math.inf))
                if usual.follower not in positions:  # such as a speed, which odometry follows
                    low, high = max(low, usual.low), min(high, usual.high)
                bound = Bound(name, low, high, scale, usual.turn)
                reaches = [(usual.jump, usual.follower or ""), *_reaches(model, name)]
                if near := [reach for reach in reaches if reach[1] in positions]:
                    jump, state = min(near)[0], positions[min(near)[1]]
                    bound = bound._replace(joint=state.joint, joint_scale=state.scale, jump=jump)
                bounds.append(bound)
                if field:
                    self._joints[field, joint] = bound
            if source.topic and not source.joints and is_output(source.topic):
                # A TwistStamped is checked as its Twist.
                paths = [path.removeprefix("twist.") for path in source.fields]
                self._fields.append((list(map(compile_path, paths)), bounds))

    def message(self, command: Any, names: Sequence[str] = (), at: Present | None = None) -> None:
        """Check a command that applies at once, to the joints `names` that are now `at`."""
        if not self._active():
            return
        for field in _FIELDS if self._joints else ():
            row = getattr(
                command, field, getattr(command, "data", ()) if field == "position" else ()
            )
            for name, value in zip(names, row, strict=False):
                if bound := self._joints.get((field, name)):
                    bound.check(value, at or {})
        for getters, bounds in self._fields:
            with suppress(AttributeError, IndexError):  # the monitor holds on such a layout
                values = [value for getter in getters for value in _numbers(getter(command))]
                for bound, value in zip(bounds, values, strict=False):
                    bound.check(value, at or {})

    def path(
        self, names: Sequence[str], points: Sequence[tuple[float, Sequence[float]]], at: Present
    ) -> None:
        """Check a trajectory's times and positions. A far point is no jump if it is given time."""
        before = 0.0
        for seconds, positions in points if self._active() else ():
            targets = dict(zip(names, positions, strict=False))
            for name, value in targets.items():
                if bound := self._joints.get(("position", name)):
                    bound.check(value, at, max(1.0, (seconds - before) * self._rate))
            before, at = seconds, targets


def _signals(
    sources: Sequence[Source], all_names: Sequence[str], widths: Iterator[int]
) -> list[tuple[Source, list[_Signal]]]:
    found, names = [], iter(all_names)
    for source, width in zip(sources, widths, strict=False):
        # A field's stem is also in paths such as `reference.velocities`.
        fields = [next((f for f in _FIELDS if f[:-1] in path), "") for path in source.fields]
        places = list(product(fields, source.joints)) or [("", "")] * width
        scales = cycle(source.scale or [1.0])
        found.append((source, [_Signal(next(names), next(scales), *place) for place in places]))
    return found


def _reaches(model: Model, command: str) -> Iterator[tuple[float, str]]:
    """Yield how near to which state the hard limits keep a command at all times."""
    for limit in model.description.limits:
        if limit.command == command and limit.within and not limit.seconds:
            yield limit.within, limit.signal


def require_finite(values: Iterable[float]) -> None:
    """Raise RefusedError on NaN or infinity."""
    if not all(map(math.isfinite, values)):
        raise RefusedError("a value is not finite.")


def _numbers(value: Any) -> list[float]:
    if is_number(value):
        return [value]
    parts = value if is_array(value) else [getattr(value, name) for name in field_names(value)]
    return [number for part in parts for number in _numbers(part)]
