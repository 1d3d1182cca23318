"""Which signals of a group to keep, how to encode them, and why the others are left out."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ood_monitor.proposal import names as words
from ood_monitor.proposal.behaviour import Relations, Signal, rotations
from ood_monitor.proposal.draft import Group, ranges
from ood_monitor.proposal.names import hint, mentions

_NAN_SHARE = 0.02  # fewer are glitches, which should stop the robot
_LEAST_TILT = 0.005  # radians


class Judge:
    """Sorts one group's signals. A state that follows a command is kept, whatever it is called."""

    def __init__(self, group: Group, commands: Sequence[Signal], relations: Relations) -> None:
        self.group, self._commands, self._relations = group, commands, relations
        self._state = group.role != "action"
        self._limb = bool(group.joints) or (
            group.kind.startswith("Pose") and mentions(group.origin, words.TOOL)
        )
        self.objections: dict[str, str] = {}  # by signal
        self._quaternions: list[list[str]] = []
        self._upright = False
        for rotation in rotations(group.signals):
            # Two of its four parts must follow commands, since one may do so by chance.
            limb = self._limb or mentions(rotation.wxyz[0], words.JOINT - {"torso"})
            led = sum(self._is_led(group.signals[name]) for name in rotation.wxyz) > 1
            driven = not self._state or limb or (led and not group.kind.startswith("Vehicle"))
            if rotation.upright and not driven and rotation.tilt < _LEAST_TILT and not group.whole:
                reason = "a rotation in which only the heading changes"
                self.objections |= dict.fromkeys(rotation.wxyz, reason)
            else:
                self._quaternions.append(rotation.wxyz)
                self._upright |= rotation.upright and not driven
        self._turning = {name for four in self._quaternions for name in four}
        for name, signal in group.signals.items():
            if name not in (*self._turning, *self.objections) and (
                why := self._objection(name, signal)
            ):
                self.objections[name] = why

    def sources(self) -> Iterator[Group]:
        """Yield sources of the signals that are kept: one, unless their joints or units differ."""
        group, parts = self.group, dict[object, list[str]]()
        kept = [name for name in group.signals if group.whole or name not in self.objections]
        units = [unit for name in kept if (unit := self._turn(name))]
        for name in kept:
            own = (n.rpartition(".") for n in kept if group.joints)
            fields = [field for joint, _, field in own if joint == name.rpartition(".")[0]]
            other_unit = self._turn(name) not in (0, *units[:1]) and not (group.whole or fields)
            parts.setdefault((tuple(fields), other_unit), []).append(name)
        for names in parts.values():
            yield self._source(names)

    def _source(self, names: list[str]) -> Group:
        group, shown = self.group, dict(zip(names, names, strict=True))
        source = replace(group, signals={name: group.signals[name] for name in names})
        if group.joints:
            pairs = [name.rpartition(".")[::2] for name in names]
            source.joints, fields = (list(dict.fromkeys(each)) for each in zip(*pairs, strict=True))
            source.add({"joints": source.joints, "fields": [group.side + f for f in fields]}, "")
            ends = {field: f".{group.side}{field}" * bool(fields[1:]) for field in fields}
            shown = {f"{joint}.{field}": joint + ends[field] for joint, field in pairs}
        elif group.kind:
            source.add({"fields": [self._shortened(each) for each in ranges(names)]}, "")
        else:
            source.add({"columns": names}, "")
        unit = next(filter(None, map(self._turn, names)), None)
        angles = [shown[name] for name in names if self._turn(name) == unit]
        keys = {"angles": angles, "angle_unit": "deg" if unit == 360 else None}
        source.add(keys, "The `angles` wrap around.")
        if fours := [four for four in self._quaternions if four[0] in names]:
            source.add(
                {"quaternions": list(map(_field_of, fours))}, "`quaternions` have unit norm."
            )
            source.add({"ignore_heading": self._upright or None}, "Only their tilt is watched.")
        if "Setpoint" in group.kind or group.kind.startswith("Actuator"):
            source.add({"allow_nan": True}, "To PX4, NaN means `not commanded`.")
        else:
            blank = [
                shown[n] for n in names if np.isnan(group.signals[n].values).mean() > _NAN_SHARE
            ]
            source.add({"allow_nan": blank}, "`allow_nan`: often NaN or blank here, so no fault.")
        if not group.joints and not re.search("Twist|Odometry|Imu", group.kind):
            speeds = [name for name in names if words.is_velocity(name)]
            source.add({"velocities": speeds}, "`velocities` are zero at rest.")
        return source

    def _shortened(self, path: str) -> str:
        """Write a slice that is a whole array as the array."""
        match = re.fullmatch(r"(.*)\[0(?::(\d+))?\]", path)
        whole = match and f"{match[1]}[{match[2] or 1}]" not in self.group.signals
        return match[1] if match and whole else path

    def _turn(self, name: str) -> float:
        plain = name in self._turning or mentions(name, words.RATE)
        return 0.0 if plain else self.group.signals[name].turn

    def _is_led(self, state: Signal, any_unit: bool = False) -> bool:
        """Tell whether it stays close to a command or, in `any_unit`, changes as one does."""
        for command in self._commands:
            if self._relations.close(state, command):
                return True
            # Two slow trends always correlate, as do the levels of a few runs.
            alike = any_unit and self._relations.alike(state, command) > 0.9
            if alike and (len(state.traces) > 4 or not command.seldom_returns()):
                return True
        return False

    def _objection(self, name: str, signal: Signal) -> str:
        if not len(signal.finite):
            return "always NaN or blank" if len(signal.values) else "empty"
        if not self._limb and (reason := _bookkeeping(name, signal)):
            return reason
        if not signal.varies:
            # A steady command or speed still explains the motion, and tells driving from idling.
            steady = signal.finite[0] and (not self._state or mentions(name, words.VELOCITY))
            return "" if steady or self.group.whole else "constant"
        if not self._state:
            return "a counter" if signal.whole and signal.only_grows() and not self._limb else ""
        if not self._limb and (reason := hint(name, self.group.signals)):
            return "" if self._is_led(signal) else reason
        reason = "" if signal.turn else self._harm(name, signal)
        return reason if reason and not self._is_led(signal, any_unit=True) else ""

    def _harm(self, name: str, signal: Signal) -> str:
        """Say how the values of a state would differ on a healthy robot's next run."""
        joint, rate = self._limb or mentions(name, words.JOINT), mentions(name, words.RATE)
        if not rate and mentions(name, words.POSITION) and _rolls(name, signal):
            return "a position that grows without bound"
        # An arm may well move a joint one way only, or park it somewhere new in each run.
        bounded = joint and np.abs(signal.finite).max() <= 360
        if (rate or bounded) and not mentions(name, words.TOTAL):
            return ""
        tests = {
            "only grows, or only falls": signal.only_grows,
            "a flag or a mode: it keeps one of a few whole values": signal.is_flag,
            "drifts one way through the run": signal.drifts,
            "steady within a run, but differs between runs": signal.differs_between_runs,
        }
        return next((reason for reason, applies in tests.items() if applies()), "")


