"""The fault drill. Each outcome is read from the table in docs/reference.md.

A real monitor and a real gate serve all cases.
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
from support.ros import PATIENCE, wait_for
from support.ros_arm import JOINTS, RATE, Arm
from support.ros_monitor import analyze, recorded_scores
from support.ros_rig import TABLE, Rig

DRILLED = set()


@pytest.fixture(scope="module")
def rig(shared_graph):
    with closing(Arm(shared_graph)) as arm:
        yield Rig(shared_graph, arm)


def drill(*cases):
    """Each case is a row of the table, a fault and, perhaps, words that the detail must hold."""
    DRILLED.update(name for name, *_ in cases)
    return pytest.mark.parametrize("case", cases, ids=_name)


def _name(case):
    return " ".join(part for part in case if isinstance(part, str))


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


@drill(
    ("A state topic or one joint goes silent", setting(tilt=None), "/tilt"),
    ("A state topic or one joint goes silent", without_gripper, "gripper"),
    ("Commands go silent while the robot moves", setting(command=None), "/command"),
)
def test_silence(rig, case):
    rig.drive(timeout=0.5)
    name, rig.arm.fault, words = case
    rig.expect(name, words)
    rig.arm.fault = None
    rig.expect_recovery()


@drill(
    ("A driver repeats one sample", freeze(), "frozen"),
    ("NaN, infinity or a wrong length", joint(np.nan), "elbow"),
    ("NaN, infinity or a wrong length", joint(-np.inf), "inf"),
    ("NaN, infinity or a wrong length", setting(tilt=[0.0, 0.0]), "2 values"),
    ("Most states are lost, or stamps crawl", losing(0.7), "missing"),
    ("Most states are lost, or stamps crawl", crawling, "stamps"),
)
def test_bad_input(rig, case):
    rig.drive()
    name, rig.arm.fault, words = case
    rig.expect(name, words)
    rig.arm.fault = None
    rig.expect_recovery()


@drill(
    ("Joints are shuffled, or split over messages", shuffle, "shuffled"),
    ("Joints are shuffled, or split over messages", split, "split"),
    ("Stamps are zero, or jump back", setting(stamp=0), "zero"),
    ("Stamps are zero, or jump back", jump_back, "back"),
    ("A tenth of the states is lost", losing(0.1), ""),
)
def test_untidy_input(rig, case):
    rig.drive()
    name, rig.arm.fault, _ = case
    since = len(rig.observer.verdicts)
    rig.expect(name)
    verdicts = rig.observer.verdicts[since:]
    assert np.median([x.p_values[x.detectors.index("dynamics")] for x in verdicts]) > 0.001


@drill(("One finite glitch",))
def test_one_glitch(rig, case):
    glitches = [1e300, 50.0]

    def glitch(frame):
        if glitches and rig.arm.steps % 30 == 0:
            frame.joints[0]["elbow"] = glitches.pop()

    rig.drive()
    rig.arm.fault = glitch
    rig.expect(*case, steps=70)
    assert not glitches


@drill(("Input comes at ten times the trained rate",))
def test_fast_input_is_thinned(rig, case):
    rig.drive()
    rig.arm.fault = tenfold
    rig.expect(*case, steps=RATE)
    stamps = [each.header.stamp for each in rig.observer.wait_for_verdicts(10)]
    gaps = np.diff([stamp.sec + stamp.nanosec / 1e9 for stamp in stamps])
    assert np.median(gaps) == pytest.approx(1 / RATE, rel=0.01)


@drill(("A detector fails", "sabotage"))
def test_a_failing_detector(rig, case):
    rig.drive()
    (rig.graph.folder / "raise").touch()
    try:
        rig.expect(*case)
    finally:
        (rig.graph.folder / "raise").unlink()
    rig.expect_recovery()


def test_analyze_repeats_an_incident_in_which_arrival_times_decide(rig):
    rig.drive()
    rig.observer.refuse("first")
    rig.drive(setting(stamp=0))  # its reset begins the incident
    rig.observer.wait_for_verdicts(RATE)
    rig.observer.refuse("second")
    wait_for(
        lambda: len(list(rig.graph.folder.glob("ros_home/*/*/incidents/*_command.mcap"))) == 2,
        "the bags",
    )
    bag = max(rig.graph.folder.glob("ros_home/*/*/incidents/*_command.mcap"))
    stops, scores = analyze(rig.model, bag, rig.graph.folder)
    assert [(stop["cause"], stop["detail"]) for stop in stops] == [("command", "second")]
    assert len(scores) >= RATE
    assert scores == pytest.approx(recorded_scores(bag), abs=1e-5)


@drill(("The disk fills up",))
def test_a_full_disk(rig, case):
    def errors():
        reports = (status for array in rig.diagnostics[-2:] for status in array.status)
        return " ".join(r.message for r in reports if r.level == DiagnosticStatus.ERROR)

    rig.drive()
    # From here on, each byte that the monitor writes to a file fails.
    resource.prlimit(rig.monitor.pid, resource.RLIMIT_FSIZE, (0, 0))
    rig.expect(*case)
    rig.observer.refuse("a stop all the same")
    wait_for(lambda: "incident was not saved" in errors() and "latch.json" in errors(), errors)
    rig.monitor.interrupt()
    rig.start_monitor(max_lag=1)  # as the next case wants it
    assert "unreadable" in rig.observer.wait_for("STOPPED").detail


@drill(("Scoring falls behind", "behind"))
def test_a_stalled_monitor(rig, case):
    rig.drive(max_lag=1)
    rig.monitor.send_signal(signal.SIGSTOP)
    rig.arm.wait_for_steps(2 * RATE)
    since = len(rig.observer.statuses)
    rig.monitor.send_signal(signal.SIGCONT)
    rig.expect(*case)
    # One heartbeat may have been on its way out when the process was frozen.
    rig.observer.wait_for_heartbeats(2)
    assert rig.observer.statuses[since + 1].safe_stop
    rig.expect_recovery()


@drill(("The monitor dies and is started again", "died"))
def test_a_respawned_monitor(rig, case):
    rig.drive(max_lag=1)
    rig.monitor.kill()
    rig.monitor.wait()
    rig.start_monitor()
    rig.expect(*case)
    assert rig.said[-1].severity == "degraded"


@drill(("The simulator pauses", "/clock"))
def test_a_paused_simulator(rig, case):
    clock, running = rig.graph.publisher(Clock, "/clock"), Event()

    def simulate(frame):
        running.wait(PATIENCE)
        time = Clock()
        time.clock.sec, time.clock.nanosec = divmod(frame.stamp, 10**9)
        clock.publish(time)

    running.set()
    rig.drive(simulate, use_sim_time=True)
    running.clear()
    try:
        rig.expect(*case)
    finally:
        running.set()
    rig.expect_recovery()


def test_every_row_of_the_table_is_drilled():
    assert set(TABLE) == DRILLED
