"""Joint commands that apply at once: JointState and Float64MultiArray."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header

from ood_monitor.errors import MonitorError
from ood_monitor.ros.gate.kinds import BadCommandError, Wiring
from ood_monitor.ros.graph import OVERRIDABLE, best_effort
from ood_monitor.safety.joints import Joints


class JointCommands:
    """What all kinds of joint command need: the joints' names, positions and stop mode."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring, self._gate, self._settings = wiring, wiring.gate, wiring.settings
        self._joints = Joints(wiring.settings.ramp_time)
        self._listed = [name for name in wiring.settings.joints if name]  # ROS refuses [], not ['']
        self._names = dict.fromkeys(self._listed)  # grows by each joint that is commanded
        self._positional = wiring.settings.stop_mode == "hold"  # commands may set positions
        self._states = wiring.node.create_subscription(
            JointState,
            wiring.settings.joint_states,
            lambda state: self.measure(time.monotonic(), state),
            best_effort(10),
            qos_overriding_options=OVERRIDABLE,
        )

    def measure(self, now: float, state: JointState) -> None:
        """Take the measured positions of some joints."""
        if len(state.name) == len(state.position):
            self._joints.measure(now, zip(state.name, state.position, strict=True))

    def problems(self) -> list[str]:
        """Name the joints that could not be held."""
        if not (self._positional and (unknown := self._joints.unmeasured(self._names))):
            return []
        return [
            f"{self._states.topic_name} has given no position for {unknown}, so the gate passes no "
            "command to those joints. Check `joint_states` and the joints' names."
        ]

    @property
    def _holds(self) -> bool:
        return self._positional and self._settings.stop_mode != "zero"

    def _admit(
        self, now: float, names: Sequence[str], rows: Sequence[Sequence[float]], *, positional: bool
    ) -> bool:
        """Learn a command's joints, and tell whether it may pass. Each row has a value a joint."""
        if len(set(names)) < len(names) or not names:
            raise BadCommandError("does not name each of its joints once")
        if sizes := {len(row) for row in rows} - {0, len(names)}:
            raise BadCommandError(f"has {min(sizes)} values for {len(names)} joints")
        if self._listed and (others := [name for name in names if name not in self._names]):
            raise BadCommandError(f"moves {others[0]!r}, which is not in `joints`")
        self._names.update(dict.fromkeys(names))
        self._positional |= positional
        if self._wiring.admit(now, [value for row in rows for value in row]) is None:
            return False
        if self._positional and (unknown := self._joints.unmeasured(names)):
            raise BadCommandError(f"moves {unknown[0]!r}, whose position is unknown")
        return True


class _Setpoint(NamedTuple):
    names: Sequence[str]
    position: Sequence[float] = ()
    velocity: Sequence[float] = ()
    effort: Sequence[float] = ()


