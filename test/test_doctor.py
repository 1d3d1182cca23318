"""The doctor's findings need no ROS, so they are tested outside test/ros."""

import math
from types import SimpleNamespace as Fields

import pytest

from ood_monitor.inputs.messages import Message
from ood_monitor.robot.description import parse_description
from ood_monitor.robot.layout import Layout, Selection, SourceLayout
from ood_monitor.ros.doctor.signals import diagnose
from ood_monitor.ros.doctor.wiring import NOTE, OK, PROBLEM, Endpoint, Sighting, Topic

JOINTS, IMU = "sensor_msgs/msg/JointState", "sensor_msgs/msg/Imu"
TWIST, STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
STATUS, BOOL = "ood_monitor/msg/MonitorStatus", "std_msgs/msg/Bool"
DESCRIPTION = parse_description("""
state:
  - {topic: /joints, joints: [left, right], fields: [velocity]}
  - {topic: /imu, fields: [yaw]}
action:
  - {topic: /cmd_vel, fields: [speed]}
""")


def source(topic, message_type, path, **more):
    usual = {"width": 1, "rate": 20, "timeout": 0.3, "stamp_path": "stamp"}
    selections = [Selection(path=path)]
    return SourceLayout(
        topic=topic, message_type=message_type, selections=selections, **usual | more
    )


LAYOUT = Layout(
    state_names=("left", "right", "yaw"),
    action_names=("speed",),
    discrete=False,
    rate=20,
    sources=(
        source(
            "/joints", JOINTS, "velocity", joints=("left", "right"), joint_field="name", width=2
        ),
        source("/imu", IMU, "yaw"),
        source("/cmd_vel", TWIST, "speed", stamp_path="", stamped=False),
    ),
)


class Robot:
    """A well-wired base with a gate, for a test to spoil."""

    def __init__(self):
        self.topics, self.messages, self.gates = {}, {}, {}
        self.gates["/gate"] = {"command_in": "/nav", "command_out": "/cmd_vel"}
        self.status = Fields(
            state="NOMINAL", detail="", safe_stop=False, shadow=False, model_hash="abc"
        )
        self.wire("/joints", JOINTS, ["/base"], ["/monitor"])
        self.wire("/imu", IMU, ["/base"], ["/monitor"])
        self.wire("/nav", TWIST, ["/planner"], ["/gate"])
        self.wire("/cmd_vel", TWIST, ["/gate"], ["/base", "/monitor"])
        self.wire("/status", STATUS, ["/monitor"], ["/gate"])
        self.wire("/safe_stop", BOOL, ["/monitor"], [])
        self.send("/joints", name=["right", "left"], velocity=[1.0, 2.0])
        self.send("/imu", yaw=0.0)
        self.send("/cmd_vel", speed=0.0)

    def wire(self, name, type_name, writers, readers, **writer_qos):
        self.topics[name] = Topic(
            name,
            [Endpoint(node, type_name, **writer_qos) for node in writers],
            [Endpoint(node, type_name) for node in readers],
        )

    def send(self, topic, rate=20, offset=0.0, **fields):
        self.messages[topic] = []
        for i in range(round(2 * rate)):
            time = 100 + i / rate
            sec, nanosec = divmod(round(max(time + offset, 0) * 1e9), 10**9)
            body = Fields(stamp=Fields(sec=sec, nanosec=nanosec), **fields)
            self.messages[topic].append(Message(topic, time, body))

    def findings(self, level):
        sighting = Sighting(
            topics=self.topics,
            inputs={key: self.topics[key] for key in DESCRIPTION.topics},
            status=self.topics["/status"],
            safe_stop=self.topics["/safe_stop"],
            seconds=2,
            messages=sorted(
                (m for each in self.messages.values() for m in each), key=lambda m: m.arrival
            ),
            last_status=self.status,
            gates=self.gates,
        )
        found = diagnose(DESCRIPTION, LAYOUT, "abc", sighting)
        return [finding.text for finding in found if finding.level == level]

    def has_one_problem(self, *words):
        (problem,) = self.findings(PROBLEM)
        return all(word in problem for word in words) or pytest.fail(problem)


@pytest.fixture
def robot():
    return Robot()


def test_a_sound_graph_has_nothing_to_change(robot):
    assert robot.findings(PROBLEM) == robot.findings(NOTE) == []
    assert "Listening to the stop: /gate." in robot.findings(OK)


def test_a_monitor_that_scores_nothing_is_not_ok(robot):
    robot.status.detail = "not scoring: no command yet on /cmd_vel"
    assert "not scoring" in robot.findings(NOTE)[0]


def test_a_missing_topic_gets_the_remapping_that_mends_it(robot):
    robot.wire("/imu", IMU, [], ["/monitor"])
    robot.wire("/imu/data", IMU, ["/base"], [])
    robot.send("/imu", rate=0)
    assert robot.has_one_problem("/imu is missing", "-r /imu:=/imu/data")


def test_silent_commands_are_an_idle_robot_and_a_silent_sensor_is_not(robot):
    robot.send("/cmd_vel", rate=0)
    robot.send("/imu", rate=0)
    assert robot.has_one_problem("/imu", "silent")
    assert "idle" in robot.findings(NOTE)[0]


