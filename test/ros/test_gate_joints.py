"""Each kind of joint command, on a real node, at times of the test's choosing."""

import math
from itertools import pairwise

import pytest
from builtin_interfaces.msg import Duration, Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from support.gate import Heartbeat, Repeater
from support.ros import ros_args, wait_for
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ood_monitor.errors import MonitorError
from ood_monitor.ros.gate.joints import Arrays, JointStates
from ood_monitor.ros.gate.kinds import BadCommandError, Wiring
from ood_monitor.ros.gate.trajectories import Trajectories
from ood_monitor.safety.gate import Gate, GateSettings

NAMES = ["shoulder", "elbow"]


class Bench:
    def __init__(self, graph, kind, **settings):
        settings = GateSettings(timeout=60, **settings)
        self.gate, self.now = Gate(settings), 0.0
        self.commands = kind(Wiring(graph.node, settings, self.gate, Time))

    def measure(self, shoulder, elbow):
        state = JointState(name=["gripper", "elbow", "shoulder"], position=[9.0, elbow, shoulder])
        self.commands.measure(self.now, state)

    def hear(self, state):
        self.gate.hear(self.now, state, safe_stop=state == "STOPPED")
        return self.tick()

    def tick(self, after=0.0):
        self.now += after
        self.gate.advance(self.now)
        return self.commands.tick(self.now)

    def send(self, command, after=0.0):
        self.now += after
        return self.commands.forward(self.now, command)


def array(*values):
    return Float64MultiArray(data=values)


def trajectory(*points, field="positions"):
    """Each point is a time and the elbow's value."""
    made = [
        JointTrajectoryPoint(time_from_start=Duration(nanosec=int(t % 1 * 1e9), sec=int(t)))
        for t, _ in points
    ]
    for point, (_, value) in zip(made, points, strict=True):
        setattr(point, field, [value])
    return JointTrajectory(joint_names=["elbow"], points=made)


def points_of(message, field="positions"):
    times = (p.time_from_start.sec + p.time_from_start.nanosec / 1e9 for p in message.points)
    values = (getattr(point, field)[0] for point in message.points)
    return [(round(t, 3), round(value, 3)) for t, value in zip(times, values, strict=True)]


def test_an_array_is_held_in_its_own_order_and_a_single_command_is_blended_to_its_end(shared_graph):
    arm = Bench(shared_graph, Arrays, stop_mode="hold", joints=NAMES)
    assert arm.tick() is None
    assert "no position for ['shoulder', 'elbow']" in arm.commands.problems()[0]
    arm.measure(0.1, 0.2)
    assert arm.hear("STOPPED") == array(0.1, 0.2)
    assert arm.send(array(1.0, 1.0)) is None
    arm.tick(after=5)
    arm.measure(0.5, 0.0)  # moved by hand
    assert arm.hear("NOMINAL") == array(0.5, 0.0)
    assert arm.send(array(0.5, 1.0)) == array(0.5, 0.0)
    assert arm.tick() is None
    assert list(arm.tick(after=0.25).data) == pytest.approx([0.5, 0.25])
    assert arm.tick(after=1) == array(0.5, 1.0)
    assert arm.tick(after=1) is None


def test_velocities_are_zeroed_and_ramped_with_no_measurement(shared_graph):
    wheels = Bench(shared_graph, Arrays, stop_mode="zero")
    assert wheels.send(array(1.0, -2.0, 3.0)) is None
    assert wheels.hear("NOMINAL") == array(0.0, 0.0, 0.0)
    assert list(wheels.send(array(1.0, -2.0, 3.0), after=0.5).data) == pytest.approx([0.5, -1, 1.5])
    assert wheels.hear("STOPPED") == array(0.0, 0.0, 0.0)


@pytest.mark.parametrize("settings", [{}, {"stop_mode": "hold"}])
def test_an_array_is_never_guessed_at(shared_graph, settings):
    with pytest.raises(MonitorError, match="Float64MultiArray"):
        Bench(shared_graph, Arrays, **settings)


@pytest.mark.parametrize(
    ("mode", "field", "position", "velocity"),
    [
        ("auto", "position", [0.3, 0.4], []),
        ("auto", "velocity", [], [0, 0]),
        ("hold", "velocity", [0.3, 0.4], [0, 0]),
        ("zero", "position", [], [0, 0]),
    ],
)
def test_the_stop_command_of_a_joint_state(shared_graph, mode, field, position, velocity):
    arm, command = Bench(shared_graph, JointStates, stop_mode=mode), JointState(name=NAMES)
    setattr(command, field, [1.0, 1.0])
    arm.measure(0.1, 0.2)
    arm.send(command)
    arm.hear("NOMINAL")
    assert arm.send(command, after=2)
    arm.measure(0.3, 0.4)
    stop = arm.hear("STOPPED")
    assert (stop.name, list(stop.position), list(stop.velocity)) == (NAMES, position, velocity)


