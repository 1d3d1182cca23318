"""The fault drill. Each outcome is read from the table in docs/safety.md.

A real monitor and a real gate serve all cases, with a reset between them.
"""

import resource
import signal
from contextlib import closing
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool
from support.gate import wait_for_speed
from support.ros import PATIENCE, wait_for
from support.ros_arm import JOINTS, RATE, Arm
from support.ros_monitor import GO, analyze, recorded_scores
from support.ros_rig import SLACK, TABLE, Rig

from ood_monitor.ros.graph import latched

RECORDING = {"incident_quota_mb": 10, "incident_before": 60, "incident_after": 0}
DRILLED = set()


@pytest.fixture(scope="module")
def shared_rig(shared_graph):
    with closing(Arm(shared_graph)) as arm:
        yield Rig(shared_graph, arm)


@pytest.fixture
def rig(shared_rig):
    shared_rig.recover()
    return shared_rig


def drill(*faults):
    DRILLED.update(faults)
    return pytest.mark.parametrize("fault", faults)


def setting(**fields):
    return lambda frame: vars(frame).update(fields)


def joint(value):
    return lambda frame: frame.joints[0].update(elbow=value)


def freeze():
    first = []

    def fault(frame):
        first.append(frame.joints)
        frame.joints = first[0]

    return fault


def without_gripper(frame):
    del frame.joints[0]["gripper"]


def shuffle(frame):
    order = np.random.default_rng(frame.stamp).permutation(JOINTS).tolist()
    frame.joints = [{name: frame.joints[0][name] for name in order}]


def split(frame):
    [joints] = frame.joints
    frame.joints = [{"finger": np.nan, "gripper": joints.pop("gripper")}, joints]


def jump_back(frame):
    frame.stamp -= 500 * 10**9


def losing(share):
    random = np.random.default_rng(0)
    return lambda frame: frame.joints.clear() if random.random() < share else None


def crawling(frame):
    frame.stamp = 10**13 + frame.stamp // 1000