class _Setpoints(JointCommands, ABC):
    """Positions are held and blended. Velocities and efforts are zeroed and ramped."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self._velocities = self._efforts = False  # whether any command has set them
        self._blending: dict[str, float] = {}  # the targets that have not been sent in full yet
        self._forwarded: set[str] = set()  # the joints commanded since the last tick
        self._closed = True

    def forward(self, now: float, command: Any) -> Any:
        """Blend or scale a command."""
        wish = self._read(command)
        names, position, *rates = wish
        admitted = self._admit(now, names, wish[1:], positional=bool(position))
        self._velocities |= bool(wish.velocity)
        self._efforts |= bool(wish.effort)
        if not admitted:
            return None
        self._forwarded.update(names)
        if position:
            position = self._steer(now, dict(zip(names, position, strict=True)))
            gain = self._joints.progress(now, names)  # follow the blend, not `warning_speed`
        else:
            self._joints.release(names)
            gain = self._gate.gain()
        velocity, effort = ([gain * value for value in row] for row in rates)
        return self._write(_Setpoint(names, position, velocity, effort), command)

    def tick(self, now: float) -> Any:
        """Send the stop command, or go on with a blend for a controller that has fallen silent."""
        forwarded, self._forwarded = self._forwarded, set()
        was_closed, self._closed = self._closed, bool(self._gate.reason)
        if self._gate.holding:
            self._blending.clear()
            # The robot may have been moved by hand during the stop.
            held = self._joints.hold(now, self._names, afresh=was_closed and not self._closed)
            if self._holds:
                return self._at_rest(list(held), list(held.values())) if held else None
            return self._at_rest(list(self._names), []) if self._zeroes else None
        if targets := {n: at for n, at in self._blending.items() if n not in forwarded}:
            return self._at_rest(list(targets), self._steer(now, targets))
        return None

    @property
    def _zeroes(self) -> bool:
        """Whether zero velocity is known to be the stop command."""
        asked = self._settings.stop_mode == "zero" or self._velocities
        return bool(asked and self._names)

    def _steer(self, now: float, targets: dict[str, float]) -> list[float]:
        sent = self._joints.steer(now, targets)
        self._blending.update(targets)
        if sent == targets:
            self._blending = {n: at for n, at in self._blending.items() if n not in targets}
        return list(sent.values())

    def _at_rest(self, names: list[str], position: list[float]) -> Any:
        zeros = [0.0] * len(names)
        velocity = zeros if self._velocities or not position else []
        return self._write(_Setpoint(names, position, velocity, zeros if self._efforts else []))

    @abstractmethod
    def _read(self, command: Any) -> _Setpoint:
        """Take a message apart."""

    @abstractmethod
    def _write(self, setpoint: _Setpoint, command: Any = None) -> Any:
        """Make a message, in answer to `command` if there is one. None if it cannot be made."""


class JointStates(_Setpoints):
    """By default, commands that set positions are held, and those that set velocities zeroed."""

    def _read(self, command: JointState) -> _Setpoint:
        if not (command.position or command.velocity or self._settings.stop_mode != "auto"):
            raise BadCommandError("sets no position or velocity, while `stop_mode` is auto")
        names = command.name or self._listed
        return _Setpoint(names, command.position, command.velocity, command.effort)

    def _write(self, setpoint: _Setpoint, command: Any = None) -> JointState:
        names, position, velocity, effort = map(list, setpoint)
        header = command.header if command else Header(stamp=self._wiring.stamp())
        return JointState(
            header=header, name=names, position=position, velocity=velocity, effort=effort
        )


class Arrays(_Setpoints):
    """The message says neither what its numbers mean nor whose they are, so the settings must."""

    def __init__(self, wiring: Wiring) -> None:
        settings = wiring.settings
        if settings.stop_mode == "auto":
            raise MonitorError(
                "A Float64MultiArray may hold positions or velocities, and the wrong stop command "
                "would move the robot. Set `stop_mode` to hold for positions, or to zero."
            )
        if settings.stop_mode == "hold" and not any(settings.joints):
            raise MonitorError(
                "To hold a Float64MultiArray's joints, set `joints` to their names, in its order."
            )
        super().__init__(wiring)
        self._layout = Float64MultiArray().layout

    def _read(self, command: Float64MultiArray) -> _Setpoint:
        names = self._listed or [str(index) for index in range(len(command.data))]
        if not command.data:
            raise BadCommandError("is empty")
        if self._holds:
            return _Setpoint(names, position=command.data)
        self._names = dict.fromkeys(names)  # as many zeros as the latest command has values
        return _Setpoint(names, velocity=command.data)

    def _write(self, setpoint: _Setpoint, command: Any = None) -> Float64MultiArray | None:
        if len(setpoint.names) < len(self._listed):
            return None
        self._layout = command.layout if command else self._layout
        data = list(setpoint.position or setpoint.velocity)
        return Float64MultiArray(layout=self._layout, data=data)
