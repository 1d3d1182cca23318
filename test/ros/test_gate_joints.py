"""Each kind of joint command, on a real node, at times of the test's choosing."""

import math
from itertools import pairwise

import pytest
from builtin_interfaces.msg import Duration, Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from support.gate import Heartbeat, Repeater
from support.ros import ros_args, wait_for
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ood_monitor.errors import MonitorError
from ood_monitor.ros.gate.joints import Arrays, JointStates
from ood_monitor.ros.gate.kinds import BadCommandError, Wiring
from ood_monitor.ros.gate.trajectories import Trajectories
from ood_monitor.ros.graph import latched
from ood_monitor.safety import heartbeats
from ood_monitor.safety.gate import Gate
from ood_monitor.safety.gate_settings import GateSettings
from ood_monitor.safety.refusals import MessageCheck, RefusedError

NAMES = ["shoulder", "elbow"]


class Bench:
    """The gate is open after the first `run`, unless it is given another `word`."""

    def __init__(self, graph, kind, **settings):
        settings = GateSettings(**settings)
        self.gate, self.now, self.word = Gate(settings), 0.0, "NOMINAL"
        self.at = {"gripper": 9.0, "elbow": 0.2, "shoulder": 0.1}
        wiring = Wiring(graph.node, settings, self.gate, Time, MessageCheck(bool))
        self.commands = kind(wiring, None)

    def run(self, seconds=0.5, word=None, **at):
        """Return all that the gate sends by itself."""
        self.word, sent = word or self.word, []
        self.at = {name: x for name, x in (self.at | at).items() if x is not None}
        for _ in range(round(seconds / 0.05)):
            self.now += 0.05
            self.gate.hear(self.now, heartbeats.Heartbeat("a", self.word))
            state = JointState(name=list(self.at), position=list(self.at.values()))
            self.commands.measure(self.now, state)
            sent += self.commands.tick(self.now)
        return sent

    def send(self, command):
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


def test_an_array_is_held_in_its_own_order_and_returns_at_a_limited_speed(shared_graph):
    arm = Bench(shared_graph, Arrays, stop_mode="hold", joints=NAMES)
    assert "no fresh position for ['shoulder', 'elbow']" in arm.commands.connect(0, 1)[0]
    assert arm.run(word="STOPPED") == [array(0.1, 0.2)] * 10
    assert arm.send(array(1.0, 1.0)) == []
    assert arm.run(word="NOMINAL", shoulder=0.5)[-1] == array(0.5, 0.2)  # moved by hand
    assert arm.send(array(0.5, 1.0)) == [array(0.5, 0.2)]
    assert list(arm.run(0.25)[-1].data) == pytest.approx([0.5, 0.45], abs=0.051)
    assert arm.run(1)[-1] == array(0.5, 1.0)
    assert arm.run(shoulder=None) == []
    assert arm.run(word="STOPPED", elbow=0.7)[-1] == array(0.5, 0.7)
    assert arm.run(elbow=None)[4:] == []


def test_velocities_are_zeroed_and_ramped_with_no_measurement(shared_graph):
    wheels = Bench(shared_graph, Arrays, stop_mode="zero")
    assert wheels.send(array(1.0, -2.0, 3.0)) == []
    assert wheels.run(0.75)[-1] == array(0.0, 0.0, 0.0)
    (sent,) = wheels.send(array(1.0, -2.0, 3.0))
    assert list(sent.data) == pytest.approx([0.5, -1, 1.5], rel=0.11)


@pytest.mark.parametrize("settings", [{}, {"stop_mode": "hold"}])
def test_an_array_is_never_guessed_at(shared_graph, settings):
    with pytest.raises(MonitorError, match="Float64MultiArray"):
        Bench(shared_graph, Arrays, **settings)


def test_joints_that_share_a_topic_are_all_stopped_each_in_its_own_fields(shared_graph):
    arm = Bench(shared_graph, JointStates, warning_speed=0.5)
    arm.run(word="WARNING")
    arm.send(JointState(name=["gripper"], velocity=[1.0]))
    carried = JointState(name=["elbow"], position=[0.2], effort=[8.0])
    assert arm.send(carried) == [carried]
    assert arm.run(0.05, "STOPPED") == [JointState(name=["gripper"], velocity=[0.0]), carried]


