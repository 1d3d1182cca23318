"""Joint commands that apply at once: JointState and Float64MultiArray."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header, String

from ood_monitor.errors import MonitorError
from ood_monitor.ros.gate.kinds import BadCommandError, Commands, Wiring
from ood_monitor.ros.graph import OVERRIDABLE, actors, best_effort, latched
from ood_monitor.safety.joints import Joints, Setpoint
from ood_monitor.safety.refusals import require_finite

_ASKING = 1.0  # seconds between questions to a controller that has not answered


class JointCommands(Commands):
    """What all kinds of joint command need: which joints there are, and where they are."""

    def __init__(self, wiring: Wiring, kind: Any) -> None:
        super().__init__(wiring, kind)
        node, topic = wiring.node, wiring.settings.joint_states
        self._joints = Joints(wiring.settings, wiring.gate)
        self._listed = [name for name in wiring.settings.joints if name]
        self._clients: dict[str, Any] = {}
        self._asked = 0.0
        self._states = node.create_subscription(
            JointState,
            topic,
            lambda state: self.measure(time.monotonic(), state),
            best_effort(10),
            qos_overriding_options=OVERRIDABLE,
        )
        node.create_subscription(String, "robot_description", self._read_urdf, latched())

    def measure(self, now: float, state: JointState) -> None:
        """Take the measured positions of some joints."""
        self._gate.advance(now)
        if len(state.name) == len(state.position) and not self._gate.catching_up:
            self._joints.readings.measure(now, dict(zip(state.name, state.position, strict=True)))

    def connect(self, now: float, readers: int) -> list[str]:  # noqa: ARG002
        """Name the joints that could not be held."""
        if not (unknown := self._joints.unknown(now)):
            return []
        return [
            f"{self._states.topic_name} gives no fresh position for {unknown}, or only zeros, so "
            "the gate can neither hold nor start them. Check `joint_states` and the joints' names."
        ]

    def _ask_controller(self, now: float) -> None:
        """Read `joints` from the node that takes the commands, as ros2_control's all have it."""
        if self._listed or now < self._asked + _ASKING:
            return
        node, self._asked = self._wiring.node, now
        for reader in actors(node, self._settings.command_out):
            name = f"{reader.node_namespace.rstrip('/')}/{reader.node_name}/get_parameters"
            if name not in self._clients:
                self._clients[name] = node.create_client(GetParameters, name)
            if (client := self._clients[name]) and client.service_is_ready():
                asked = client.call_async(GetParameters.Request(names=["joints"]))
                asked.add_done_callback(lambda done, name=name: self._learn(name, done.result()))

    def _learn(self, service: str, reply: GetParameters.Response) -> None:
        self._clients[service] = None
        self._listed = self._listed or [n for v in reply.values for n in v.string_array_value]
        self._joints.add(self._listed)

    def _read_urdf(self, urdf: String) -> None:
        with suppress(ElementTree.ParseError):
            found = ElementTree.fromstring(urdf.data).iterfind("joint[@type='continuous']")
            self._joints.continuous.update(joint.get("name", "") for joint in found)

    def _inspect(self, names: Sequence[str], rows: Sequence[Sequence[float]]) -> None:
        """Check that each row has a finite value for each joint, or is empty."""
        if len(set(names)) < len(names) or not names:
            raise BadCommandError("does not name each of its joints once")
        if sizes := {len(row) for row in rows} - {0, len(names)}:
            raise BadCommandError(f"has {min(sizes)} values for {len(names)} joints")
        require_finite(value for row in rows for value in row)

    def _steer(
        self, now: float, command: Any, names: Sequence[str], *rows: Sequence[float]
    ) -> dict[str, Setpoint]:
        """Answer the positions, velocities and efforts of a `command`."""
        self._inspect(names, rows)
        joints = self._joints
        followed = filter(joints.following, names)  # the others are limited in speed
        self._wiring.check.message(command, names, joints.present(now, followed))
        wishes = {
            name: Setpoint(*(row[index] if row else None for row in rows))
            for index, name in enumerate(names)
            if name in self._listed or not self._listed
        }
        if not wishes:
            raise BadCommandError("moves none of `joints`")
        return joints.steer(now, wishes)


class JointStates(JointCommands):
    """By default, commands that set positions are held, and those that set velocities zeroed."""

    def forward(self, now: float, command: JointState) -> list[Any]:
        """Pass the joints that can be stopped."""
        if not (command.position or command.velocity or self._settings.stop_mode != "auto"):
            raise BadCommandError("sets no position or velocity, while `stop_mode` is auto")
        rows = command.position, command.velocity, command.effort
        return self._write(self._steer(now, command, command.name or self._listed, *rows), command)

    def tick(self, now: float) -> list[Any]:
        """Send the stop command, or go on returning to a policy that has fallen silent."""
        return self._write(self._joints.tick(now))

    def _write(self, setpoints: Mapping[str, Setpoint], command: Any = None) -> list[JointState]:
        """Make a message for each set of fields, so that no joint is sent an invented value."""
        messages: dict[tuple[bool, ...], JointState] = {}
        for name, setpoint in setpoints.items():
            fields = tuple(value is not None for value in setpoint)
            if fields not in messages:
                header = command.header if command else Header(stamp=self._wiring.stamp())
                messages[fields] = JointState(header=header)
            messages[fields].name.append(name)
            for field, value in setpoint._asdict().items():
                if value is not None:
                    getattr(messages[fields], field).append(value)
        return list(messages.values())


class Arrays(JointCommands):
    """The message says neither what its numbers mean nor whose they are, so the settings must."""

    def __init__(self, wiring: Wiring, kind: Any) -> None:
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
        super().__init__(wiring, kind)
        self._last = Float64MultiArray()

    def connect(self, now: float, readers: int) -> list[str]:
        """Also learn how many zeros to send, before any command has shown it."""
        self._ask_controller(now)
        return super().connect(now, readers)

    def forward(self, now: float, command: Float64MultiArray) -> list[Any]:
        """Pass positions, or scale velocities."""
        if not command.data:
            raise BadCommandError("is empty")
        given = [name for name in self._settings.joints if name]
        names = given or [str(index) for index in range(len(command.data))]
        if self._settings.stop_mode == "hold":
            messages = self._write(self._steer(now, command, names, command.data), command)
        else:
            self._inspect(names, [command.data])
            self._wiring.check.message(command)
            data = [self._gate.gain() * value for value in command.data]
            scaled = Float64MultiArray(layout=command.layout, data=data)
            messages = [] if self._gate.reason else [scaled]
        self._last = command
        return messages

    def tick(self, now: float) -> list[Any]:
        """Send the stop command, or go on returning to a policy that has fallen silent."""
        if self._settings.stop_mode == "hold":
            return self._write(self._joints.tick(now), self._last)
        zeros = [0.0] * len(self._last.data or self._listed)
        due = zeros and not self._gate.commanded
        return [Float64MultiArray(layout=self._last.layout, data=zeros)] if due else []

    def _write(self, setpoints: Mapping[str, Setpoint], like: Float64MultiArray) -> list[Any]:
        """Make an array, which can leave no joint out: the others keep their last targets."""
        data = [self._joints.last_target(name) for name in self._listed]
        if None in data or all(each.position is None for each in setpoints.values()):
            return []
        return [Float64MultiArray(layout=like.layout, data=data)]