def tenfold(frame):
    """A driver that reports ten times as often. The ten are alike, so losing one is harmless."""
    return [replace(frame, stamp=frame.stamp + tenth * 10**8 // RATE) for tenth in range(-4, 6)]


# For each: the fault, and words that the detail must hold.
STOPPING = {
    "A state topic goes silent": (setting(tilt=None), "/tilt"),
    "The command topic goes silent": (setting(command=None), "/command"),
    "One joint goes silent": (without_gripper, "gripper"),
    "A driver repeats one sample while the robot should move": (freeze(), "frozen"),
    "NaN": (joint(np.nan), "elbow"),
    "Infinity": (joint(-np.inf), "elbow"),
    "1e300, twice within a timeout": (joint(1e300), "elbow"),
    "An array has the wrong length": (setting(tilt=[0.0, 0.0]), "2 values"),
}
BLINDING = {
    "Most states are lost": (losing(0.7), "missing"),
    "Stamps run 1,000 times too slowly": (crawling, "stamps"),
}
HARMLESS = {
    "Joints are shuffled": shuffle,
    "An arm and its gripper share a topic": split,
    "Stamps are zero": setting(stamp=0),
    "Time jumps back": jump_back,
    "A tenth of the states is lost": losing(0.1),
    "A publisher is best-effort": None,  # as the arm always is
}


@drill(*STOPPING)
def test_bad_input(rig, fault):
    rig.arm.fault, words = STOPPING[fault]
    assert words in rig.expect(fault).detail
    refusal = rig.observer.reset()
    assert not refusal.success
    assert words in refusal.message


@drill(*BLINDING)
def test_a_moving_robot_that_is_not_scored(shared_rig, fault):
    rig = shared_rig
    rig.recover()
    since, (rig.arm.fault, words) = len(rig.observer.statuses), BLINDING[fault]
    assert words in rig.expect(fault).detail
    warnings = [each for each in rig.observer.statuses[since:] if each.state == "WARNING"]
    assert "coverage" in warnings[-1].detail


@drill(*HARMLESS)
def test_untidy_input(rig, fault):
    rig.arm.fault = HARMLESS[fault]
    since = len(rig.observer.verdicts)
    rig.expect(fault)
    assert np.median([each.p_value for each in rig.observer.verdicts[since:]]) > 0.001


@drill("One finite glitch, even 1e300")
def test_one_glitch(rig, fault):
    glitches = [1e300, 50.0]

    def glitch(frame):
        if glitches and rig.arm.steps % 30 == 0:
            frame.joints[0]["elbow"] = glitches.pop()

    rig.arm.fault = glitch
    rig.expect(fault, steps=70)
    assert not glitches


@drill("Input comes at ten times the trained rate")
def test_fast_input_is_thinned(rig, fault):
    rig.arm.fault = tenfold
    rig.expect(fault, steps=RATE)
    stamps = [each.header.stamp for each in rig.observer.wait_for_verdicts(10)]
    gaps = np.diff([stamp.sec + stamp.nanosec / 1e9 for stamp in stamps])
    assert np.median(gaps) == pytest.approx(1 / RATE, rel=0.01)


@drill("A subscriber joins late")
def test_a_late_subscriber(rig, fault):
    late = rig.graph.listen(Bool, "/ood_monitor/safe_stop", latched())
    assert wait_for(lambda: late)[0].data is False
    rig.expect(fault)


SABOTAGE = {
    "A detector raises an exception": ("raise", "sabotage"),
    "A detector gives NaN": ("nan", "NaN"),
    "Scoring falls behind": ("dawdle", "behind"),
}


@drill(*SABOTAGE)
def test_a_failing_detector(shared_rig, fault):
    rig, (name, words) = shared_rig, SABOTAGE[fault]
    rig.recover(**{"max_lag": 2} if name == "dawdle" else {})
    (rig.graph.folder / name).touch()
    try:
        assert words in rig.expect(fault).detail
    finally:
        (rig.graph.folder / name).unlink()


@drill("The monitor freezes")
def test_a_frozen_monitor(shared_rig, fault):
    rig = shared_rig
    rig.recover(max_lag=SLACK)
    rig.monitor.send_signal(signal.SIGSTOP)
    try:
        rig.expect(fault)
        rig.arm.wait_for_steps(RATE // 2)
    finally:
        rig.monitor.send_signal(signal.SIGCONT)
    assert "behind" in rig.expect("Scoring falls behind").detail


def test_analyze_repeats_an_incident_in_which_arrival_times_decide(shared_rig):
    rig = shared_rig
    rig.recover(**RECORDING)
    rig.arm.fault = setting(stamp=0)
    rig.observer.wait_for_verdicts(RATE)
    rig.arm.fault = setting(joints=[], tilt=None, command=None)
    live = rig.expect("A state topic goes silent")
    [bag] = wait_for(lambda: list(rig.graph.folder.glob("**/incidents/*_stale.mcap")), "a bag")
    stops, scores = analyze(rig.model, bag, rig.graph.folder)
    assert [(stop["cause"], stop["detail"]) for stop in stops] == [(live.cause, live.detail)]
    assert len(scores) >= RATE
    assert scores == pytest.approx(recorded_scores(bag), abs=1e-5)


@drill("The disk is full")
def test_a_full_disk(shared_rig, fault):
    rig = shared_rig
    rig.recover(**RECORDING)

    def storage_errors():
        reports = (status for array in rig.diagnostics[-2:] for status in array.status)
        return " ".join(r.message for r in reports if r.level == DiagnosticStatus.ERROR)

    # From here on, each byte that the monitor writes to a file fails.
    resource.prlimit(rig.monitor.pid, resource.RLIMIT_FSIZE, (0, 0))
    rig.expect(fault)
    rig.arm.fault = joint(np.nan)
    rig.expect("NaN")
    wait_for(lambda: "incident was not saved" in storage_errors(), storage_errors)
    assert "latch.json" in storage_errors()

    rig.arm.fault = None
    rig.monitor.interrupt()
    rig.start_monitor(settle_time=30)  # as the next case wants it
    assert "unreadable" in rig.observer.wait_for("STOPPED").detail


@drill("An idle robot repeats itself")
def test_an_idle_robot(shared_rig, fault):
    # CartPole never rests, so its evidence is held by a reset. The input checks stay on.
    rig = shared_rig
    rig.recover(settle_time=30)
    rig.arm.fault = joint(np.nan)
    rig.expect("NaN")
    rig.recover(settle_time=30)
    rig.arm.fault = setting(joints=[dict.fromkeys(JOINTS, 0.0)], tilt=[0.0], command=[0.0])
    rig.expect(fault, steps=2 * RATE)


@drill("The simulator pauses")
def test_a_paused_simulator(shared_rig, fault):
    rig, clock, running = shared_rig, shared_rig.graph.publisher(Clock, "/clock"), Event()

    def simulate(frame):
        running.wait(PATIENCE)
        time = Clock()
        time.clock.sec, time.clock.nanosec = divmod(frame.stamp, 10**9)
        clock.publish(time)

    rig.arm.fault = None
    if rig.monitor:
        rig.observer.rearm()  # a latch would hide the wait for the clock
    rig.start_monitor(use_sim_time=True)
    assert "/clock" in rig.observer.wait_for_heartbeats(5)[-1].detail
    running.set()
    rig.recover(simulate, use_sim_time=True)
    running.clear()
    try:
        assert "/clock" in rig.expect(fault).detail
        longer_than_a_timeout = rig.observer.wait_for_heartbeats(20)
        assert {each.state for each in longer_than_a_timeout} == {"WAITING"}
    finally:
        running.set()
    assert rig.observer.wait_for(*GO, "STOPPED").state in GO
    wait_for_speed(rig.wheels, 1.0)
    assert rig.observer.wait_for_verdicts(10)
    assert rig.observer.statuses[-1].state in GO


@drill("The monitor is killed")
def test_a_killed_monitor(rig, fault):
    rig.monitor.kill()
    rig.monitor.wait()
    rig.expect(fault)


@drill("The monitor is killed and started again")
def test_a_respawned_monitor(shared_rig, fault):
    rig = shared_rig
    if not (rig.monitor and rig.monitor.poll() == -signal.SIGKILL):  # as the last case left it
        rig.recover()
        rig.monitor.kill()
        rig.monitor.wait()
    rig.arm.fault = setting(command=None)  # for the next case
    rig.start_monitor()
    assert "died" in rig.expect(fault).detail


@drill("The command topic is mistyped, and the robot moves")
def test_a_command_that_never_comes(shared_rig, fault):
    rig = shared_rig
    rig.arm.fault = setting(command=None)
    if rig.monitor and rig.observer.statuses[-1].cause != "error":  # it has heard commands
        rig.monitor.interrupt()
    rig.start_monitor()
    rig.observer.rearm()
    rig.observer.wait_for(*GO)
    rig.begin()
    assert "no command has come on /command" in rig.expect(fault).detail


def test_every_row_of_the_table_is_drilled():
    assert set(TABLE) == DRILLED
