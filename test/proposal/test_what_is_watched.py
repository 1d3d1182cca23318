"""The robot is watched, all of it, against the commands that it was really given."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from support.datasets import write_hdf5
from support.proposals import proposed, read_back, sources, write_csv
from support.robot_bags import JOINT_STATE, header, write_robot

from ood_monitor.proposal.propose import load_or_propose

T = np.arange(300) / 25
JOINTS = ["pan", "lift", "elbow"]


def arm(seed):
    """Targets, and the angles that follow them."""
    random = np.random.default_rng(seed)
    goal = np.sin(T[:, None] * random.uniform(1, 3, 3) + random.uniform(0, 6, 3))
    angles = lfilter([0, 0.4], [1, -0.6], goal - goal[0], axis=0) + goal[0]
    return goal, angles + 1e-4 * random.normal(size=goal.shape)


def joints(topic, positions, late=0.0):
    for now, row in zip(T, positions, strict=True):
        yield topic, JOINT_STATE, now + late, header(now) | {"name": JOINTS, "position": row}


def topics(description):
    return [[each.topic for each in role] for role in (description.state, description.action)]


def watched(tmp_path, *streams):
    bag = write_robot(tmp_path / "bag", (sample for each in streams for sample in each))
    return *proposed(bag), bag


@pytest.mark.parametrize(
    ("leader", "follower"), [("/leader", "/follower"), ("/a", "/b"), ("/b", "/a")]
)
def test_the_follower_is_the_robot_whatever_the_arms_are_called(tmp_path, leader, follower):
    goal, angles = arm(0)
    names = [f"{side}/joint_states" for side in (follower, leader)]
    description, _, bag = watched(tmp_path, joints(names[0], angles), joints(names[1], goal))
    assert topics(description) == [names[:1], names[1:]]
    np.testing.assert_allclose(read_back(description, bag)[0]["lift"][-50:], goal[-51:-1, 1])


def test_two_teleoperated_arms_are_both_watched(tmp_path):
    streams = [
        joints(f"/{role}_{side}/joint_states", values)
        for seed, side in enumerate(("left", "right"))
        for role, values in zip(("master", "puppet"), arm(seed), strict=True)
    ]
    assert topics(watched(tmp_path, *streams)[0]) == [
        [f"/{role}_{side}/joint_states" for side in ("left", "right")]
        for role in ("puppet", "master")
    ]


def test_a_second_arm_is_watched_and_a_second_report_of_one_is_not(tmp_path):
    (left_goal, left), (right_goal, right) = arm(0), arm(1)
    streams = {
        "/left/joint_states": left,
        "/right/joint_states": right,
        "/relay/joint_states": np.vstack([left[:1], left[:-1]]),
        "/left/joint_commands": left_goal,
        "/right/joint_commands": right_goal,
    }
    description, text, _ = watched(tmp_path, *(joints(*each) for each in streams.items()))
    assert topics(description) == [list(streams)[:2], list(streams)[3:]]
    assert "/left/joint_states was taken instead" in text


def test_an_arm_that_has_commands_of_its_own_is_no_leader(tmp_path):
    goal, angles = arm(0)
    streams = {"/a/joint_states": angles, "/a/commands": goal}
    streams["/b/joint_states"] = 0.99 * np.vstack([angles[:2], angles[:-2]])
    description, *_ = watched(tmp_path, *(joints(*each) for each in streams.items()))
    assert topics(description) == [["/a/joint_states", "/b/joint_states"], ["/a/commands"]]


def test_a_vector_that_ends_with_the_last_action_keeps_its_commands(tmp_path):
    goal, angles = arm(0)
    arrays = {"observations": np.c_[angles / 4, np.roll(goal, 1, axis=0)], "actions": goal}
    data = load_or_propose([write_hdf5(tmp_path / "a.h5", arrays)], None, rate=25)
    assert (len(data.layout.state_names), len(data.layout.action_names)) == (6, 3)


def test_columns_with_no_telling_names_are_told_by_what_follows_what(tmp_path):
    goal, angles = arm(0)
    columns = {f"{stem}{i}": x[:, i] for stem, x in (("a", angles), ("b", goal)) for i in range(3)}
    description, _ = proposed(write_csv(tmp_path / "a.csv", t=T, **columns))
    assert sources(description.action) == [("table", "b0", "b1", "b2")]
    path = write_csv(tmp_path / "b.csv", t=T, q_act=angles[:, 0], q_des=goal[:, 0])
    assert sources(proposed(path)[0].feeds) == [("table", "q_act"), ("table", "q_des")]


def test_trajectories_are_the_command_and_the_slider_is_no_signal(tmp_path):
    goal, angles = arm(0)

    def commands():
        for row in range(0, len(T), 5):
            points = [
                {"positions": each, "time_from_start": {"nanosec": n * 40_000_000}}
                for n, each in enumerate(goal[row : row + 5])
            ]
            body = header(T[row]) | {"joint_names": JOINTS, "points": points}
            yield "/arm/joint_trajectory", "trajectory_msgs/msg/JointTrajectory", T[row], body
            yield "/ur/speed_scaling", "std_msgs/msg/Float64", T[row], {"data": 100}

    description, _, bag = watched(tmp_path, joints("/joint_states", angles), commands())
    assert sources(description.action) == [("/arm/joint_trajectory", *JOINTS, "positions")]
    assert (description.speed_scale.topic, len(description.state)) == ("/ur/speed_scaling", 1)
    np.testing.assert_allclose(
        read_back(description, bag)[0]["pan"][-50:], goal[-51:-1, 0], 0, 0.13
    )


def poses(topic, places):
    for now, place in zip(T, places, strict=True):
        turn = dict(zip("xyzw", Rotation.from_rotvec(place / 3).as_quat(), strict=True))
        pose = {"position": dict(zip("xyz", place, strict=True)), "orientation": turn}
        yield topic, "geometry_msgs/msg/PoseStamped", now, header(now) | {"pose": pose}


@pytest.mark.parametrize("names", [("/current_pose", "/target_pose"), ("/tcp_pose", "/tcp_cmd")])
def test_a_tool_pose_is_kept_whole_and_a_place_on_the_map_is_not(tmp_path, names):
    goal, reached = arm(0)
    streams = poses(names[0], reached), poses(names[1], goal), poses("/amcl_pose", 9 + arm(5)[1])
    description, *_ = watched(tmp_path, joints("/joint_states", arm(1)[1]), *streams)
    assert topics(description) == [["/joint_states", names[0]], [names[1]]]
    for source in (description.state[1], description.action[0]):
        assert (len(source.fields), source.ignore_heading) == (7, False)
        assert source.quaternions == (("pose.orientation",),)


@pytest.mark.parametrize("ahead", [0, 1])
def test_an_action_that_copies_the_state_is_not_taken_for_a_command(tmp_path, ahead):
    angles = arm(0)[1]
    columns = {f"q{i}": angles[:, i] for i in range(3)}
    columns |= {f"action{i}": np.roll(angles[:, i], -ahead) for i in range(3)}
    data = load_or_propose([path := write_csv(tmp_path / "a.csv", t=T, **columns)], None)
    assert (data.layout.state_names, data.layout.action_names) == (("q0", "q1", "q2"), ())
    assert "only copy the measured state" in " ".join(data.notes)
    description = proposed(path)[0]
    assert data.description == description
    forced = description.state[0].model_copy(update={"columns": ("action0",)})
    _, data = read_back(description.model_copy(update={"action": (forced,)}), path)
    assert "`action0` is only a copy of the state `q0`" in " ".join(data.notes)


def test_every_control_surface_of_a_fixed_wing_counts(tmp_path):
    (surfaces, rates), throttle = arm(0), 0.6 + arm(1)[0][:, 0] / 9

    def samples():
        for row, now in enumerate(T):
            unused, pwm = [np.nan] * 2, 1500 + 400 * np.append(surfaces[row], throttle[row])
            for topic, fields in {
                "sensor_combined": {"accelerometer_m_s2": rates[row]},
                "actuator_motors": {"control": [throttle[row], *unused]},
                "actuator_servos": {"control": [*surfaces[row], *unused]},
                "actuator_outputs": {"output": pwm},
            }.items():
                yield f"/{topic}", f"px4_msgs/msg/{topic.title().replace('_', '')}", now, fields

    assert sources(watched(tmp_path, samples())[0].action) == [
        ("/actuator_motors", "control[0]"),
        ("/actuator_servos", "control[0:3]"),
    ]
    named = dict(zip(("aileron", "elevator", "rudder"), surfaces.T, strict=True))
    path = write_csv(tmp_path / "a.csv", t=T, p=arm(2)[1][:, 0], throttle=throttle, **named)
    assert proposed(path)[0].action[0].columns == ("throttle", *named)
