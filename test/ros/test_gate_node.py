import math
import signal

import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Empty, SetBool, Trigger
from support.gate import Heartbeat, Repeater, command, is_zero, twist_of, wait_for_speed
from support.ros import ros_args, wait_for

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

    controller.message = command(Twist, 1.0, math.nan)
    wait_for_speed(heard, 0)
    assert all(math.isfinite(each.angular.z) for each in heard)
    assert "not finite" in gate.output
    controller.message = command(Twist, 1.0)
    wait_for_speed(heard, 0.5)

    heartbeat.say("STOPPED")
    wait_for_speed(heard, 0)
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


def test_one_of_two_monitors_keeps_it_closed(graph):
    heard, first, second = graph.listen(Twist, "/cmd_vel"), Heartbeat(graph), Heartbeat(graph)
    Repeater(graph, Twist, "/cmd_vel_in").message = command(Twist, 1.0)
    first.say("NOMINAL")
    gate = graph.start("gate", *ros_args(ramp_time=0, timeout=PATIENT))
    wait_for_speed(heard, 1)
    second.say("STOPPED")
    wait_for_speed(heard, 0, count=10)
    wait_for(lambda: "Several monitors" in gate.output)


def test_the_input_takes_qos_overrides(graph):
    Repeater(graph, Twist, "/cmd_vel_in")
    policy = "qos_overrides./cmd_vel_in.subscription.reliability"
    graph.start("gate", *ros_args(**{policy: "reliable"}))
    [reader] = wait_for(lambda: graph.node.get_subscriptions_info_by_topic("/cmd_vel_in"))
    assert reader.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    misspelt = graph.start("gate", *ros_args(**{policy: "sure"}))
    assert misspelt.wait(60) == 2
    assert "Traceback" not in misspelt.output


def serve(graph, kind, refusals=0):
    """Offer /halt, and return the list of its requests."""
    requests = []

    def answer(request, response):
        requests.append(request)
        if kind is not Empty:
            response.success = len(requests) > refusals
        return response

    graph.node.create_service(kind, "/halt", answer)
    return requests


def service_gate(graph, **options):
    return graph.start("gate", *ros_args(command_in="''", stop_service="halt", **options))


def test_the_service_is_called_until_it_exists_and_accepts_and_again_at_the_next_stop(graph):
    heartbeat = Heartbeat(graph)
    heartbeat.say("STOPPED")
    gate = service_gate(graph, stop_service_data=False, timeout=PATIENT)
    wait_for(lambda: "STOPPED" in gate.output)
    requests = serve(graph, SetBool, refusals=2)
    wait_for(lambda: "accepted" in gate.output)
    assert len(requests) >= 3
    assert not any(request.data for request in requests)
    assert "refused" in gate.output
    assert not graph.node.count_publishers("/cmd_vel")

    heartbeat.say("NOMINAL")
    wait_for(lambda: "Open" in gate.output)
    calls = len(requests)
    heartbeat.say("STOPPED")
    wait_for(lambda: len(requests) > calls)


def test_the_service_is_called_when_a_real_monitor_freezes(graph):
    requests = serve(graph, Trigger)
    gate = service_gate(graph, timeout=2)
    monitor = graph.start("run", "cartpole")
    # As on a robot, the gate has found the service before the monitor freezes.
    wait_for(lambda: "WAITING" in gate.output and graph.node.count_clients("/halt"))
    assert not requests
    assert "not called at start-up" in gate.output
    monitor.send_signal(signal.SIGSTOP)
    wait_for(lambda: requests)


def test_the_service_is_called_when_an_open_gate_shuts_down(graph):
    requests = serve(graph, Empty)
    Heartbeat(graph).say("NOMINAL")
    gate = service_gate(graph, timeout=PATIENT)
    wait_for(lambda: "Open" in gate.output and graph.node.count_clients("/halt"))
    assert not requests
    assert gate.interrupt() == 0
    assert requests


def test_bad_settings_get_one_message(graph):
    cases = {
        "parameter `timeout` is 0": {"timeout": 0},
        "'Twist' or 'TwistStamped'": {"output_type": "Pose"},
        "are both /cmd_vel": {"command_in": "/cmd_vel"},
        "nothing to stop": {"command_in": "''"},
        "must be ROS names": {"stop_service": "not a name"},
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
