import re
from dataclasses import dataclass

import numpy as np
import pytest
from support.signals import YAML, drive, drop, edit, feed, make, robot, survey, twist, vector

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.messages import Message
from ood_monitor.robot.layout import Layout


@dataclass
class Motor:
    q: float
    dq: float


@dataclass
class LowState:
    motor_state: list
    quaternion: np.ndarray


def repeated(body):
    return [Message("/a", i / 10, body) for i in range(20)]


def first_state(keys, body):
    _, found = survey(f"state: [{{topic: /a, {keys}}}]", repeated(body))
    return found.layout, found.runs["0"].transitions.states[0].tolist()


def test_the_layout_has_short_names_and_survives_json():
    _, layout = robot()
    assert layout.state_names == ("left.velocity", "right.velocity", "/body:twist.angular.z")
    assert layout.action_names == ("twist.linear.x", "/cmd:twist.angular.z")
    assert layout.rate == pytest.approx(50)
    assert Layout.model_validate_json(layout.model_dump_json()) == layout


def test_slices_indices_and_whole_messages():
    body = LowState([Motor(i, -i) for i in range(5)], np.array([1, 0, 0, 0], dtype="float32"))
    keys = 'fields: ["motor_state[1:3].q", "motor_state[-1]", quaternion], quaternions: quaternion'
    layout, state = first_state(keys, body)
    assert state == [1, 2, 4, -4, 1, 0, 0, 0]
    assert layout.state_names[:4] == (
        *("motor_state[1].q", "motor_state[2].q"),
        *("motor_state[-1].q", "motor_state[-1].dq"),
    )
    assert layout.state_encoding.quaternions[0].wxyz == (4, 5, 6, 7)


def test_a_ros_quaternion_ends_with_w():
    point = make("geometry_msgs/Point", 0.0, 0.0, 0.0)
    pose = make("geometry_msgs/Pose", point, make("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0))
    layout, _ = first_state("fields: orientation, quaternions: orientation", pose)
    assert layout.state_encoding.quaternions[0].wxyz == (3, 0, 1, 2)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("right]", "rihgt]", "no joint `rihgt`. Its joints are: left, right."),
        ("[velocity]", "[effort]", "`effort` is empty"),
        (
            "[velocity]",
            "[speed]",
            "`speed` is no field. Its fields are: position, velocity, effort",
        ),
        ("[velocity]", "[name]", "`name` holds no numbers"),
        ("[twist.linear.x,", "[speed.x,", "Its fields are: twist.linear.x, twist.linear.y"),
        ("/body, ", "/body, joints: [a], ", "it names no joints"),
        ("/body, ", "/body, names: [a, b], ", "`names` is for 2 signals, but the source gives 1"),
        ("/body, ", "/body, angles: yaw, ", "`angles` lists `yaw`, which is not selected"),
        ("/body, ", "/body, quaternions: twist, ", "a quaternion is 4 signals"),
        ("/body, ", "/nobody, ", "/nobody has no message"),
        ("/cmd, ", "/cmd, idle: [0, 0, 0], ", "`idle` is for 3 signals"),
        ("/cmd, ", "/cmd, idle: [0, .nan], ", "needs `allow_nan`"),
        ("x, twist.angular.z]", "x], discrete: true", "is `discrete`, but it takes the value"),
        ("state:", "rate: 200\nstate:", "gives only 50 messages a second"),
        ("state:", "episode: run\nstate:", "`run` is no field"),
        ("state:", "monitor_when: {topic: /body, field: twist, above: 0}\nstate:", "one value"),
    ],
)
def test_errors_list_what_is_available(old, new, expected):
    with pytest.raises(MonitorError, match=re.escape(expected)):
        survey(YAML.replace(old, new), drive(1))


@pytest.mark.parametrize("path", ["linear.x", "twist.linear.x"])
def test_a_twist_is_read_with_or_without_its_stamp(path):
    stamped = twist(0, x=3)
    assert [first_state(f"fields: {path}", body)[1] for body in (stamped, stamped.twist)] == [
        [3]
    ] * 2


def test_too_many_signals_are_refused():
    with pytest.raises(MonitorError, match="2,000 signals, and the limit is 1024"):
        first_state("fields: data", vector(*range(2000)))


