import pytest
from support.signals import feed, survey

from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import parse_description

TURTLEBOT = """
rate: 20
state:
  - {topic: /joint_states, joints: [wheel_left_joint, wheel_right_joint], fields: [velocity]}
  - {topic: /odom, fields: [twist.twist.linear.x, twist.twist.angular.z]}
action:
  - {topic: /cmd_vel, fields: [twist.linear.x, twist.angular.z]}
"""
CRAZYFLIE = """
time_column: t_s
state: {columns: [stateEstimate.vx, stateEstimate.vz, stateEstimate.az]}
action: {columns: [motor.m1, motor.m3]}
monitor_when: {column: stateEstimate.z, above: 0.3}
"""
HUSKY = """
time_column: time
rate: 100
state: [{file: pro_*.csv, columns: [velL, velR]}, {file: imu_*.csv, columns: [wz, az]}]
action: {file: pro_*.csv, columns: [curL, curR]}
"""


def read(text, *paths):
    description = parse_description(text)
    return [list(each.messages(description)) for each in find_recordings(paths, description)]


def test_the_turtlebot_has_two_clocks_and_no_bad_input(data):
    [run] = read(TURTLEBOT, data / "bags/turtlebot3")
    description, found = survey(TURTLEBOT, run[: len(run) * 40 // 63])
    setup = description, found.layout
    assert found.layout.sources[2].skew == pytest.approx(-0.77, abs=0.01)
    steps, problems, _ = feed(run, setup)
    assert (len(steps), problems) == (1253, [])
    assert not any(step.frozen for step in steps)


def test_a_flight_with_longer_gaps_than_in_training_is_not_stale(data):
    folder = data / "recordings/crazyflie/normal_flight"
    smooth, gappy = read(CRAZYFLIE, folder / "E8_log00.csv", folder / "E9_log03.csv")
    description, found = survey(CRAZYFLIE, smooth)
    steps, problems, counts = feed(gappy, (description, found.layout))
    assert (problems, counts["gaps"]) == ([], 3)
    assert 1400 < sum(step.monitored for step in steps) < 1600


def test_a_husky_runs_at_its_imu_rate_although_its_files_end_apart(data):
    folder = data / "recordings/husky/ASPHALT"
    short, ragged = read(HUSKY, folder / "pro_02.csv", folder / "pro_04.csv")
    description, found = survey(HUSKY, short)
    steps, problems, counts = feed(ragged, (description, found.layout))
    assert (found.layout.rate, problems, counts["ended_early"]) == (pytest.approx(100), [], 1)
    assert len(steps) > 4900
