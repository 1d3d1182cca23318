import math

import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from support.gate import Heartbeat, Repeater, command, is_zero, twist_of, wait_for_speed
from support.ros import ros_args, wait_for

from ood_monitor.msg import Finding

PATIENT = 30  # a heartbeat timeout that a busy machine does not reach


def test_commands_follow_the_monitor_and_the_last_word_is_zero(graph):
    heard = graph.listen(Twist, "/a/cmd_vel")
    heartbeat, controller = Heartbeat(graph, "/a"), Repeater(graph, Twist, "/a/cmd_vel_in")
    controller.message = command(Twist, 1.0, -2.0)
    # Simulated time with no /clock stands still, and the gate must not.
    options = {"warning_speed": 0.5, "use_sim_time": True, "timeout": PATIENT}
    gate = graph.start("gate", *ros_args("__ns:=/a", **options))
    wait_for_speed(heard, 0)
    heartbeat.say("WAITING")
    wait_for(lambda: "WAITING" in gate.output)
    assert all(map(is_zero, heard))

    heartbeat.say("NOMINAL")
    wait_for_speed(heard, 1)
    speeds = [each.linear.x for each in heard]
    assert speeds == sorted(speeds)
    assert any(0 < speed < 1 for speed in speeds)
    assert heard[-1] == controller.message

    heartbeat.say("WARNING")
    wait_for_speed(heard, 0.5)
    assert heard[-1].angular.z == -1

    refusals = graph.listen(Finding, "/a/ood_monitor/refused")
    controller.message = command(Twist, 1.0, math.nan)
    wait_for_speed(heard, 0)
    assert all(math.isfinite(each.angular.z) for each in heard)
    controller.message = command(Twist, 1.0)
    wait_for_speed(heard, 0, count=10)
    assert wait_for(lambda: refusals)[0].kind == "command"
    assert "not finite" in refusals[0].detail

    heartbeat.say("STOPPED", "degraded")
    wait_for(lambda: "the monitor is STOPPED" in gate.output)
    heartbeat.say("NOMINAL")
    wait_for_speed(heard, 1)
    assert gate.interrupt() == 0
    wait_for(lambda: is_zero(heard[-1]))


@pytest.mark.parametrize(
    ("given", "needed"),
    [(TwistStamped, TwistStamped), (Twist, TwistStamped), (TwistStamped, Twist)],
)
def test_types_come_from_the_graph_and_silence_gives_zeros(graph, given, needed):
    heard, heartbeat = graph.listen(needed, "/base"), Heartbeat(graph)
    graph.start("gate", *ros_args("cmd_vel_in:=cmd_vel", "cmd_vel:=base", ramp_time=0))
    wait_for_speed(heard, 0)  # with no controller yet

    Repeater(graph, given, "/cmd_vel").message = sent = command(given, 0.3, 0.1)
    heartbeat.say("NOMINAL")
    passed = wait_for(lambda: next((each for each in heard if not is_zero(each)), None))
    assert twist_of(passed) == twist_of(sent)
    if needed is TwistStamped:
        assert passed.header == sent.header if given is needed else passed.header.stamp.sec > 1e9

    heartbeat.message = None
    wait_for_speed(heard, 0)


def test_a_base_of_another_type_is_reported(graph):
    graph.listen(TwistStamped, "/cmd_vel")
    gate = graph.start("gate", *ros_args(output_type="Twist"))
    wait_for(lambda: "subscriber of geometry_msgs/msg/TwistStamped" in gate.output)
    wait_for(lambda: "No monitor publishes /ood_monitor/status" in gate.output)


def test_the_input_takes_qos_overrides(graph):
    Repeater(graph, Twist, "/cmd_vel_in")
    policy = "qos_overrides./cmd_vel_in.subscription.reliability"
    graph.start("gate", *ros_args(**{policy: "reliable"}))
    [reader] = wait_for(lambda: graph.node.get_subscriptions_info_by_topic("/cmd_vel_in"))
    assert reader.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    misspelt = {"qos_overrides./cmd_vel.publisher.reliability": "sure", "output_type": "Twist"}
    gate = graph.start("gate", *ros_args(**misspelt))
    assert gate.wait(60) == 2
    assert "Traceback" not in gate.output


def test_bad_settings_get_one_message(graph):
    cases = {
        "parameter `timeout` is 0": {"timeout": 0},
        "'Twist' or 'TwistStamped'": {"output_type": "Pose"},
        "are both /cmd_vel": {"command_in": "/cmd_vel"},
        "from a `reactions` file": {"stop_service": "halt"},
        "nothing to stop": {"command_in": "''"},
        "must be ROS names": {"command_out": "not a name"},
    }
    gates = {text: graph.start("gate", *ros_args(**options)) for text, options in cases.items()}
    for text, gate in gates.items():
        assert gate.wait(60) == 2
        assert text in gate.output
        assert "Traceback" not in gate.output


def test_stamps_follow_a_simulators_clock_without_being_told(graph):
    heard = graph.listen(TwistStamped, "/cmd_vel")
    Repeater(graph, Clock, "/clock").message = Clock(clock=Time(sec=12))
    gate = graph.start("gate")
    wait_for(lambda: heard and heard[-1].header.stamp.sec == 12)
    assert "use_sim_time" in gate.output
