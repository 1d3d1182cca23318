import numpy as np
import pytest
from support import robot_bags
from support.proposals import proposed, sources, write_csv
from support.robot_bags import JOINT_STATE, header, waves, write_robot
from typer.testing import CliRunner

from ood_monitor.cli.main import app
from ood_monitor.errors import MonitorError
from ood_monitor.robot.description import parse_description
from ood_monitor.sim.wheeled_base import WHEELS, drive, save

ARRAY, TWIST = "std_msgs/msg/Float64MultiArray", "geometry_msgs/msg/TwistStamped"
TIMES = np.arange(200) / 20


def test_a_wheeled_base_keeps_velocities_and_may_idle(tmp_path):
    save(tmp_path / "bag", drive(10, seed=0))
    description, text = proposed(tmp_path / "bag")
    assert sources(description.state)[:2] == [
        ("/joint_states", *WHEELS, "velocity"),
        ("/odom", "twist.twist.linear.x", "twist.twist.angular.z"),
    ]
    assert sources(description.action) == [("/cmd_vel", "linear.x", "angular.z")]
    assert (description.rate, description.action[0].idle) == (20, (0,))
    for remark in ("without bound", "effort (empty)", "Paired by stamp", "Placed by arrival"):
        assert remark in text


def test_an_arm_is_told_from_its_gripper_and_commanded_by_its_controller(tmp_path):
    description, text = proposed(write_robot(tmp_path / "bag", robot_bags.arm()))
    arm, gripper = description.state
    assert (set(arm.joints), len(arm.fields), description.rate) == (set(robot_bags.ARM), 3, 100)
    assert sources([gripper]) == [("/joint_states", "finger", "position")]
    assert [source.fields for source in description.action] == [("reference.positions",)]
    assert "finger.effort (always NaN" in text


def test_unitree_and_px4_messages(tmp_path):
    go2, _ = proposed(write_robot(tmp_path / "go2", robot_bags.go2()))
    assert sources(go2.action) == [("/lowcmd", "motor_cmd[0:12].q")]
    assert "motor_state[0:12].tau_est" in go2.state[0].fields
    assert go2.rate == 125
    px4, text = proposed(write_robot(tmp_path / "px4", robot_bags.px4()))
    assert px4.state[0].fields == ("velocity", "angular_velocity")
    assert "q[0:4] (a rotation in which only the heading changes)" in text
    assert px4.action[0].allow_nan is True


def test_doubts_are_listed_as_candidates_and_names_stay_text(tmp_path):
    name = "a: #b\nstate: ["

    def samples():
        for now in TIMES:
            angle = (3 * now + np.pi) % (2 * np.pi) - np.pi
            joints = {"name": [name, "on"], "position": [angle, 9 * now], "effort": []}
            yield "/joint_states", JOINT_STATE, now, header(now + 0.8) | joints
            for topic in ("/cmd_vel_nav", "/cmd_vel"):
                yield topic, TWIST, now, header(now) | {"twist": {"linear": {"x": np.sin(now)}}}
            yield "/arm/commands", ARRAY, now, {"data": [*waves(now, 2), np.nan, np.cos(now)]}
            yield "/debug", ARRAY, now, {"data": waves(now, 2)}

    description, text = proposed(write_robot(tmp_path / "bag", samples()))
    assert sources(description.state) == [("/joint_states", name, "position")]
    assert description.state[0].angles
    assert sources(description.action) == [
        ("/cmd_vel", "twist.linear.x"),
        ("/arm/commands", "data[0:2]", "data[3]"),
    ]
    assert "- topic: /cmd_vel_nav" in text
    assert "State or command? - topic: /debug" in text
    assert "another clock, 0.8 s behind" in text


def test_a_bag_with_no_state_lists_its_topics(tmp_path):
    bag = write_robot(tmp_path / "bag", [("/chatter", "std_msgs/msg/String", 0, {"data": "hi"})])
    with pytest.raises(MonitorError, match=r"the topics: /chatter \(std_msgs/msg/String\)"):
        proposed(bag)


def test_columns_are_sorted_by_name_and_by_evidence(tmp_path):
    wave = np.sin(3 * TIMES)
    columns = {"timestamp": 1e6 * TIMES, "x": wave, "y": wave, "vx": wave, "yaw": wave}
    columns |= {"swing": 4 * TIMES % (2 * np.pi), "odo": TIMES + wave / 9, "battery": wave}
    columns |= {
        "range": np.where(wave > 0, wave, np.nan),
        "spare": np.nan * wave,
        "cmd_v": np.cos(7 * TIMES),
    }
    description, _ = proposed(write_csv(tmp_path / "log.csv", **columns))
    (state,), (action,) = description.state, description.action
    assert (state.columns, action.columns) == (("vx", "swing", "range"), ("cmd_v",))
    assert (state.angles, state.allow_nan) == (("swing",), ("range",))
    assert (description.rate, description.time_unit) == (20, "us")


