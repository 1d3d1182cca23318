"""The monitor and the bridge, as separate processes."""

import shutil
import signal
import time
from contextlib import closing

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import ReliabilityPolicy
from std_msgs.msg import Float64
from support.ros import PATIENCE, ros_args, wait_for
from support.ros_arm import save_arm_model
from support.ros_monitor import GO, PATIENT, Observer, analyze, nanoseconds, recorded_scores
from support.ros_rig import TESTS

from ood_monitor.model.folder import SHIPPED, Model
from ood_monitor.msg import DriftStatus, Finding, GymVector, Residuals
from ood_monitor.ros.graph import latched
from ood_monitor.ros.monitor.active import ActiveMonitor
from ood_monitor.ros.monitor.outbox import Outbox
from ood_monitor.ros.settings import MonitorSettings
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout

FAULT = "force=15"


def script(name):
    """Python that runs what `ros2 run ood_monitor NAME` does."""
    path = TESTS.parent / "scripts" / name
    return f"import runpy; runpy.run_path({str(path)!r})"


def test_from_a_fault_to_a_stop_an_incident_a_restart_and_a_reset(graph):
    observer, states = Observer(graph), graph.listen(GymVector, "/gym/state", latched(1000))
    drifts = graph.listen(DriftStatus, "/ood_monitor/drift", latched(1000))
    findings = graph.listen(Finding, "/ood_monitor/finding", latched(1000))
    arguments = ros_args(incident_before=0.2, incident_after=0.1, **PATIENT)
    monitor = graph.start("run", "cartpole", *arguments)
    wait_for(lambda: observer.statuses and "/gym/state" in observer.statuses[-1].detail, "WAITING")
    assert observer.statuses[-1].safe_stop
    assert observer.statuses[-1].model_hash == Model.load("cartpole").hash
    kept = ros_args(**{"qos_overrides./gym/state.publisher.durability": "transient_local"})
    bridge = graph.start(
        "bridge", "cartpole", "--speed=10", f"--fault={FAULT}", "--fault-at=600", *kept
    )

    # Every step is scored as offline, and the reset after 500 steps is not.
    for count in range(100, 700, 100):  # on a busy machine, too much for one wait
        wait_for(lambda count=count: len(observer.verdicts) >= count, "verdicts")
    stop = observer.wait_for("STOPPED", since=0)
    run = rollout(find_environment("cartpole"), 1000, seed=0, fault=FAULT, fault_at=600)
    offline = Scorer(Model.load("cartpole")).replay(run)
    alarm = offline.alarms[0]
    assert alarm.row >= 600
    assert (stop.cause, stop.safe_stop) == (alarm.cause, True)
    wait_for(
        lambda: len(observer.verdicts) > alarm.row and states[600:] and states[-1].no_transition,
        "the halt",
    )
    live = observer.verdicts[: alarm.row + 1]
    assert [each.score for each in live] == pytest.approx(offline.score[: len(live)], abs=1e-3)
    assert nanoseconds(live[-1].header.stamp) in {nanoseconds(s.header.stamp) for s in states}
    wait_for(lambda: drifts[-1].evidence >= drifts[-1].threshold, "the evidence")
    assert 0 < nanoseconds(drifts[-1].onset) <= nanoseconds(live[-1].header.stamp)

    explained = wait_for(lambda: findings and findings[-1].kind and findings[-1], "the why")
    first = next(each for each in findings if each.state == "STOPPED")
    assert (first.header, first.cause, first.severity) == (stop.header, stop.cause, stop.severity)
    assert stop.severity in ("degraded", "critical")
    assert f"`{explained.signals[0]}`" in explained.detail

    folder = graph.folder / "ros_home" / "ood_monitor" / "ood_monitor"
    [bag] = wait_for(lambda: list(folder.glob("incidents/*.mcap")), "an incident")
    stops, scores = analyze("cartpole", bag, graph.folder)
    assert [each["cause"] for each in stops[:1]] == [stop.cause]
    assert 0 < len(scores) < 600
    assert scores == pytest.approx(recorded_scores(bag), abs=1e-5)

    assert monitor.interrupt() == 0
    bridge.interrupt()
    graph.start("bridge", "cartpole")
    monitor = graph.start("run", "cartpole", *arguments)
    wait_for(lambda: "STOPPED" in monitor.output, "the restart")
    restored = observer.wait_for_heartbeats(2)[-1]
    assert restored.detail.startswith(explained.detail)
    assert restored.severity == findings[-1].severity
    observer.rearm()
    wait_for(lambda: not (folder / "latch.json").exists(), "the latch to go")
    observer.wait_for_verdicts(10)
    observer.wait_for_safe_stop(False)

    assert monitor.interrupt() == 0
    observer.wait_for_safe_stop(True)
    assert not (folder / "latch.json").exists()
    assert "Traceback" not in monitor.output


