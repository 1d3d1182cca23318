"""Which signals to keep, how to encode them, and why the others are left out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ood_monitor.proposal import names as words
from ood_monitor.proposal.behaviour import Commands, Signal, rotations
from ood_monitor.proposal.names import hint, mentions

_NAN_SHARE = 0.02  # fewer are glitches, which should stop the robot
_LEAST_TILT = 0.005  # radians


@dataclass
class Findings:
    """Signals sorted into those to keep and those to leave out."""

    kept: list[str] = field(default_factory=list)
    angles: list[str] = field(default_factory=list)
    nullable: list[str] = field(default_factory=list)
    quaternions: list[list[str]] = field(default_factory=list)  # each with its scalar first
    degrees: bool = False  # of the angles
    upright: bool = False  # a quaternion is a body's, whose heading is free
    left_out: dict[str, list[str]] = field(default_factory=dict)  # by reason

    def about(self, names: Mapping[str, str]) -> "Findings":
        """Return what was found about those of `names` that are kept, under their new names."""
        lists = (self.kept, self.angles, self.nullable, *self.quaternions)
        kept, angles, nullable, *fours = ([names[n] for n in each if n in names] for each in lists)
        fours = [four for four in fours if len(four) == 4]
        return Findings(kept, angles, nullable, fours, self.degrees, self.upright)

    def leave_out(self, name: str, reason: str) -> None:
        """Record a signal that is not used."""
        self.left_out.setdefault(reason, []).append(name)


@dataclass
class Judge:
    """Sorts the signals of one role from one topic or table."""

    signals: Mapping[str, Signal]
    commands: Commands | None  # those that states may follow; None if these are commands
    joints: bool = False  # every signal is a joint's
    keep_constants: bool = False  # a policy's vector stays whole
    body: bool = False  # its rotations are the robot's own, even if they follow a setpoint

    def findings(self) -> Findings:
        """Judge every signal."""
        found, settled = Findings(), dict[str, str]()
        for rotation in rotations(self.signals):
            # Two of its four parts must follow commands, since one may do so by chance.
            driven = not self.body and sum(map(self._is_driven, rotation.wxyz)) > 1
            free = rotation.upright and not driven
            flat = free and rotation.tilt < _LEAST_TILT
            settled |= dict.fromkeys(
                rotation.wxyz, "a rotation in which only the heading changes" * flat
            )
            found.quaternions += [] if flat else [rotation.wxyz]
            found.upright |= free and not flat
        for name, signal in self.signals.items():
            reason = settled[name] if name in settled else self._objection(name, signal)
            if not (reason or name in settled or mentions(name, words.RATE)) and signal.turn:
                found.degrees = found.degrees if found.angles else signal.turn == 360
                if found.degrees == (signal.turn == 360):
                    found.angles.append(name)
                else:
                    reason = "an angle in another unit than the rest: give it a source of its own"
            if reason:
                found.leave_out(name, reason)
                continue
            found.kept.append(name)
            if np.isnan(signal.values).mean() > _NAN_SHARE:
                found.nullable.append(name)
        return found

    def _objection(self, name: str, signal: Signal) -> str:
        if not len(signal.finite):
            return "always NaN or blank" if len(signal.values) else "empty"
        if not self.joints and (reason := _bookkeeping(name, signal)):
            return reason
        if not np.ptp(signal.finite):
            # A steady command or speed still explains the motion, and tells driving from idling.
            steady = signal.finite[0] and (not self.commands or mentions(name, words.VELOCITY))
            return "" if steady or self.keep_constants else "constant"
        if not self.commands:
            return "a counter" if signal.whole and signal.only_grows() else ""
        # Keep a state that follows a command, whatever its name or its values suggest.
        if not self.joints and (reason := hint(name, self.signals)):
            return "" if self.commands.lead(signal) else reason
        reason = "" if signal.turn else self._harm(name, signal)
        return reason if reason and not self.commands.lead(signal, any_unit=True) else ""

    def _harm(self, name: str, signal: Signal) -> str:
        """Say how the values of a state would differ on a healthy robot's next run."""
        joint, rate = self.joints or mentions(name, words.JOINT), mentions(name, words.RATE)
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

    def _is_driven(self, name: str) -> bool:
        """Tell a gripper's or a target's rotation, all of which matters, from a body's."""
        limb = mentions(name, words.JOINT - {"torso"})
        return not self.commands or limb or self.commands.lead(self.signals[name])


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