def test_an_incomplete_first_message_does_not_set_the_width():
    messages = [Message("/a", -0.1, vector()), Message("/a", -0.1, vector(1))]
    _, found = survey("state: {topic: /a, fields: data}", messages + repeated(vector(1, 2)))
    assert found.layout.state_names == ("data[0]", "data[1]")


def test_timeouts_cover_ordinary_gaps_but_not_dropouts():
    messages = edit(edit(drive(12), drop, "/body", 1, 1.38), drop, "/joints", 4, 8)
    _, found = survey(YAML.replace("/cmd, ", "/cmd, timeout: 3, "), messages)
    assert [source.timeout for source in found.layout.sources] == [0.5, 0.8, 3]
    assert any("would hold (stale)" in note for note in found.runs["0"].notes)


@pytest.mark.parametrize(("rate", "noted"), [(10, False), (25, False), (20, True), (49, False)])
def test_the_rate_is_kept(rate, noted):
    _, found = survey(f"rate: {rate}{YAML}", drive(10))
    assert len(found.runs["0"].transitions) == pytest.approx(10 * rate, rel=0.03)
    assert bool(found.notes) == noted


def test_a_fast_source_leads_and_the_slow_one_is_held():
    slow = [Message("slow_*", i / 5, {"v": i}) for i in range(11)]
    fast = [Message("fast_*", i / 100, {"a": i}) for i in range(201)]
    text = "time_column: t\nrate: 100\n"
    text += "state: [{file: slow_*, columns: v}, {file: fast_*, columns: a}]"
    _, found = survey(text, sorted(fast + slow, key=lambda message: message.arrival))
    assert found.runs["0"].transitions.states.tolist() == [[i // 20, i] for i in range(200)]


def test_coarse_stamps_give_way_to_arrival_times():
    messages = [Message("/a", 5 + i / 100, twist(5 + i // 10 / 10, x=i)) for i in range(200)]
    _, found = survey("state: {topic: /a, fields: twist.linear.x}", messages)
    assert found.layout.rate == pytest.approx(100)
    assert len(found.runs["0"].transitions) == 199


def test_a_bursty_source_gives_a_transition_for_each_message():
    messages = [Message("/a", i // 4 * 0.04 + i % 4 * 1e-4, vector(i)) for i in range(400)]
    _, found = survey("state: {topic: /a, fields: data}", messages)
    assert found.layout.rate == pytest.approx(100, rel=0.03)
    assert len(found.runs["0"].transitions) == 399


def test_rclpy_messages_read_like_those_of_rosbags():
    sensor_msgs = pytest.importorskip("sensor_msgs.msg")
    body = sensor_msgs.JointState(name=["b", "a"], position=[1.0, 2.0])
    assert first_state("joints: [a, b], fields: position", body)[1] == [2, 1]
    layout, state = first_state(
        'fields: [orientation, "orientation_covariance[:2]"]', sensor_msgs.Imu()
    )
    assert state == [0, 0, 0, 1, 0, 0]
    assert layout.sources[0].message_type == "sensor_msgs/msg/Imu"


def test_velocities_come_from_the_description_the_definition_or_the_data_and_never_a_name():
    assert robot()[1].velocities == (True,) * 5
    waves = [(np.sin(t), np.cos(t), np.sin(7 * t)) for t in np.arange(500) / 50]
    rows = [
        Message("table", i / 50, {"x": x, "y": v, "vel": other, "said": other, "u": v, "dq": x})
        for i, (x, v, other) in enumerate(waves)
    ]
    text = "{time_column: t, state: {columns: [x, y, vel, said], velocities: said}, "
    layout = survey(text + "action: {columns: [u, dq]}}", rows)[1].layout
    assert layout.velocities == (False, True, False, True, True, False)


@dataclass
class Setpoint:
    velocity: np.ndarray
    __msgtype__ = "px4_msgs/msg/TrajectorySetpoint"


def test_nan_in_a_px4_setpoint_means_not_commanded():
    def run(value):
        setpoints = [Message("/b", i / 10, Setpoint(np.array([value]))) for i in range(20)]
        return sorted(setpoints + repeated(vector(1)), key=lambda message: message.arrival)

    text = "{state: {topic: /a, fields: data}, action: {topic: /b, fields: velocity}}"
    description, found = survey(text, run(0.0))
    steps, problems, _ = feed(run(np.nan), (description, found.layout))
    assert (len(steps), problems) == (19, [])
    assert found.layout.encode_actions(np.array(steps[0].action)).tolist() == [0, 1]
