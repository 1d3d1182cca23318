import signal
import threading

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParameters
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import String, UInt8
from std_srvs.srv import SetBool
from support.gate import Heartbeat, Repeater, Reports, serve
from support.ros import ros_args, wait_for

from ood_monitor.errors import MonitorError
from ood_monitor.ros.graph import latched
from ood_monitor.ros.reactions.file import read_reactions
from ood_monitor.ros.reactions.reactor import Reactor

ERROR, OK = DiagnosticStatus.ERROR, DiagnosticStatus.OK
SAYING = """
    on_stop: [{topic: /say, type: std_msgs/msg/String, message: {data: land}, rate: 50, times: 2}]
    on_degraded: [{topic: /say, type: std_msgs/msg/String, message: {data: hold}}]
    on_resume: [{topic: /say, type: std_msgs/msg/String, message: {data: go}}]
"""


@pytest.fixture
def start(graph):
    def start(text, **parameters):
        file = graph.folder / "reactions.yaml"
        file.write_text(text)
        usual = {"command_in": "''", "reactions": file, "timeout": 30}
        return graph.start("gate", *ros_args(**usual | parameters))

    return start


def test_each_word_runs_its_own_list_from_start_up_to_exit_and_a_stall_replays_none(graph, start):
    words, monitor, reports = graph.listen(String, "/say"), Heartbeat(graph), Reports(graph)
    gate = start(SAYING)
    wait_for(lambda: words, "the hold for want of a monitor")
    monitor.say("NOMINAL")
    reports.wait_for("Open.", level=OK)
    assert {each.data for each in words} == {"hold"}
    words.clear()
    expected = []

    def then(*new):
        expected.extend(new)
        wait_for(lambda: len(words) >= len(expected), lambda: f"{expected}, not {words}")
        assert [each.data for each in words] == expected

    for status, new in (
        (("WAITING",), ["hold"]),
        (("NOMINAL",), ["go"]),
        (("STOPPED", "degraded"), ["hold"]),
        (("STOPPED", "critical"), ["land", "land"]),
        (("NOMINAL",), ["go"]),
    ):
        monitor.say(*status)
        then(*new)

    gate.send_signal(signal.SIGSTOP)
    for status in (("STOPPED", "critical"), ("NOMINAL",)):
        monitor.say(*status)
        monitor.wait_for_sent(6)
    gate.send_signal(signal.SIGCONT)
    reports.wait_for("Open.")
    reports.wait_for("Open.")
    assert gate.interrupt() == 0
    then("hold")


def test_a_slow_resume_is_followed_by_the_stop_that_overtook_it(graph, start):
    landed, asked, slow = [], threading.Event(), Future(executor=graph.node.executor)

    async def enable(request, response):
        if request.data:
            asked.set()
            await slow
        landed.append(request.data)
        return SetBool.Response(success=True)

    graph.node.create_service(SetBool, "/enable", enable, callback_group=ReentrantCallbackGroup())
    monitor = Heartbeat(graph)
    monitor.say("STOPPED", "critical")
    start("""
        on_stop: [{service: /enable, type: std_srvs/srv/SetBool, request: {data: false}}]
        on_resume: [{service: /enable, type: std_srvs/srv/SetBool, request: {data: true}}]
    """)
    wait_for(lambda: landed)
    monitor.say("NOMINAL")
    wait_for(asked.is_set)
    before = len(landed)
    monitor.say("WAITING")  # with no on_degraded, a hold runs on_stop
    wait_for(lambda: len(landed) > before, "the stop, which must not wait for the resume")
    graph.between_callbacks(lambda: slow.set_result(None))
    wait_for(lambda: True in landed and landed[-1] is False, lambda: landed)


def test_calls_are_repeated_until_they_hold_and_failures_are_published(graph, start):
    def result(count):
        return {"results": [SetParametersResult(successful=count > 2)]}

    settings = serve(graph, SetParameters, "/set", result)
    refused = serve(graph, SetBool, "/never", lambda _: {"message": "jammed"})
    reports = Reports(graph)
    start("""on_stop:
        - {service: /absent}
        - {service: /set, expect: {results: [{successful: true}]}}
        - {service: /never}
        - {topic: /late, type: std_msgs/msg/String}
        - {service: /misfit, request: {dta: true}}
        - {service: /spare, type: std_srvs/srv/SetBool, optional: true}
    """)
    absent = "line 2: /absent has failed so far. Nothing serves"
    jammed = "line 4: /never has failed so far. It refuses: `success` is False ('jammed')"
    assert "/spare" not in reports.wait_for(absent, jammed, "/late has failed", level=ERROR)
    wait_for(lambda: len(settings) >= 3 and "/set" not in reports.wait_for())
    done, tried = len(settings), len(refused)

    for _ in range(2):  # a robot that starts late, or restarts, is told too
        late = graph.listen(String, "/late")
        wait_for(lambda late=late: late and "/late" not in reports.wait_for())
        *_, reader = graph.node.subscriptions
        graph.between_callbacks(lambda reader=reader: graph.node.destroy_subscription(reader))
        reports.wait_for("Nothing that can act subscribes to /late")

    serve(graph, SetBool, "/misfit")
    reports.wait_for("line 6: SetBool_Request has no 'dta'", "Closed: ")
    assert len(settings) == done
    assert len(refused) > tried