def test_joints_that_share_a_topic_are_all_stopped(shared_graph):
    arm = Bench(shared_graph, JointStates)
    arm.measure(0.1, 0.2)
    arm.send(JointState(name=["gripper"], velocity=[1.0]))
    arm.send(JointState(name=["elbow"], position=[1.0]))
    stop = arm.hear("STOPPED")
    assert (stop.name, list(stop.position)) == (["gripper", "elbow"], [9.0, 0.2])
    assert list(stop.velocity) == [0, 0]


def test_a_warning_takes_nothing_from_the_effort_that_carries_an_arm(shared_graph):
    arm = Bench(shared_graph, JointStates, warning_speed=0.5)
    arm.measure(0.1, 0.2)
    arm.hear("WARNING")
    command = JointState(name=["elbow"], position=[1.0], effort=[8.0])
    assert [arm.send(command, after).effort[0] for after in (0, 0.25, 2)] == [0, 2, 8]


def test_a_joint_that_is_not_listed_cannot_spoil_the_stop_command(shared_graph):
    arm = Bench(shared_graph, Trajectories, joints=["shoulder"])
    arm.measure(0.1, 0.2)
    with pytest.raises(BadCommandError, match="not in `joints`"):
        arm.send(trajectory((1, 1.0)))
    assert arm.hear("STOPPED").joint_names == ["shoulder"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": NAMES, "position": [0.0, math.nan]}, "not finite"),
        ({"name": NAMES, "position": [0.0]}, "1 values for 2 joints"),
        ({"name": ["elbow", "elbow"], "position": [0.0, 0.0]}, "each of its joints once"),
        ({"name": ["wrist"], "position": [0.0]}, "'wrist', whose position is unknown"),
        ({"name": NAMES, "effort": [0.0, 0.0]}, "no position or velocity"),
    ],
)
def test_a_command_that_could_not_be_stopped_is_dropped(shared_graph, fields, words):
    arm = Bench(shared_graph, JointStates)
    arm.measure(0.1, 0.2)
    arm.hear("NOMINAL")
    with pytest.raises(BadCommandError, match=words):
        arm.send(JointState(**fields))


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ([(0, 0.2), (0.5, 1.0), (3, 2.0)], [(0, 0.2), (0.5, 1.0), (3, 2.0)]),
        ([(0, 1.2), (0.5, 1.2), (3, 2.0)], [(0, 0.2), (0.5, 0.7), (3, 2.0)]),
        ([(0.25, 1.2)], [(0.25, 0.45), (1, 1.2)]),
        ([(2, 1.2)], [(2, 1.2)]),
    ],
)
def test_a_trajectory_starts_at_the_robot_and_reaches_its_goal(shared_graph, asked, sent):
    arm = Bench(shared_graph, Trajectories)
    arm.measure(0.1, 0.2)
    assert arm.hear("NOMINAL") is None
    assert points_of(arm.send(trajectory(*asked))) == sent
    assert points_of(arm.send(trajectory((0.25, 5.0)), after=2)) == [(0.25, 5.0)]


def test_each_stop_replaces_the_trajectory_even_one_that_came_as_an_action_goal(shared_graph):
    arm = Bench(shared_graph, Trajectories, joints=["elbow"])
    for elbow in (0.2, 0.7):
        arm.measure(0.0, elbow)
        stop = arm.hear("STOPPED")
        assert (points_of(stop), points_of(stop, "velocities")) == ([(0.1, elbow)], [(0.1, 0)])
        assert stop.header.stamp == Time()
        arm.tick(after=1)
        assert arm.hear("NOMINAL") is None


def test_a_trajectory_of_velocities_is_ramped_along_its_length(shared_graph):
    arm = Bench(shared_graph, Trajectories, stop_mode="zero")
    arm.hear("NOMINAL")
    sent = arm.send(trajectory((0.5, 2.0), (4, 2.0), field="velocities"))
    assert points_of(sent, "velocities") == [(0.5, 1), (4, 2)]
    assert not arm.hear("STOPPED").points[0].positions


def test_the_node_holds_an_arm_when_one_of_two_monitors_dies(graph):
    heard = graph.listen(JointState, "/cmd_vel")
    first, second = Heartbeat(graph, name="a"), Heartbeat(graph, name="b")
    sensor = Repeater(graph, JointState, "/joint_states")
    sensor.message = JointState(name=["elbow"], position=[0.25])
    controller = Repeater(graph, JointState, "/cmd_vel_in")
    controller.message = JointState(name=["elbow"], position=[1.0])
    gate = graph.start("gate", *ros_args(timeout=1.5))

    def wait_for_position(position):
        wait_for(lambda: [each.position[0] for each in heard[-3:]] == [position] * 3, position)

    wait_for_position(0.25)
    first.say("NOMINAL")
    second.say("NOMINAL")
    wait_for_position(1.0)
    assert all(0 <= b.position[0] - a.position[0] < 0.5 for a, b in pairwise(heard))
    sensor.message = JointState(name=["elbow"], position=[0.75])
    first.message = None
    wait_for_position(0.75)
    assert "one of several monitors" in gate.output
