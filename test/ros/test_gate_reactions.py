import pytest
from action_msgs.srv import CancelGoal
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParameters
from std_msgs.msg import String
from std_srvs.srv import SetBool
from support.gate import Heartbeat
from support.ros import PATIENCE, ros_args, wait_for

from ood_monitor.errors import MonitorError
from ood_monitor.ros.reactions.reactor import Reactor


@pytest.fixture
def start(graph):
    def start(text):
        file = graph.folder / "reactions.yaml"
        file.write_text(text)
        return graph.start("gate", *ros_args(command_in="''", reactions=file, timeout=30))

    return start


def serve(graph, kind, name, reply=lambda _: {"success": True}):
    """Offer a service that answers its nth call with `reply(n)`, and return its requests."""
    requests = []

    def answer(request, _):
        requests.append(request)
        return kind.Response(**reply(len(requests)))

    graph.node.create_service(kind, name, answer)
    return requests


def test_each_severity_runs_its_own_list_from_start_up_to_exit(graph, start):
    calls, words = serve(graph, SetBool, "/hold"), graph.listen(String, "/say")
    zeros, monitor = graph.listen(Twist, "/base"), Heartbeat(graph, name="a")
    gate = start("""
        on_stop:
          - {service: /hold, request: {data: true}}
          - {topic: /say, type: std_msgs/msg/String, message: {data: land}, rate: 50, times: 3}
        on_degraded: [{topic: /base, type: geometry_msgs/msg/Twist, message: {}, rate: 50}]
        on_resume: [{topic: /say, message: {data: go}}]
    """)

    def said():
        return [each.data for each in words]

    wait_for(lambda: calls and said()[-3:] == ["land"] * 3, "the stop for want of a monitor")
    wait_for(lambda: "accepted" in gate.output and "Published" in gate.output)
    monitor.say("NOMINAL")
    wait_for(lambda: said()[-1] == "go")
    assert calls[0].data
    calls.clear()
    words.clear()

    monitor.say("STOPPED", "degraded")
    wait_for(lambda: len(zeros) > 20)
    assert not calls + words
    monitor.say("STOPPED", "critical")
    wait_for(lambda: calls and len(words) == 3)
    sent = len(zeros)
    monitor.say("NOMINAL")
    wait_for(lambda: len(words) == 4)
    monitor.say("STOPPED")  # of unknown severity
    wait_for(lambda: len(words) == 7)
    monitor.say("NOMINAL")
    wait_for(lambda: len(words) == 8)
    assert gate.interrupt() == 0
    wait_for(lambda: said() == ["land", "land", "land", "go"] * 2 + ["land"] * 3, said)
    assert len(zeros) == sent


def test_calls_are_repeated_until_their_replies_say_so_and_failures_are_reported(graph, start):
    def result(count):
        return {"results": [SetParametersResult(successful=count > 1)]}

    cancels = serve(graph, CancelGoal, "/cancel", lambda count: {"return_code": int(count < 3)})
    settings = serve(graph, SetParameters, "/set", result)
    refused = serve(graph, SetBool, "/never", lambda _: {"message": "jammed"})
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    gate = start("""on_stop:
        - {service: /absent}
        - {service: /cancel}
        - {service: /set, expect: {results: [{successful: true}]}}
        - {service: /never}
        - {topic: /late, type: std_msgs/msg/String}
        - {service: /misfit, request: {dta: true}}
    """)
    wait_for(lambda: "/cancel accepted" in gate.output and "/set accepted" in gate.output)
    assert len(cancels) >= 3
    assert len(settings) >= 2
    done = (len(cancels), len(settings))
    wait_for(lambda: "line 2: /absent has failed so far. Nothing serves" in gate.output)
    wait_for(lambda: "line 5: /never has failed so far. It refuses" in gate.output)
    assert "jammed" in gate.output
    assert len(refused) > 2
    wait_for(lambda: reports and reports[-1].status[0].level == DiagnosticStatus.ERROR)

    # A robot that starts late, or restarts, is told too.
    def missed():
        return any("/late" in each.value for each in reports[-1].status[0].values)

    late = graph.listen(String, "/late")
    wait_for(lambda: late and not missed())
    graph.node.destroy_subscription(list(graph.node.subscriptions)[-1])
    wait_for(missed)
    restarted = graph.listen(String, "/late")
    wait_for(lambda: restarted)

    serve(graph, SetBool, "/misfit")
    wait_for(lambda: "line 7: SetBool_Request has no 'dta'" in gate.output)
    wait_for(lambda: "Closed: its settings do not fit" in gate.output)
    assert (len(cancels), len(settings)) == done


def test_a_file_that_does_not_fit_the_graph_ends_the_gate_at_start_up(graph, start):
    serve(graph, SetBool, "/hold")
    for _ in range(3):  # DDS now and then finds the service only after the gate's start-up
        gate = start("on_stop:\n- {service: /hold, request: {data: 7}}")
        wait_for(lambda gate=gate: gate.poll() is not None or "Nothing serves" in gate.output)
        if "Nothing serves" not in gate.output:
            break
        gate.interrupt()
    assert gate.wait(PATIENCE) == 2
    assert "line 2: `data` takes true or false" in gate.output
    assert "Traceback" not in gate.output


@pytest.mark.parametrize(
    ("reaction", "words"),
    [
        ("{topic: /a, type: no_msgs/msg/No}", "The message type no_msgs/msg/No is not installed"),
        ("{service: /a, type: std_msgs/msg/Bool}", "The service type std_msgs/msg/Bool is not"),
        ("{service: /a, type: std_srvs/Trigger, expect: {ok: 1}}", "Trigger_Response has no 'ok'"),
        ("{service: not a name}", "'not a name' is not a ROS name"),
        ("{topic: }", "'' is not a ROS name"),
    ],
)
def test_what_needs_no_graph_is_checked_at_once(shared_graph, tmp_path, reaction, words):
    (tmp_path / "r.yaml").write_text(f"on_stop:\n- {reaction}")
    with pytest.raises(MonitorError, match=f"line 2: {words}"):
        Reactor(shared_graph.node, str(tmp_path / "r.yaml"), Time)