def test_a_goal_is_cancelled_until_it_has_ended_also_one_sent_during_the_stop(graph, start):
    cancels = serve(graph, CancelGoal, "/drive/_action/cancel_goal", lambda _: {})
    goals = graph.publisher(GoalStatusArray, "/drive/_action/status", latched())
    reports = Reports(graph)

    def goal_is(status):
        goals.publish(GoalStatusArray(status_list=[GoalStatus(status=status)]))

    goal_is(GoalStatus.STATUS_CANCELING)
    Heartbeat(graph).say("STOPPED", "degraded")
    start("on_stop: [{service: /drive/_action/cancel_goal}]")
    reports.wait_for("A goal is still running", level=ERROR)
    goal_is(GoalStatus.STATUS_CANCELED)
    reports.wait_for(level=OK)
    calls = len(cancels)
    reports.wait_for(level=OK)
    assert len(cancels) == calls > 1
    goal_is(GoalStatus.STATUS_EXECUTING)
    wait_for(lambda: len(cancels) > calls)


def test_a_stop_silences_the_policy_and_never_overrides_a_pilot(graph, start):
    offboard, loiter, manual = (UInt8(data=number) for number in (14, 4, 2))
    words, passed = graph.listen(String, "/say"), graph.listen(String, "/setpoint")
    mode, monitor, reports = Repeater(graph, UInt8, "/mode_v1"), Heartbeat(graph), Reports(graph)
    Repeater(graph, String, "/policy").message = String(data="climb")
    mode.message = offboard
    monitor.say("NOMINAL")
    start(
        """
        mode: {topic: [/mode, /mode_v1], field: data, policy: 14, held: 4}
        on_degraded: [{topic: /say, type: std_msgs/String, message: {data: hold}, rate: 20}]
        on_stop: [{topic: /say, type: std_msgs/String, message: {data: land}, rate: 20}]
        """,
        command_in="/policy",
        command_out="/setpoint",
        stop_mode="silence",
    )

    def all_is_quiet():
        reports.wait_for(level=OK)
        reports.wait_for(level=OK)
        before = len(words), len(passed)
        reports.wait_for(level=OK)
        return (len(words), len(passed)) == before

    wait_for(lambda: passed)
    monitor.say("STOPPED", "degraded")
    reports.wait_for("`on_degraded` has failed so far", level=ERROR)
    assert [each.data for each in words[-5:]] == ["hold"] * 5
    mode.message = loiter
    assert all_is_quiet()
    monitor.say("STOPPED", "critical")
    wait_for(lambda: words[-1].data == "land")
    mode.message = manual
    mode.wait_for_sent(5)
    mode.message = loiter  # this time by the pilot's choice
    assert all_is_quiet()


@pytest.mark.parametrize(
    ("reaction", "words"),
    [
        ("{topic: /a, type: no_msgs/msg/No}", "The message type no_msgs/msg/No is not installed"),
        ("{service: /a, type: std_msgs/msg/Bool}", "The service type std_msgs/msg/Bool is not"),
        ("{service: /a, type: std_srvs/Trigger, expect: {ok: 1}}", "Trigger_Response has no 'ok'"),
        ("{service: /a, type: std_srvs/SetBool, request: {data: 7}}", "`data` takes true or"),
        ("{topic: /a, type: std_msgs/Bool, copy: {dta: /b}}", "Bool has no 'dta'"),
        ("{service: not a name}", "'not a name' is not a ROS name"),
        ("{topic: }", "'' is not a ROS name"),
    ],
)
def test_what_needs_no_graph_is_checked_at_once(shared_graph, tmp_path, reaction, words):
    (tmp_path / "r.yaml").write_text(f"on_stop:\n- {reaction}")
    with pytest.raises(MonitorError, match=f"line 2: {words}"):
        Reactor(shared_graph.node, read_reactions(str(tmp_path / "r.yaml")), Time)


def test_a_field_is_copied_from_the_robots_own_message(graph, start):
    heard, robot = graph.listen(Twist, "/damp"), Repeater(graph, Twist, "/state")
    robot.message = Twist()
    robot.message.linear.x, robot.message.angular.z = 5.0, 9.0
    start("on_stop: [{topic: /damp, message: {angular: {z: 1}}, copy: {linear: /state}}]")
    wait_for(lambda: heard and (heard[-1].linear.x, heard[-1].angular.z) == (5, 1))