def test_shadow_mode_reports_a_stop_and_asks_for_none(graph):
    observer = Observer(graph, "/left/ood_monitor")
    diagnostics = graph.listen(DiagnosticArray, "/diagnostics")
    remaps = ("__ns:=/left", "/gym/state:=state", "/gym/action:=action")
    reliable = {"qos_overrides./left/state.subscription.reliability": "reliable"}
    arguments = ros_args(*remaps, state_dir="state", **reliable, **PATIENT)
    monitor = graph.start("run", "cartpole", "--shadow", *arguments)
    graph.start("bridge", "cartpole", "--speed=2", f"--fault={FAULT}", *ros_args(*remaps))

    status = observer.wait_for("STOPPED")
    assert status.shadow
    observer.wait_for_verdicts(20)  # the bridge has not halted
    [subscriber] = graph.node.get_subscriptions_info_by_topic("/left/state")
    assert subscriber.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    wait_for(lambda: diagnostics and "STOPPED" in diagnostics[-1].status[0].message, "a report")
    safety = diagnostics[-1].status[0]
    assert (safety.name, safety.level) == ("left/ood_monitor: safety", DiagnosticStatus.ERROR)
    assert monitor.interrupt() == 0
    assert not any(each.data for each in observer.safe_stops)
    assert [path.suffix for path in (graph.folder / "state").rglob("*.*") if path.is_file()] == [
        ".mcap"
    ]


def test_the_model_changes_while_inactive_and_a_bad_one_holds_the_robot(graph):
    corrupt = shutil.copytree(SHIPPED / "cartpole", graph.folder / "corrupt")
    (corrupt / "calibration.npz").write_bytes(b"")
    observer = Observer(graph)
    graph.python("-c", script("monitor"), *ros_args(model="missing", **PATIENT))
    graph.start("bridge", "cartpole")
    status = wait_for(lambda: next((each for each in observer.statuses if each.cause), None))
    assert (status.state, status.cause, status.safe_stop) == ("WAITING", "error", True)
    assert "cartpole" in status.detail
    assert not observer.reset().success

    assert observer.set("model", "cartpole").successful
    assert observer.set("max_lag", 31).successful  # an integer for a double
    assert "max_lag" in observer.set("max_lag", -1.0).reason
    assert not observer.set("state_dir", "elsewhere").successful
    assert observer.transition("configure")
    assert observer.wait_for("WAITING").safe_stop
    assert observer.transition("activate")
    observer.wait_for(*GO)
    assert "Deactivate" in observer.set("model", "pendulum").reason
    assert "Deactivate" in observer.set("use_sim_time", True).reason
    again = Transition(id=Transition.TRANSITION_CONFIGURE)  # as a lifecycle manager asks
    assert not graph.call(ChangeState, "/ood_monitor/change_state", transition=again).success
    assert observer.wait_for_heartbeats(2)[-1].state in GO

    assert observer.transition("deactivate")
    observer.wait_for_safe_stop(True)
    observer.set("model", str(corrupt))
    assert not observer.transition("activate")
    wait_for(lambda: "calibration.npz" in observer.statuses[-1].detail, "the reason")
    assert not list(graph.folder.rglob("latch.json"))

    arm = save_arm_model(graph.folder / "arm")
    observer.set("model", str(arm))
    observer.set("timeouts", [""])
    assert observer.transition("activate")
    wait_for(lambda: "/joint_states" in observer.statuses[-1].detail, "the arm's topics")
    assert observer.statuses[-1].safe_stop
    assert observer.statuses[-1].model_hash == Model.load(arm).hash


def test_the_heartbeat_goes_on_while_a_model_loads(graph):
    observer, linger = Observer(graph), graph.folder / "linger"
    linger.touch()
    graph.python(TESTS / "support" / "ros_sabotage.py", "run", "cartpole")
    assert all(each.safe_stop and not each.model_hash for each in observer.wait_for_heartbeats(5))
    linger.unlink()
    wait_for(lambda: "/gym/state" in observer.statuses[-1].detail, "the activation")