def test_a_table_with_no_times_needs_a_rate(tmp_path):
    path = write_csv(tmp_path / "log.csv", x=np.sin(3 * TIMES), u=np.cos(3 * TIMES))
    with pytest.raises(MonitorError, match="--rate"):
        proposed(path)
    description, _ = proposed(path, rate=50)
    assert (description.rate, sources(description.feeds)) == (50, [("table", "x"), ("table", "u")])


def test_tables_with_different_columns_are_one_run(tmp_path):
    for run in ("07", "17"):
        write_csv(tmp_path / f"gyro_{run}.csv", t=TIMES, wz=np.sin(3 * TIMES))
        write_csv(tmp_path / f"odo_{run}.csv", t=TIMES[::4], curL=np.sin(TIMES[::4]))
    description, _ = proposed(tmp_path)
    assert sources(description.feeds) == [("gyro_*.csv", "wz"), ("odo_*.csv", "curL")]


def test_init_keeps_earlier_edits_and_never_overwrites_its_input(tmp_path):
    path = write_csv(tmp_path / "log.csv", t=TIMES, v=np.sin(3 * TIMES))
    (output := tmp_path / "robot.yaml").write_text("mine")
    result = CliRunner().invoke(app, ["init", str(path), "-o", str(output)])
    assert "1 state and 0 commands at 20 Hz" in result.output
    assert parse_description(output.read_text()).time_column == ("t",)
    assert (tmp_path / "robot.yaml.bak").read_text() == "mine"
    refused = CliRunner().invoke(app, ["init", str(path), "-o", str(path)])
    assert "that is a recording" in str(refused.exception)


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("bags/turtlebot3", "twist.linear.x"),
        ("bags/rover_arm", "effort"),
        ("bags/ros1/example-lz4.bag", "linear.x"),
        ("recordings/crazyflie/normal_flight@0", "motor.m1"),
        ("recordings/husky/SNOW@0-1", "curL"),
        ("logs/px4/sample_appended_multiple.ulg", "control[0:3]"),
        ("recordings/go2/traj_0.csv", "des_dof_pos_0"),
    ],
)
def test_public_recordings(data, path, command):
    description, _ = proposed(data / path)
    assert command in sources(description.action)[0]


def test_a_real_arm_keeps_all_of_its_joints(data):
    pytest.importorskip("pyarrow")
    description, text = proposed(f"{data}/logs/lerobot@0-2")
    assert [len(source.columns) for source in description.feeds] == [26, 26]
    assert "timestamp, frame_index, index, task_index" in text


def base(seconds, silences, waits):
    """A base that halts by itself `waits` seconds after its last command."""
    speed = heard = command = 0.0
    for now in np.arange(20 * seconds) / 20:
        yield "/odom", "nav_msgs/msg/Odometry", now, {"twist": {"twist": {"linear": {"x": speed}}}}
        if not any(start < now < end for start, end in silences):
            heard, command = now, 0.3 + 0.1 * np.sin(now)
            yield "/cmd_vel", "geometry_msgs/msg/Twist", now + 0.004, {"linear": {"x": command}}
        speed += 0.4 * (command * (now - heard < waits) - speed)


@pytest.mark.parametrize(
    ("silences", "waits", "idle", "timeout"),
    [
        ([(5, 5.64)], 0.7, (0,), pytest.approx(0.7, abs=0.06)),
        ([(2, 6), (7, 9)], 0.7, (0,), None),
        ([(2, 6), (7, 9)], np.inf, "hold", None),
    ],
)
def test_a_silent_command_holds_only_if_the_robot_shows_it(
    tmp_path, silences, waits, idle, timeout
):
    (action,) = proposed(write_robot(tmp_path / "bag", base(10, silences, waits)))[0].action
    assert (action.idle, action.timeout) == (idle, timeout)


def test_several_bags_keep_only_what_all_have_alike(tmp_path):
    def samples(day):
        for now in TIMES:
            yield "/state", ARRAY, now, {"data": [*waves(now, 2), 20 + 9 * day + np.sin(9 * now)]}
            if not day:
                yield "/sensors", ARRAY, now, {"data": waves(now, 1)}

    description, text = proposed(*(write_robot(tmp_path / f"day{n}", samples(n)) for n in (0, 1)))
    assert sources(description.feeds) == [("/state", "data[0:2]")]
    assert "data[2] (steady within a run, but differs between runs)" in text
    assert "day1 does not have it" in text
