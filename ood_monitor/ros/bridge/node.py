"""A Gymnasium environment and its policy, as a robot on the ROS graph."""

import array
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Header

from ood_monitor.msg import GymVector, MonitorStatus, OodStatus
from ood_monitor.robot.transitions import Floats
from ood_monitor.ros.bridge.links import LINKS
from ood_monitor.ros.graph import OVERRIDABLE, latched
from ood_monitor.ros.parameters import Parameters
from ood_monitor.ros.process import deliver, ros_session
from ood_monitor.ros.settings import BridgeSettings
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.simulation import Simulation

_DEPTH = 1000
_VERDICT_WAIT = 5  # heartbeats, after which a live monitor has no verdict to give
_GATE_WAIT = 2.0  # seconds for a gate to pass one command
_GATE_OPENING = 0.5  # seconds from the monitor's go


class Bridge:
    """Steps the simulation, publishing each state and the action that answers it.

    Stamps advance by one period a state at any speed, so the monitor sees the rate it was trained
    at. While the simulation stands still, its state is repeated and marked as no transition.

    A stop freezes the simulation, unless the robot obeys a gate: then the gate must stop it.
    """

    def __init__(self, node: Node, settings: BridgeSettings, interrupted: Event) -> None:
        self._settings, self._interrupted, self._log = settings, interrupted, node.get_logger()
        environment = find_environment(settings.environment)
        policy = Path(settings.policy).expanduser() if settings.policy else None
        self._simulation = Simulation(
            environment, policy, settings.seed, settings.fault or None, settings.fault_at
        )
        link = LINKS.get(environment.name)
        self._link = link(node, self._simulation) if link else None
        self._period = 1 / environment.rate
        self._due = time.monotonic()
        self._nanoseconds = time.time_ns()
        self._header = Header()
        self._monitor_state = ""
        self._heartbeats = 0
        self._scored: Time | None = None
        self._states, self._actions = (
            node.create_publisher(GymVector, topic, _DEPTH, qos_overriding_options=OVERRIDABLE)
            for topic in ("/gym/state", "/gym/action")
        )
        node.create_subscription(MonitorStatus, "ood_monitor/status", self._on_status, latched())
        if settings.lockstep:
            node.create_subscription(OodStatus, "ood_monitor/ood", self._on_verdict, _DEPTH)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def run(self) -> None:
        """Simulate until the last step, or Ctrl-C."""
        settings, simulation = self._settings, self._simulation
        self._publish_state()
        if settings.lockstep or settings.wait_for_monitor:
            self._log.info("Waiting for the monitor.")
            self._stand_still(until=lambda: self._monitor_state not in ("", MonitorStatus.WAITING))
            self._await_release()
        while not self._interrupted.is_set() and not 0 < settings.steps <= simulation.steps:
            if self._halted():
                self._log.warning(f"Halted after {simulation.steps} steps.")
                self._stand_still(until=lambda: not self._halted())
                self._await_release()
            elif simulation.fell if self._gated else simulation.done:
                self._pace(settings.speed)
                simulation.new_episode()
                self._publish_state()
            else:
                self._step()
        deliver(self._states, self._actions)
        self._executor.shutdown()

    def _step(self) -> None:
        simulation = self._simulation
        if self._link:
            self._link.command(self._header, self._await_gate)
        self._publish(self._actions, simulation.action)
        self._pace(self._settings.speed)
        if self._halted():
            return
        if simulation.fault and simulation.steps == simulation.fault_at:
            self._log.info(f"Fault `{simulation.fault}` from step {simulation.steps}.")
        simulation.step()
        if simulation.fell:
            self._log.warning(f"Fell after {simulation.steps} steps.")
        self._publish_state()
        if self._settings.lockstep:
            self._heartbeats = 0
            self._listen(math.inf, self._answered)

    def _await_release(self) -> None:
        """Let a gate open, and undo its damping, before gravity acts."""
        if self._gated:
            opened, plant = time.monotonic() + _GATE_OPENING, self._simulation.plant
            self._stand_still(until=lambda: time.monotonic() > opened and not plant.limp)

    def _await_gate(self, until: Callable[[], bool]) -> None:
        self._listen(time.monotonic() + _GATE_WAIT, until)

    def _answered(self) -> bool:
        scored = self._scored == self._header.stamp
        return bool(scored or self._halted() or self._heartbeats >= _VERDICT_WAIT)

    def _stand_still(self, until: Callable[[], bool]) -> None:
        while not (until() or self._interrupted.is_set()):
            self._pace(1.0)
            self._publish_state(no_transition=True)

    def _pace(self, speed: float) -> None:
        # After a delay, do not rush to catch up.
        self._due = max(self._due + (self._period / speed if speed else 0), time.monotonic())
        self._listen(self._due)

    def _listen(self, deadline: float, until: Callable[[], bool] = bool) -> None:
        while (left := deadline - time.monotonic()) > 0:
            if until() or self._interrupted.is_set():
                return
            self._executor.spin_once(timeout_sec=min(left, self._period))
        self._executor.spin_once(timeout_sec=0)  # hear a stop even when running late

    def _publish_state(self, *, no_transition: bool = False) -> None:
        self._nanoseconds += round(self._period * 1e9)
        self._header.stamp.sec, self._header.stamp.nanosec = divmod(self._nanoseconds, 10**9)
        self._publish(self._states, self._simulation.state, no_transition=no_transition)
        if self._link:
            self._link.sense(self._header)

    def _publish(self, publisher: Any, values: Floats, *, no_transition: bool = False) -> None:
        message = GymVector(header=self._header, episode=self._simulation.episode)
        message.no_transition, message.data = no_transition, array.array("d", values.tolist())
        publisher.publish(message)

    @property
    def _gated(self) -> bool:
        return bool(self._link and self._link.gated)

    def _halted(self) -> bool:
        stopped = bool(self._monitor_state == MonitorStatus.STOPPED)
        return stopped and (self._simulation.fell or not self._gated)

    def _on_status(self, status: MonitorStatus) -> None:
        self._heartbeats += 1
        only_reported = status.shadow and status.state == MonitorStatus.STOPPED
        self._monitor_state = MonitorStatus.WARNING if only_reported else status.state

    def _on_verdict(self, verdict: OodStatus) -> None:
        self._scored = verdict.header.stamp


def run_bridge(given: Mapping[str, Any]) -> None:
    """Run the bridge, with `given` in place of those parameters."""
    with ros_session() as interrupted:
        node = Node("gym_bridge")
        Bridge(node, Parameters(node, BridgeSettings, given).read(), interrupted).run()
        node.destroy_node()