def test_the_first_heartbeat_after_a_stall_holds(graph):
    graph.start("bridge", "cartpole")
    settings, outbox = MonitorSettings(**PATIENT | {"max_lag": 2}), Outbox(graph.node)
    watch = ActiveMonitor(
        graph.node, Scorer(Model.load("cartpole")), settings, outbox, None, graph.folder
    )
    with closing(watch):
        wait_for(lambda: watch.work(until=time.monotonic() + 0.05) or outbox.status.state in GO)
        time.sleep(settings.max_lag)
        watch.beat()
    assert (outbox.status.safe_stop, outbox.status.cause) == (True, "error")


def test_a_hang_up_ends_the_node_unless_it_is_under_nohup(graph):
    nohup = "import signal; signal.signal(signal.SIGHUP, signal.{});"
    observer = Observer(graph, "/kept/ood_monitor")
    kept = graph.python("-c", nohup.format("SIG_IGN") + script("monitor"), *ros_args("__ns:=/kept"))
    ended = graph.python("-c", nohup.format("SIG_DFL") + script("monitor"))
    for process in (kept, ended):
        wait_for(lambda process=process: "WAITING" in process.output, "the start")
        process.send_signal(signal.SIGHUP)
    assert ended.wait(PATIENCE) == 0
    assert "No model is given" in observer.wait_for_heartbeats(5)[-1].detail


def test_residuals_come_on_request_and_a_new_activation_misses_no_topic(graph):
    observer, monitor = Observer(graph), graph.start("run", "cartpole", *ros_args(**PATIENT))
    graph.start("bridge", "cartpole")
    observer.wait_for_verdicts(3)
    residuals = graph.listen(Residuals, "/ood_monitor/residuals")
    last = wait_for(lambda: residuals[5:], "residuals")[-1]
    assert len(last.names) == len(last.expected) == 4
    assert last.measured == pytest.approx(last.expected, abs=0.05)
    observer.wait_for_heartbeats(60)  # past the time for discovery
    assert observer.transition("deactivate")
    since = len(monitor.output)
    assert observer.transition("activate")
    observer.wait_for_heartbeats(25)
    assert "Nothing publishes" not in monitor.output[since:]


def test_a_missing_topic_and_a_wrong_type_are_named(graph):
    observer, publisher = Observer(graph), graph.publisher(Float64, "/elsewhere")
    monitor = graph.start("run", "cartpole")
    wait_for(lambda: "Nothing publishes /gym/state" in monitor.output, "the complaint")
    assert "/elsewhere" in monitor.output
    assert "NOTHING CAN STOP" not in monitor.output  # the observer listens

    publisher = graph.publisher(Float64, "/gym/state")
    graph.node.create_timer(0.02, lambda: publisher.publish(Float64()))
    wait_for(lambda: "trained layout" in observer.statuses[-1].detail, "the mismatch")
    assert observer.statuses[-1].safe_stop


def test_a_monitor_that_nothing_listens_to_says_so(graph):
    monitor = graph.start("run", "cartpole")
    wait_for(lambda: "NOTHING CAN STOP THE ROBOT" in monitor.output, lambda: monitor.output)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "missing"], "cartpole"),
        (["run", "cartpole", *ros_args(max_lag="soon")], "`max_lag`"),
        (["run", "cartpole", *ros_args(timeouts=["/odom=1"])], "/gym/state"),
        (["run", "cartpole", "--ros-args", "--params-file", "missing.yaml"], "missing.yaml"),
        (["run", "cartpole", *ros_args(state_dir=f"{__file__}/state")], "`state_dir`"),
        (["bridge", "cartpole", "--fault=rust"], "gain"),
    ],
)
def test_bad_input_gets_one_message(graph, arguments, words):
    process = graph.start(*arguments)
    assert process.wait(PATIENCE) == 2
    assert words in process.output
    assert "Traceback" not in process.output


def test_an_executable_names_a_missing_library(graph):
    hidden = "import sys; sys.modules['Box2D'] = None;"
    bridge = graph.python("-c", hidden + script("bridge"), *ros_args(environment="lunarlander"))
    assert bridge.wait() == 2
    assert '`Box2D` is missing. From the checkout, run: pip install ".[sim]"' in bridge.output
    assert "Traceback" not in bridge.output
