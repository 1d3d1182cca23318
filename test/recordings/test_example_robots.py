import numpy as np
import pytest
from support import robot_bags

from ood_monitor.paths import share_dir
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.robot.description import load_description
from ood_monitor.sim.wheeled_base import drive, save


def load(name, bag):
    dataset = load_dataset([bag], load_description(share_dir() / "config/robots" / name))
    return dataset.layout, dataset.runs[str(bag)]


def test_the_nav2_base_is_monitored_while_it_idles(tmp_path):
    save(tmp_path / "bag", drive(10, seed=0))
    layout, run = load("nav2_base.yaml", tmp_path / "bag")
    assert layout.action_names == ("forward", "turn")
    assert len(run) > 195
    assert not run.actions[run.times < 2].any()
    assert run.actions[(run.times > 2.2) & (run.times < 4)].all()


def test_the_arm_picks_its_joints_by_name(tmp_path):
    bag = robot_bags.write_robot(tmp_path / "bag", robot_bags.arm())
    _, run = load("ros2_control_arm.yaml", bag)
    assert len(run) > 195
    assert run.next_states[50, :6] == pytest.approx(robot_bags.waves(run.times[50] - 0.03, 6), 1e-4)
    assert run.actions[50] == pytest.approx(robot_bags.waves(run.times[50] - 0.02, 6), 1e-4)


def test_the_go2_uses_twelve_of_its_motor_slots(tmp_path):
    layout, run = load(
        "unitree_go2.yaml", robot_bags.write_robot(tmp_path / "bag", robot_bags.go2())
    )
    assert (run.states.shape[1], layout.action_names[11], round(layout.rate)) == (41, "RL_calf", 50)
    assert len(run) > 95
    assert run.states.std(axis=0).all()


def test_px4_is_monitored_in_the_air_through_nan_and_sign_flips(tmp_path):
    layout, run = load(
        "px4.yaml", robot_bags.write_robot(tmp_path / "bag", robot_bags.px4(logged=True))
    )
    assert run.times[0] == pytest.approx(2, abs=0.15)
    assert len(run) > 36
    assert 0.4 < np.isnan(run.actions[:, 3]).mean() < 0.6
    assert np.abs(run.next_states - run.states).max() > 1
    assert (
        np.abs(layout.encode_states(run.next_states) - layout.encode_states(run.states)).max() < 0.3
    )


def test_px4s_state_is_in_a_default_flight_log(data):
    """This vehicle was not flown by setpoints, so its log has none."""
    pytest.importorskip("pyulog")
    description = load_description(share_dir() / "config/robots/px4.yaml")
    log = data / "logs/px4/sample_log_small.ulg"
    dataset = load_dataset([log], description.model_copy(update={"action": ()}))
    (run,) = dataset.runs.values()
    assert (run.states.shape[1], round(dataset.layout.rate)) == (13, 10)
    assert np.median(run.states[:, 12]) == pytest.approx(-9.8, abs=1)  # gravity