def _bookkeeping(name: str, signal: Signal) -> str:
    if mentions(name, words.LABEL):
        return "a label or an outcome, not an input"
    numbering = signal.whole and mentions(name, words.NUMBERING) and not mentions(name, words.JOINT)
    # `/cmd_vel/header/stamp` is a time, but `time_to_position` need not be.
    own = (
        " ".join(words.words_of(name)[-1:]) if mentions(name, words.RATE | words.POSITION) else name
    )
    timing = mentions(own, words.RECORD) or mentions(name, ("header",))
    return "bookkeeping" if numbering or timing else ""


def _rolls(name: str, signal: Signal) -> bool:
    if mentions(name, words.SPINNING) and not mentions(name, ("steer", "steering")):
        return True
    # Encoders and degrees are large too, but a bounded joint keeps coming back.
    turn = 360 if mentions(name, ("deg", "degree")) else 2 * math.pi
    return bool(np.abs(signal.finite).max() > 1.05 * turn and signal.seldom_returns())


def _field_of(wxyz: list[str]) -> str | list[str]:
    """Name a quaternion by its field where that gives the same order."""
    array = wxyz[0].removesuffix("[0]")
    if re.fullmatch(r"(pose\.)?orientation\.w", array):
        return array[:-2]
    named = array.lower().endswith(("q", "quat", "quaternion"))
    if named and wxyz == [f"{array}[{index}]" for index in range(4)]:
        return array
    return wxyz
