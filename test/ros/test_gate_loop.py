"""A base, a gate and a monitor in closed loop, with a model that has never seen a gate."""

import math
import time

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.time import Time
from support.gate import Heartbeat, command
from support.models import tiny_model
from support.ros import ros_args, wait_for
from support.ros_monitor import GO, Observer

from ood_monitor.recordings.mcap_writer import stamp, write_bag
from ood_monitor.robot.description import parse_description

PERIOD = 0.05
DESCRIPTION = """
state: [{topic: /velocity, fields: [twist.linear.x, twist.angular.z]}]
action: [{topic: /cmd_vel, fields: [linear.x, angular.z], names: [forward, turn], idle: 0}]
limits: [{signal: forward, max: 1}]
"""
CRUISE = (0.4, 0.6)


class Base:
    """Speed and turn rate follow their commands with a lag, times `strength`."""

    def __init__(self, seed):
        self._random, self._velocity = np.random.default_rng(seed), np.zeros(2)
        self.strength = 1.0

    def measure(self):
        return (self._velocity + self._random.normal(0, 0.005, 2)).tolist()

    def obey(self, target):
        error = self.strength * np.array(target) - self._velocity
        self._velocity += error * (1 - math.exp(-PERIOD / 0.15))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    pytest.importorskip("torch")
    from ood_monitor.recordings.dataset import load_dataset

    folder, base, random = tmp_path_factory.mktemp("base"), Base(0), np.random.default_rng(1)
    with write_bag(folder / "bag") as bag:
        for step in range(6000):
            now = 1000 + step * PERIOD
            if step % 30 == 0:
                target = random.uniform([-0.2, -1], [0.6, 1]) * (random.random() > 0.2)
            if target.any() or step % 30 == 0:
                fields = {"linear": {"x": target[0]}, "angular": {"z": target[1]}}
                bag.write("/cmd_vel", "geometry_msgs/msg/Twist", now - PERIOD / 2, fields)
            speed, turn = base.measure()
            twist = {"linear": {"x": speed}, "angular": {"z": turn}}
            fields = {"header": {"stamp": stamp(now)}, "twist": twist}
            bag.write("/velocity", "geometry_msgs/msg/TwistStamped", now, fields)
            base.obey(target)
    data = load_dataset([folder / "bag"], parse_description(DESCRIPTION))
    tiny_model(data.runs.values(), data.description, data.layout).save(folder / "model")
    return folder / "model"


class Loop:
    """The controller and the base. Each step waits for the gate, so load changes no physics."""

    def __init__(self, graph):
        self.base, self.monitor = Base(2), Observer(graph)
        self.commands = graph.listen(Twist, "/cmd_vel")
        self._wishes = graph.publisher(Twist, "/cmd_vel_in")
        self._states = graph.publisher(TwistStamped, "/velocity")
        self._stamp = time.time_ns()

    @property
    def state(self):
        return self.monitor.statuses[-1].state if self.monitor.statuses else ""

    def step(self, wish):
        """Ask for `wish`, or for nothing; return the speed that the gate let through."""
        heard = len(self.commands)
        if wish:
            self._wishes.publish(command(Twist, *wish))
            wait_for(lambda: len(self.commands) > heard, "the gate")
        time.sleep(PERIOD / 2)
        passed = self.commands[-1] if self.commands else Twist()
        message = command(TwistStamped, *self.base.measure())
        self._stamp += round(PERIOD * 1e9)
        message.header.stamp = Time(nanoseconds=self._stamp).to_msg()
        self._states.publish(message)
        self.base.obey([passed.linear.x, passed.angular.z])
        time.sleep(PERIOD / 2)
        return passed.linear.x

    def drive(self, wish, steps):
        return [self.step(wish) for _ in range(steps)]

    def drive_until(self, wish, *states):
        wait_for(lambda: self.step(wish) is not None and self.state in states, states)

    def reach_full_speed(self):
        wait_for(lambda: self.step(CRUISE) == CRUISE[0], lambda: f"full speed while {self.state}")

    def states_since(self, first):
        return {status.state for status in self.monitor.statuses[first:]}


def test_only_a_fault_and_a_refused_command_stop_the_base(graph, model):
    loop = Loop(graph)
    graph.start("gate", *ros_args(warning_speed=0.5, timeout=30, model=model))
    graph.start("run", model, *ros_args(max_lag=30, timeouts=["/velocity=30", "/cmd_vel=30"]))

    # Nothing commands the robot, and yet the gate opens.
    loop.drive_until(None, "NOMINAL")
    assert not any(loop.drive(None, 30))
    loop.reach_full_speed()
    loop.drive(CRUISE, 20)
    assert "STOPPED" not in loop.states_since(0)

    loop.base.strength = 0.5
    loop.drive_until(CRUISE, "STOPPED")
    assert loop.monitor.statuses[-1].cause in ("ood", "drift")
    assert not any(loop.drive(CRUISE, 20)[5:])

    # The controller has been asking for full speed all along.
    loop.base.strength = 1.0
    assert loop.monitor.reset().success
    loop.monitor.wait_for(*GO)
    resumed = len(loop.monitor.statuses)
    speeds = loop.drive(CRUISE, 90)
    assert any(0 < speed < CRUISE[0] for speed in speeds)
    loop.reach_full_speed()

    # Another monitor warns. A fault that made ours warn could, by chance, also stop it.
    other = Heartbeat(graph, name="other")
    other.say("WARNING")
    wait_for(lambda: loop.step(CRUISE) == CRUISE[0] / 2, "half speed")
    assert set(loop.drive(CRUISE, 30)) == {CRUISE[0] / 2}
    other.say("NOMINAL")
    loop.reach_full_speed()
    loop.drive(CRUISE, 30)
    assert loop.states_since(resumed) <= set(GO)

    loop.drive_until((5.0, 0.0), "STOPPED")
    assert not any(loop.drive(CRUISE, 10))
    assert max(each.linear.x for each in loop.commands) == CRUISE[0]
    stop = loop.monitor.wait_for("STOPPED")
    assert (stop.cause, stop.severity) == ("command", "degraded")
    assert "`forward`: is 5" in stop.detail
    assert loop.monitor.reset().success
    loop.reach_full_speed()
