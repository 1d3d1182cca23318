"""The topics by which a gate stands between the arm or the G1 and whatever commands it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from geometry_msgs.msg import Point, PointStamped, Twist, Vector3
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from ood_monitor.ros.graph import best_effort
from ood_monitor.sim.g1 import G1
from ood_monitor.sim.simulation import Simulation

Wait = Callable[[Callable[[], bool]], None]  # hears messages until a condition holds, or a while


class Link(ABC):
    """The robot obeys `topic` once something publishes it.

    Its controller's commands, called *wishes*, then go to `topic`_in for the gate to pass on.
    """

    kind: Any
    topic: str

    def __init__(self, node: Node, simulation: Simulation) -> None:
        self._node, self._simulation = node, simulation
        self._commands = node.create_subscription(self.kind, self.topic, self._obey, best_effort(1))
        self._wishes: Any = None

    @property
    def gated(self) -> bool:
        """Whether a gate has taken over. It stays so if the gate dies, as on a real robot."""
        return self._wishes is not None

    def sense(self, header: Header) -> None:  # noqa: ARG002
        """Publish what a gate needs of a new state, and look for a gate."""
        if not self.gated and self._node.count_publishers(self._commands.topic_name):
            self._wishes = self._node.create_publisher(self.kind, f"{self.topic}_in", 10)
            self._node.get_logger().info(f"Obeying {self._commands.topic_name}.")

    @abstractmethod
    def command(self, header: Header, wait: Wait) -> None:
        """Send the next step's wish to the gate, and apply what the gate has passed."""

    @abstractmethod
    def _obey(self, command: Any) -> None:
        """Take a command from the gate."""


class ArmLink(Link):
    """Joint targets. Like a forward controller, the arm keeps the last one that it was sent."""

    kind, topic = JointState, "gym/joint_commands"

    def __init__(self, node: Node, simulation: Simulation) -> None:
        super().__init__(node, simulation)
        self._names = list(simulation.environment.action_names)
        self._states = node.create_publisher(JointState, "gym/joint_states", 10)
        self._targets = dict(zip(self._names, simulation.action.tolist(), strict=True))
        self._asked: Header | None = None  # the wish that the gate has not answered yet
        self._passing = False

    def sense(self, header: Header) -> None:
        """Publish the joints' state."""
        super().sense(header)
        position, velocity, effort = self._simulation.state.reshape(3, -1).tolist()
        self._states.publish(
            JointState(
                header=header, name=self._names, position=position, velocity=velocity, effort=effort
            )
        )

    def command(self, header: Header, wait: Wait) -> None:
        """While the gate passes wishes, await each: a busy computer must not jolt the arm."""
        wish = self._simulation.action.tolist()
        if not self.gated:
            self._targets = dict(zip(self._names, wish, strict=True))
            return
        self._asked = Header(stamp=header.stamp, frame_id=str(self._simulation.steps))
        self._wishes.publish(JointState(header=self._asked, name=self._names, position=wish))
        wait(lambda: self._asked is None or not self._passing)
        self._passing &= self._asked is None
        self._simulation.action = np.array([self._targets[name] for name in self._names])

    def _obey(self, command: JointState) -> None:
        self._targets.update(zip(command.name, command.position, strict=False))
        self._passing = bool(command.header.frame_id)  # the gate's own commands have none
        if self._asked and command.header.frame_id == self._asked.frame_id:
            self._asked = None


class WalkLink(Link):
    """The velocity at which the walking policy is told to go, and a service that damps the legs."""

    kind, topic = Twist, "gym/cmd_vel"

    def __init__(self, node: Node, simulation: Simulation) -> None:
        super().__init__(node, simulation)
        self._velocity = np.zeros(3)
        node.create_service(SetBool, "gym/damp", self._damp)
        self._positions = node.create_publisher(PointStamped, "gym/position", 10)

    def sense(self, header: Header) -> None:
        """Publish where the pelvis is, which the robot's own sensors do not say."""
        super().sense(header)
        x, y, z = cast("G1", self._simulation.plant).position.tolist()
        self._positions.publish(PointStamped(header=header, point=Point(x=x, y=y, z=z)))

    def command(self, header: Header, wait: Wait) -> None:  # noqa: ARG002
        """Walk at the latest velocity from the gate."""
        if self.gated:
            controller = self._simulation.controller
            forward, sideways, turn = controller.wish.tolist()
            wish = Twist(linear=Vector3(x=forward, y=sideways), angular=Vector3(z=turn))
            self._wishes.publish(wish)
            controller.steered = self._velocity

    def _obey(self, command: Twist) -> None:
        self._velocity = np.array([command.linear.x, command.linear.y, command.angular.z])

    def _damp(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data:
            self._node.get_logger().warning("Damped.")
        self._simulation.plant.limp, response.success = request.data, True
        return response


LINKS: dict[str, type[ArmLink | WalkLink]] = {"arm": ArmLink, "g1": WalkLink}