@pytest.mark.parametrize(
    ("topic", "changes", "words"),
    [
        ("/imu", {"yaw": math.nan}, ["`yaw` is nan"]),
        ("/imu", {"pitch": 0.0}, ["not the trained layout", "yaw"]),
        ("/imu", {"yaw": 0.0, "rate": 10}, ["10 Hz, against 20 Hz"]),
        ("/imu", {"yaw": 0.0, "rate": 200}, ["200 Hz, against 20 Hz"]),
        ("/imu", {"yaw": 0.0, "rate": 1}, ["only 2 new samples"]),
        ("/imu", {"yaw": 0.0, "offset": -0.8}, ["offset of -0.80 s", "/joints"]),
        ("/joints", {"name": ["left", "rite"], "velocity": [0, 0]}, ["joints right", "rite"]),
        ("/joints", {"name": ["left", "right"], "velocity": []}, ["0 values for 2 joints"]),
    ],
)
def test_messages_unlike_training(robot, topic, changes, words):
    robot.send(topic, **changes)
    assert robot.has_one_problem(topic, *words)


def test_a_gap_that_would_stop_the_robot(robot):
    del robot.messages["/imu"][10:17]
    assert robot.has_one_problem("gap of 0.40 s")


def test_a_shared_clock_offset_and_lost_stamps_are_notes(robot):
    robot.send("/joints", name=["left", "right"], velocity=[0, 0], offset=-90)
    robot.send("/imu", yaw=0.0, offset=-1000)
    assert robot.findings(PROBLEM) == []
    offset, stamps = robot.findings(NOTE)
    assert "-90.00 s" in offset
    assert "has none now" in stamps


def test_a_gripper_may_share_the_topic_but_a_second_driver_may_not(robot):
    robot.wire("/joints", JOINTS, ["/base", "/other"], ["/monitor"])
    assert robot.has_one_problem("duplicate publishers", "/other")
    wheels = robot.messages["/joints"]
    robot.send("/joints", name=["finger"], velocity=[0.0])
    robot.messages["/joints"] += wheels
    assert robot.findings(PROBLEM) == []


@pytest.mark.parametrize(
    ("wiring", "words"),
    [
        (("/cmd_vel", STAMPED, ["/gate"], ["/base", "/monitor"]), ["has type", "TwistStamped"]),
        (("/cmd_vel", TWIST, ["/gate", "/joy"], ["/base", "/monitor"]), ["/joy", "past the gate"]),
        (("/cmd_vel", TWIST, ["/gate"], ["/monitor", "/rosbag2_recorder"]), ["No robot reads"]),
        (("/nav", TWIST, [], ["/gate"]), ["Nothing publishes /nav", "`command_in`"]),
        (("/imu", IMU, ["/base"], []), ["monitor does not read /imu"]),
        (("/status", STATUS, ["/monitor"], ["/rosbag2_recorder"]), ["Nobody is listening"]),
        (("/status", STATUS, ["/monitor", "/monitor"], ["/gate"]), ["all monitors but one"]),
    ],
)
def test_wiring(robot, wiring, words):
    robot.wire(*wiring)
    assert robot.has_one_problem(*words)


def test_a_reliable_monitor_cannot_hear_a_best_effort_sensor(robot):
    robot.wire("/imu", IMU, ["/base"], ["/monitor", "/viewer"], reliable=False)
    assert robot.has_one_problem("QoS", "/monitor hears nothing from /base", "best_effort")


def test_a_monitor_before_the_gate(robot):
    robot.wire("/cmd_vel", TWIST, ["/planner"], ["/gate", "/monitor"])
    robot.wire("/safe", TWIST, ["/gate"], ["/base"])
    robot.gates["/gate"] = {"command_in": "/cmd_vel", "command_out": "/safe"}
    assert robot.has_one_problem("before the gate", "-r /cmd_vel:=/safe")


def test_a_gate_beside_the_way_from_policy_to_robot(robot):
    robot.gates["/gate"]["command_out"] = "/safe"
    robot.wire("/safe", TWIST, ["/gate"], ["/mux"])
    robot.wire("/cmd_vel", TWIST, ["/planner"], ["/base", "/monitor"])
    assert robot.has_one_problem("/cmd_vel comes from /planner, not through /gate")
    robot.wire("/cmd_vel", TWIST, ["/mux"], ["/base", "/monitor"])
    assert not robot.findings(PROBLEM)


def test_the_robots_own_supervisor_counts_as_listening(robot):
    robot.wire("/status", STATUS, ["/monitor"], [])
    robot.wire("/safe_stop", BOOL, ["/monitor"], ["/supervisor"])
    assert robot.findings(PROBLEM) == []


def test_a_monitor_with_another_model_or_no_heartbeat(robot):
    robot.status.model_hash = "other"
    assert robot.has_one_problem("has not loaded this model")
    robot.status = None
    assert robot.has_one_problem("frozen")


def test_a_gate_is_taken_at_its_word_about_its_reactions(robot):
    robot.gates["/gate"] = {"reactions": "2", "problem 1": "No monitor publishes /status."}
    assert "/gate can deliver all its reactions (2)." in robot.findings(OK)
    robot.gates["/gate"]["problem 2"] = "r.yaml: line 2: Nothing serves /hold."
    assert robot.has_one_problem("/gate: r.yaml: line 2")


def test_a_gate_of_joints_may_read_the_models_state_and_needs_a_robot_on_its_output(robot):
    robot.gates["/gate"] = {"command_in": "/nav", "command_out": "/targets"}
    robot.wire("/joints", JOINTS, ["/base"], ["/monitor", "/gate"])
    robot.wire("/targets", JOINTS, ["/gate"], ["/base"])
    assert not robot.findings(PROBLEM)
    robot.wire("/targets", JOINTS, ["/gate"], [])
    assert robot.has_one_problem("No robot reads /targets")
