"""What a signal's name and values say about whether, and how, to monitor it."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from ood_monitor.robot.transitions import Floats


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DRIVES = _words("motor motors thrust throttle steer steering pwm duty ctrl control controls")
COMMAND = _words(
    "cmd cmds lowcmd command commands commanded action actions act u des desired target targets "
    "goal ref reference setpoint setpoints sp"
)
MEASURED = _words(
    "state states lowstate obs observation observations feedback meas measured actual sensor "
    "sensors odom odometry estimate estimated est"
)
RATE = _words(
    "v vel velocity velocities speed rate dot dq omega twist linear angular acc accel acceleration "
    "accelerometer gyro gyroscope force torque effort tau"
)
_BOOKKEEPING = _words(
    "time timestamp stamp sec secs nsec nsecs nanosec seq tick count counter index idx id step "
    "episode covariance variance reward done label unnamed"
)
_SLOW = _words("bat vbat battery batt voltage temp temperature soc")
_PLACE = _words("lat latitude lon longitude odometer mileage")
_POSITION = _words("pos position positions pose angle encoder ticks distance")
_SPINNING = _words("wheel wheels rotor propeller caster castor roller spindle")
_HEADING = _words("yaw heading orientation quat quaternion qw qx qy qz")
_NAN_SHARE = 0.02  # fewer are glitches, which should stop the robot


def words_of(name: str) -> list[str]:
    """Split `stateEstimate.vx_2` into state, estimate and vx."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def mentions(name: str, words: Collection[str]) -> bool:
    """Tell whether a word of `name` is one of `words`."""
    return any(word in words for word in words_of(name))


def common_start(sequences: Iterable[Sequence[str]]) -> list[str]:
    """Return the items that all `sequences` start with."""
    alike = takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))
    return [items[0] for items in alike]


@dataclass
class Findings:
    """Signals sorted into those to keep and those to leave out."""

    kept: list[str] = field(default_factory=list)
    angles: list[str] = field(default_factory=list)
    nullable: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # by reason

    def about(self, names: Mapping[str, str]) -> "Findings":
        """Return what was found about those of `names` that are kept, under their new names."""
        lists = (self.kept, self.angles, self.nullable)
        kept, angles, nullable = ([names[name] for name in each if name in names] for each in lists)
        return Findings(kept, angles, nullable)

    def leave_out(self, name: str, reason: str) -> None:
        """Record a signal that is not used."""
        self.left_out.setdefault(reason, []).append(name)


def judge(signals: dict[str, Floats], *, command: bool, known: bool) -> Findings:
    """Sort samples over time. The signals of a `known` message type are judged by value alone."""
    findings = Findings()
    for name, values in signals.items():
        finite = values[np.isfinite(values)]
        reason = _unusable(values, finite, command)
        if reason == "constant" and not known and finite[0] and mentions(name, RATE):
            findings.kept.append(name)  # a run at one speed; others will differ
            continue
        if not (reason or known or command):
            reason = _by_name(name, signals.keys(), finite)
        if not (reason or command) and _unbounded(name, finite):
            reason = "a position that grows without bound"
        if reason:
            findings.leave_out(name, reason)
            continue
        findings.kept.append(name)
        if not mentions(name, RATE) and _wraps(finite, math.pi):
            findings.angles.append(name)
        if np.isnan(values).mean() > _NAN_SHARE:
            findings.nullable.append(name)
    return findings


def _unusable(values: Floats, finite: Floats, command: bool) -> str:
    if not len(values):
        return "empty"
    if not len(finite):
        return "always NaN or blank"
    # A steady command still explains the motion, and tells driving from idling.
    if not np.ptp(finite) and not (command and finite[0]):
        return "constant"
    return ""


def _by_name(name: str, others: Collection[str], finite: Floats) -> str:
    words = set(words_of(name))
    if words & _BOOKKEEPING:
        return "bookkeeping"
    if words & _SLOW:
        return "changes from run to run"
    if not words & RATE:
        if words & _HEADING or (name == "theta" and {"x", "y"} <= set(others)):
            return "holds the heading, which says nothing of health"
        on_a_map = all(re.sub(r"(?<![a-zA-Z])[xyz]\b", axis, name) in others for axis in "xy")
        if words & _PLACE or (on_a_map and re.search(r"(?<![a-zA-Z])[xyz]\b", name)):
            return "a position that grows without bound" if _is_place(words) else ""
        if _wraps(finite, 180.0):
            return "an angle in degrees that wraps"
        if _trend(finite) > 0.95:
            return "grows without bound"
    return ""


def _is_place(words: set[str]) -> bool:
    """Tell `pose.x` and `x` from the axes of some sensor, such as `mag.x`."""
    return bool(words & (_POSITION | _PLACE | MEASURED)) or len(words) == 1


def _unbounded(name: str, finite: Floats) -> bool:
    if not mentions(name, _POSITION) or mentions(name, RATE):
        return False
    if mentions(name, _SPINNING) and not mentions(name, ("steer", "steering")):
        return True
    # Encoders and degrees are large too, but a bounded joint keeps coming back.
    crossings = np.count_nonzero(np.diff(finite > (finite.min() + finite.max()) / 2))
    return bool(np.abs(finite).max() > 2.1 * math.pi and crossings < 6)


def _wraps(finite: Floats, half_turn: float) -> bool:
    """Whether it spans one turn, with jumps from end to end that are not its usual motion."""
    steps = np.abs(np.diff(finite))
    if not 1.8 * half_turn < np.ptp(finite) < 2.001 * half_turn:
        return False
    jumps = np.count_nonzero(steps > 1.5 * half_turn)
    return bool(jumps > np.count_nonzero(steps > half_turn / 2) / 2)


def _trend(finite: Floats) -> float:
    return abs(float(np.corrcoef(finite / np.abs(finite).max(), np.arange(len(finite)))[0, 1]))


def rate_of(times: Floats) -> float:
    """Return samples a second, leaving out silences, or 0 if there is no telling."""
    steps = np.diff(times)
    if not (steps > 0).any():
        return 0.0
    usual = steps[(steps >= 0) & (steps <= 3 * np.quantile(steps[steps > 0], 0.9))]
    return float(1 / usual.mean())
