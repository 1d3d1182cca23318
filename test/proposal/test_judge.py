"""`init` judges signals by what they do, and lists all that it leaves out."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.proposals import proposed, read_back, write_csv

from ood_monitor.errors import MonitorError

T = np.arange(400) / 20
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=len(T))
TARGET = np.sin(1.3 * T)
RAMP = T / 20

KEPT = {
    "ShoulderYaw": np.sin(2 * T),
    "HandIndex": np.cos(T),
    "yaw": 0.99 * np.roll(TARGET, 1),  # named like a heading, but it follows a command
    "lift": RAMP + NOISE / 1000,  # only rises, as its target does
    "elbow": RAMP**2,
    "contact": np.sin(9 * T) > 0,
    "yaw_rate": np.cos(3 * T),
    "id": np.sin(5 * T),  # a motor's direct-axis current
}
LEFT_OUT = {
    "e_wh": (np.cumsum(np.abs(NOISE)), "only grows"),
    "n": (np.arange(len(T)) % 16, "only grows"),
    "sensor_7": (40 - 9 * np.exp(-T / 9) + NOISE / 4, "drifts"),
    "joint_temperatures_0": (27 + (NOISE > 0) / 16, "a temperature"),
    "vbat": (12 - TARGET, "a temperature or a supply"),
    "imu.rpy[2]": (np.sin(T / 2), "a heading"),
    "magnetometer_x": (np.cos(T / 2), "a compass"),
    "fault": (T > 10, "a label"),
    "stage": (T // 8, "a flag or a mode"),
    "spare": (0 * T, "constant"),
}


def test_each_signal_is_kept_or_listed_with_its_reason(tmp_path):
    left = {name: values for name, (values, _) in LEFT_OUT.items()}
    commands = {"cmd_a": TARGET, "cmd_lift": RAMP + NOISE / 100}
    description, text = proposed(write_csv(tmp_path / "log.csv", t=T, **KEPT, **left, **commands))
    assert description.state[0].columns == tuple(KEPT)
    for name, (_, reason) in LEFT_OUT.items():
        assert text.partition(f" {name}")[2].partition("(")[2].startswith(reason), name


def test_a_level_that_differs_between_runs_is_left_out_unless_a_command_sets_it(tmp_path):
    for run, (warmth, goal) in enumerate([(27, 1), (36, 3), (30, 5)]):
        steady = {"a": warmth + NOISE / 9, "b": goal + NOISE / 9, "cmd": goal + 0 * T}
        write_csv(tmp_path / f"run_{run}.csv", t=T, **steady)
    description, text = proposed(tmp_path)
    assert description.state[0].columns == ("b",)
    assert "a (steady within a run, but differs between runs)" in text


@pytest.mark.parametrize(
    "names", [("qx", "qy", "qz", "qw"), ("o0", "o1", "o2", "o3"), ("o3", "o0", "o1", "o2")]
)
def test_an_unmarked_quaternion_gives_its_tilt_whatever_its_sign_and_heading(tmp_path, names):
    def log(name, heading, sign):
        angles = np.c_[heading + 0.3 * TARGET, 0.1 * np.sin(4 * T), 0.1 * np.cos(3 * T)]
        xyzw = sign * Rotation.from_euler("ZYX", angles).as_quat().T
        columns = dict(zip(names, xyzw, strict=True))
        if names[0] == "o3":  # the scalar first
            columns = dict(zip(sorted(names), xyzw[[3, 0, 1, 2]], strict=True))
        return write_csv(tmp_path / name, t=T, **columns)

    description, _ = proposed(log("a.csv", 0.4, 1))
    features = []
    for path in (tmp_path / "a.csv", log("b.csv", 2.5, np.sign(NOISE))):
        _, data = read_back(description, path)
        features.append(data.layout.encode_states(data.runs[str(path)].states))
    np.testing.assert_allclose(*features, atol=1e-6)
    np.testing.assert_allclose(features[0][:, 0], -np.sin(0.1 * np.sin(4 * T[:-1])), atol=1e-6)


def test_a_heading_stays_free_if_one_part_of_it_is_near_a_command(tmp_path):
    xyzw = Rotation.from_euler("ZYX", np.c_[TARGET, np.sin(4 * T) / 9, np.cos(3 * T) / 9]).as_quat()
    columns = dict(zip(("qx", "qy", "qz", "qw"), xyzw.T, strict=True))
    description, _ = proposed(write_csv(tmp_path / "a.csv", t=T, cmd=TARGET / 2, **columns))
    assert description.state[0].ignore_heading


def test_degrees_that_wrap_are_continuous_to_the_detectors(tmp_path):
    angles = {"joint1_deg": 19.9 * np.roll(TARGET, 1) % 360, "target1_deg": 20 * TARGET % 360}
    description, _ = proposed(path := write_csv(tmp_path / "arm.csv", time=T, **angles))
    _, data = read_back(description, path)
    run = data.runs[str(path)]
    sines = data.layout.encode_actions(run.actions)[:, 0]
    np.testing.assert_allclose(sines, np.sin(np.radians(20 * TARGET[:-1])), atol=1e-6)
    assert description.state[0].angle_unit == "deg"

    state = description.state[0].model_copy(update={"angle_unit": "rad"})
    with pytest.raises(MonitorError, match="`angle_unit: deg`"):
        read_back(description.model_copy(update={"state": (state,)}), path)
