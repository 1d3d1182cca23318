"""The gate's two command topics, whose types come from the graph."""

import time
from collections.abc import Callable
from typing import Any

from ood_monitor.errors import MonitorError
from ood_monitor.ros.gate.joints import Arrays, JointStates
from ood_monitor.ros.gate.kinds import BadCommandError, Commands, Twists, Wiring
from ood_monitor.ros.gate.trajectories import Trajectories
from ood_monitor.ros.graph import OVERRIDABLE, best_effort, message_class, published_types
from ood_monitor.ros.process import deliver
from ood_monitor.safety.refusals import RefusedError

_TWISTS = ["geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"]  # either becomes the other
_KINDS: dict[str, type[Commands]] = {
    **dict.fromkeys(_TWISTS, Twists),
    "sensor_msgs/msg/JointState": JointStates,
    "std_msgs/msg/Float64MultiArray": Arrays,
    "trajectory_msgs/msg/JointTrajectory": Trajectories,
}
_HEAD_START = 1.0  # seconds for the robot's subscriber to appear before the input's type is taken


class CommandPath:
    """Carries commands from `command_in` to `command_out`, through the rules of their kind."""

    def __init__(self, wiring: Wiring, allowed: Callable[[], bool]) -> None:
        self._allowed, self._silent = allowed, wiring.settings.stop_mode == "silence"
        self.refused = RefusedError("")  # the last command that was
        self._wiring, self._node, settings = wiring, wiring.node, wiring.settings
        self._input, self._output = settings.command_in, settings.command_out
        self.input, self.output = map(self._node.resolve_topic_name, (self._input, self._output))
        if self.input == self.output:
            raise MonitorError(
                f"`command_in` and `command_out` are both {self.input}. Send the controller's "
                "commands to a topic of their own, and name it in `command_in`."
            )
        self._commands: Commands | None = None
        self._subscription: Any = None
        self._publisher: Any = None
        self._heard = self._sent = ""  # the two types
        self._started = time.monotonic()
        for name in _KINDS:
            if name.endswith(f"/{settings.output_type}"):
                self._advertise(name)

    def connect(self, now: float) -> list[str]:
        """Follow the graph, and return what is wrong with it."""
        offered = published_types(self._node, self._input)
        readers = self._node.get_subscriptions_info_by_topic(self._output)
        wanted = sorted({reader.topic_type for reader in readers})
        choices = wanted + offered if now - self._started > _HEAD_START else wanted
        if not self._sent and (known := [n for n in choices if n in _KINDS or self._silent]):
            self._advertise(known[0])
        accepted = _TWISTS if self._sent in _TWISTS and not self._silent else [self._sent]
        usable = [name for name in offered if name in accepted]
        if usable and self._heard not in usable:
            self._subscribe(usable[0])
        takes = " or ".join(name.rpartition("/")[2] for name in (self._sent and accepted) or _KINDS)
        matched = self._publisher.get_subscription_count() if self._sent else 0
        return [
            *(
                f"{self.input} has a publisher of {name}, which is ignored. Publish {takes} there."
                for name in offered
                if name != self._heard
            ),
            *(
                f"{self.output} has a subscriber of {name}, which hears nothing from the gate. "
                "Set `output_type` to what the robot needs, or `stop_mode` to silence."
                for name in wanted
                if name != self._sent
            ),
            *(self._commands.connect(now, matched) if self._commands else ()),
        ]

    def tick(self, now: float) -> None:
        """Send the stop command, if it is due."""
        if self._commands:
            self._publish(self._commands.tick(now))

    def flush(self) -> None:
        """Wait a moment for the last command to arrive."""
        if self._publisher is not None:
            deliver(self._publisher)

    def _advertise(self, type_name: str) -> None:
        kind = message_class(type_name)
        commands = (Commands if self._silent else _KINDS[type_name])(self._wiring, kind)
        self._publisher = self._node.create_publisher(
            kind, self._output, 10, qos_overriding_options=OVERRIDABLE
        )
        self._commands, self._sent, self._wiring.gate.in_path = commands, type_name, True

    def _subscribe(self, type_name: str) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        # A superseded velocity must not move the robot. An arm and a gripper may share a topic.
        qos = best_effort(1 if type_name in _TWISTS else 5)
        self._subscription = self._node.create_subscription(
            message_class(type_name),
            self._input,
            self._forward,
            qos,
            qos_overriding_options=OVERRIDABLE,
        )
        self._heard = type_name

    def _forward(self, command: Any) -> None:
        assert self._commands
        now, gate, dropped = time.monotonic(), self._wiring.gate, ""
        gate.advance(now)
        try:
            if self._allowed() and (messages := self._commands.forward(now, command)):
                gate.commanded = True
                self._publish(messages)
        except BadCommandError as error:
            dropped = f"Dropped a command that {error}."
        except RefusedError as error:
            dropped = "" if gate.reason else f"Refused a command: {error}"
            if dropped and gate.armed:
                self.refused = error
                gate.refuse(now, str(error))
                self.tick(now)
        if dropped:
            self._node.get_logger().error(dropped, throttle_duration_sec=5)

    def _publish(self, messages: list[Any]) -> None:
        for message in messages:
            self._publisher.publish(message)
