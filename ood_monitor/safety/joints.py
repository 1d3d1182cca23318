"""What joints are sent: the policy's setpoints, a hold, or the way from one back to the other."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ood_monitor.safety.gate import Gate
from ood_monitor.safety.gate_settings import GateSettings
from ood_monitor.safety.readings import NEAR, Readings

_LONGEST_STEP = 0.1  # seconds that count between two commands, so that a pause allows no jump


class Setpoint(NamedTuple):
    """A command to one joint. None stands for a field that the message leaves out."""

    position: float | None = None
    velocity: float | None = None
    effort: float | None = None


@dataclass
class _Joint:
    wish: Setpoint | None = None  # the policy's latest
    effort: float | None = None  # the last that was sent, which carries the arm's weight
    target: float | None = None  # the last position that was sent
    held: bool = True  # it has had no command since the gate closed
    returning: bool = True  # its target has not caught up with the policy's yet
    anchor: int | None = None  # the readings' `breaks` when the hold was taken
    doubt: bool = False  # it may have been moved since
    steered: float = -math.inf
    turns: float = 0.0  # whole turns that are added to a continuous joint's targets


class Joints:
    """Each joint by its name, so that an arm and its gripper are measured and moved apart."""

    def __init__(self, settings: GateSettings, gate: Gate) -> None:
        self.readings = Readings()
        self.continuous = set(settings.continuous_joints)
        self._settings, self._gate = settings, gate
        self._joints = {name: _Joint() for name in settings.joints if name}
        self._open = False

    def add(self, names: Iterable[str]) -> None:
        """Hold these joints too."""
        for name in names:
            self._joints.setdefault(name, _Joint())

    def unknown(self, now: float) -> list[str]:
        """Name the joints that need a position for a hold, and have none."""
        needy = (name for name, joint in self._joints.items() if self._positional(joint))
        return [name for name in needy if self.readings.position(now, name) is None]

    def following(self, name: str) -> bool:
        """Say whether the policy's positions reach a joint as they are, at any speed."""
        return self._open and name in self._joints and not self._joints[name].returning

    def present(self, now: float, names: Iterable[str]) -> dict[str, float | None]:
        """Return the positions from which a command could jump. A whole turn is no jump."""
        return {n: self.readings.position(now, n) for n in names if n not in self.continuous}

    def last_target(self, name: str) -> float | None:
        """Return the last position that a joint was sent."""
        return self._joints[name].target

    def whole_turns(self, name: str, start: float, target: float) -> float:
        """Return what to add to a joint's target, for it to take the short way from `start`."""
        return math.tau * round((start - target) / math.tau) if name in self.continuous else 0.0

    def steer(self, now: float, wishes: Mapping[str, Setpoint]) -> dict[str, Setpoint]:
        """Return what to send for a command: nothing while the gate is closed."""
        self._follow_gate()
        self.add(wishes)
        for name, wish in wishes.items():
            joint = self._joints[name]
            joint.wish = wish
            joint.effort = wish.effort if joint.effort is None else joint.effort
        if not self._open:
            return {}
        steps = {name: self._step(now, name, wish) for name, wish in wishes.items()}
        return {name: step for name, step in steps.items() if step}

    def tick(self, now: float) -> dict[str, Setpoint]:
        """Return what to send unasked: holds, and the way back to a policy that is silent."""
        self._follow_gate()
        due = {}
        for name, joint in self._joints.items():
            if joint.held:
                due[name] = self._hold(now, name)
            elif joint.returning and joint.wish and now - joint.steered >= _LONGEST_STEP / 2:
                due[name] = self._step(now, name, joint.wish)
        return {name: setpoint for name, setpoint in due.items() if setpoint}

    def _follow_gate(self) -> None:
        if self._open == bool(self._gate.reason):
            self._open = not self._open
            for joint in self._joints.values():
                joint.held = joint.returning = joint.doubt = True

    def _positional(self, joint: _Joint) -> bool:
        commanded = joint.wish is None or joint.wish.position is not None
        return self._settings.stop_mode == "hold" or (
            self._settings.stop_mode == "auto" and commanded
        )

    def _hold(self, now: float, name: str) -> Setpoint | None:
        joint = self._joints[name]
        if joint.wish is None and self._open:  # nobody has ever asked anything of it
            return None
        wish = joint.wish or Setpoint(0.0, 0.0)  # both at rest suit either kind of driver
        if self._positional(joint) and (position := self._anchor(now, name)) is not None:
            return Setpoint(position, None if wish.velocity is None else 0.0, joint.effort)
        if self._positional(joint) and wish.position is not None:
            return None
        torque_only = wish.position is None and wish.velocity is None  # kept, it would run away
        return Setpoint(None, 0.0, 0.0 if torque_only else joint.effort)

    def _anchor(self, now: float, name: str) -> float | None:
        """Return where a joint is held, or None without a fresh position.

        The position is taken once: a target that followed it would let the arm sink.
        """
        joint, position = self._joints[name], self.readings.position(now, name)
        if position is None:
            return None
        moved = joint.target is None or (joint.doubt and abs(position - joint.target) > NEAR)
        if moved or joint.anchor != self.readings.breaks(name):
            joint.target = position
        joint.anchor, joint.doubt = self.readings.breaks(name), False
        return joint.target

    def _step(self, now: float, name: str, wish: Setpoint) -> Setpoint | None:
        joint, share, gain = self._joints[name], 1.0, self._gate.gain()
        if wish.position is None:
            joint.target, joint.returning = None, False
        else:
            self.readings.vouch(name, wish.position, starting=joint.held)
            start = self._anchor(now, name) if joint.held or joint.target is None else joint.target
            if start is None:
                return None
            share = self._approach(now, name, start, wish.position)
            gain = 0.0 if joint.returning else 1.0  # this velocity only assists the position
        if wish.effort is None or joint.effort is None or share == 1:
            joint.effort = wish.effort
        else:
            joint.effort += share * (wish.effort - joint.effort)
        joint.held, joint.anchor, joint.steered = False, None, now
        velocity = None if wish.velocity is None else gain * wish.velocity
        return Setpoint(joint.target, velocity, joint.effort)

    def _approach(self, now: float, name: str, start: float, goal: float) -> float:
        """Move a joint's target towards `goal`, and return the share of the way that it went."""
        joint, share = self._joints[name], 1.0
        if joint.returning:
            joint.turns = self.whole_turns(name, start, goal)
            seconds = 0.0 if joint.held else min(now - joint.steered, _LONGEST_STEP)
            reach, distance = self._settings.resume_speed * seconds, abs(goal + joint.turns - start)
            joint.returning = distance > reach
            share = reach / distance if joint.returning else 1.0
        goal += joint.turns
        joint.target = start + share * (goal - start) if joint.returning else goal
        return share