@pytest.mark.parametrize("settings", [{}, {"joints": ["elbow"]}])
def test_a_joint_that_could_not_be_stopped_is_left_out_and_the_rest_go_on(shared_graph, settings):
    arm = Bench(shared_graph, JointStates, **settings)
    arm.run()
    sent = arm.send(JointState(name=["wrist", "elbow"], position=[1.0, 0.2], effort=[1.0, 8.0]))
    assert sent == [JointState(name=["elbow"], position=[0.2], effort=[8.0])]


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"name": NAMES, "position": [0.0, math.nan]}, RefusedError, "not finite"),
        ({"name": NAMES, "position": [0.0]}, BadCommandError, "1 values for 2 joints"),
        ({"name": ["elbow"] * 2, "position": [0.0, 0.0]}, BadCommandError, "its joints once"),
        ({"name": NAMES, "effort": [0.0, 0.0]}, BadCommandError, "no position or velocity"),
    ],
)
def test_a_bad_command_does_not_pass(shared_graph, fields, error, words):
    arm = Bench(shared_graph, JointStates)
    arm.run()
    with pytest.raises(error, match=words):
        arm.send(JointState(**fields))


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ([(0, 0.2), (0.5, 1.0), (3, 2.0)], [(0, 0.2), (0.5, 1.0), (3, 2.0)]),
        ([(0, 1.2), (0.5, 1.2), (3, 2.0)], [(1, 1.2), (1.5, 1.2), (4, 2.0)]),
        ([(0.25, 5.2)], [(5, 5.2)]),
        ([(2, 1.2)], [(2, 1.2)]),
    ],
)
def test_a_trajectory_is_limited_in_speed_until_the_robot_is_back(shared_graph, asked, sent):
    arm = Bench(shared_graph, Trajectories)
    assert arm.run() == []
    assert points_of(*arm.send(trajectory(*asked))) == sent
    arm.run(elbow=sent[-1][1])
    assert points_of(*arm.send(trajectory((0.25, 9.0)))) == [(0.25, 9.0)]


def test_a_continuous_joints_trajectory_takes_the_short_way(shared_graph):
    arm = Bench(shared_graph, Trajectories, continuous_joints=["elbow"])
    arm.run(elbow=3.0)
    assert points_of(*arm.send(trajectory((0, -3.0)))) == [(0.283, 3.283)]


def test_the_stop_trajectory_is_sent_once_and_again_only_if_there_is_cause(shared_graph):
    arm = Bench(shared_graph, Trajectories, joints=["elbow"])
    arm.run(elbow=None)
    assert arm.run(word="STOPPED") == []  # the last reading is old
    (stop,) = arm.run(0.05, elbow=0.7)
    assert (points_of(stop), points_of(stop, "velocities")) == ([(0.1, 0.7)], [(0.1, 0)])
    assert (stop.header.stamp, stop.joint_names) == (Time(), ["elbow"])
    assert arm.run(5, elbow=0.6) == []  # it droops
    assert points_of(*arm.run(elbow=0.9)) == [(0.1, 0.9)]  # an action goal moves it
    arm.commands.connect(arm.now, 1)
    assert len(arm.run(2)) == 1
    assert arm.run(word="NOMINAL") == []
    assert points_of(*arm.run(word="STOPPED", elbow=0.3)) == [(0.1, 0.3)]


def test_a_foreign_joint_cannot_spoil_the_stop_trajectory(shared_graph):
    arm = Bench(shared_graph, Trajectories)
    arm.run()
    foreign = trajectory((1, 9.0))
    foreign.joint_names = ["gripper"]
    arm.send(trajectory((1, 0.2)))
    arm.send(foreign)
    assert [each.joint_names for each in arm.run(word="STOPPED")] == [["elbow"], ["gripper"]]


def test_a_trajectory_of_velocities_is_ramped_along_its_length(shared_graph):
    arm = Bench(shared_graph, Trajectories, stop_mode="zero")
    arm.run(0.3)
    (sent,) = arm.send(trajectory((0.5, 2.0), (4, 2.0), field="velocities"))
    assert [v for _, v in points_of(sent, "velocities")] == pytest.approx([1, 2], abs=0.11)
    assert not arm.run(word="STOPPED")[0].points[0].positions


def test_a_new_gate_sends_the_stop_in_force_to_the_joints_that_the_controller_owns(graph):
    controller = graph.another_node("controller")
    controller.declare_parameter("joints", NAMES)
    heard = []
    controller.create_subscription(JointTrajectory, "/cmd_vel", lambda m: heard.append(m), 10)
    state = JointState(name=["gripper", *NAMES], position=[9.0, 0.1, 0.2])
    Repeater(graph, JointState, "/joint_states").message = state
    Heartbeat(graph).say("STOPPED", "critical")
    graph.start("gate")
    stop = wait_for(lambda: heard)[0]
    assert (stop.joint_names, list(stop.points[0].positions)) == (NAMES, [0.1, 0.2])


def test_the_node_turns_a_continuous_joint_the_short_way_and_holds_it_without_a_monitor(graph):
    heard, monitor = graph.listen(JointState, "/cmd_vel"), Heartbeat(graph)
    urdf = "<robot><joint name='elbow' type='continuous'/></robot>"
    graph.publisher(String, "/robot_description", latched()).publish(String(data=urdf))
    sensor = Repeater(graph, JointState, "/joint_states")
    sensor.message = JointState(name=["elbow"], position=[3.0])
    controller = Repeater(graph, JointState, "/cmd_vel_in")
    controller.message = JointState(name=["elbow"], position=[-3.0])
    graph.start("gate", *ros_args(timeout=3))

    def wait_for_position(position):
        wait_for(lambda: [each.position[0] for each in heard[-3:]] == [position] * 3, position)

    wait_for_position(3.0)
    monitor.say("NOMINAL")
    wait_for_position(math.tau - 3.0)
    assert all(0 <= b.position[0] - a.position[0] <= 0.1001 for a, b in pairwise(heard))
    sensor.message = JointState(name=["elbow"], position=[3.5])
    monitor.message = None
    wait_for_position(3.5)
