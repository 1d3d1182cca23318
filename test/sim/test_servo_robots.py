import numpy as np
import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.faults import altered, parse_fault
from ood_monitor.sim.rollout import advance, rollout, trial
from ood_monitor.sim.simulation import Simulation

ARM = find_environment("arm")


@pytest.fixture
def g1(data, monkeypatch):
    monkeypatch.setenv("OOD_MONITOR_DATA", str(data))
    return find_environment("g1")


def signal(run, name, environment=ARM):
    return run.next_states[:, environment.state_names.index(name)]


def at_rest(fault=None):
    """The arm's last readings, noise-free, after it has been held at home for 2 s."""
    simulation = Simulation(altered(ARM, "sensor_noise=0,joint_friction=0"), fault=fault)
    simulation.halt()
    advance(simulation, 100)
    return dict(zip(ARM.state_names, simulation.state, strict=True))


def test_a_payload_adds_its_moment_to_the_measured_effort():
    empty, loaded = at_rest(), at_rest("payload=2")
    wrist = sum(loaded[f"{joint}_angle"] for joint in ("shoulder", "elbow", "wrist_pitch"))
    lever = 0.18 * np.cos(wrist) + 0.03 * np.sin(wrist)
    added = empty["wrist_pitch_effort"] - loaded["wrist_pitch_effort"]
    assert added == pytest.approx(2 * 9.81 * lever, rel=0.05)


def test_a_servo_at_half_its_gain_sags_twice_as_far():
    sound, weak = (at_rest(fault)["elbow_angle"] - 1.3 for fault in (None, "gain:elbow=0.5"))
    assert weak == pytest.approx(2 * sound, rel=0.03)


def test_the_servo_follows_an_encoder_offset_but_not_a_bias():
    sound = at_rest()["base_angle"]
    assert at_rest("offset:base=0.1")["base_angle"] == pytest.approx(sound, abs=1e-3)
    assert at_rest("bias:base_angle=0.1")["base_angle"] == pytest.approx(sound + 0.1, abs=1e-3)


def test_a_jammed_joint_stays_put_until_the_fault_ends():
    elbow = signal(rollout(ARM, 500, 0, fault="jam:elbow,for=300", fault_at=50), "elbow_angle")
    assert np.ptp(elbow[50:350]) < 0.002 < 0.1 < np.ptp(elbow[350:])


def test_latency_is_a_delay_that_can_be_shorter_than_a_step():
    none, half, whole, step = (
        signal(rollout(ARM, 100, 0, fault=fault), "base_angle")
        for fault in (None, "latency=0.01", "latency=0.02", "delay=1")
    )
    np.testing.assert_array_equal(whole, step)
    assert np.abs(half - (none + whole) / 2).max() < 0.1 * np.abs(whole - none).max()


def test_a_fault_acts_on_top_of_an_altered_robot():
    other = altered(ARM, "mass=1.05,latency=0.006")
    own, plain = rollout(ARM, 30, 1), rollout(other, 30, 1)
    faulty = rollout(other, 30, 1, fault="payload=1,gain:elbow=0.5", fault_at=20)
    assert (own.next_states != plain.next_states).any(axis=1).all()
    differs = (faulty.next_states != plain.next_states).any(axis=1)
    assert differs.tolist() == [False] * 20 + [True] * 10


@pytest.mark.parametrize("text", ["gain=0.5", "mass=1.1,ramp=5"])
def test_only_parameters_alter_a_robot(text):
    with pytest.raises(MonitorError, match=r"only parameters.*payload=0"):
        altered(ARM, text)


def test_only_a_servo_can_jam():
    with pytest.raises(MonitorError, match="hopper has no fault `jam`"):
        parse_fault("jam:leg", find_environment("hopper"))


def test_a_halted_arm_stands_still_and_goes_on_without_a_jump():
    simulation = Simulation(ARM)
    advance(simulation, 60)
    simulation.halt()
    held = advance(simulation, 100)
    simulation.halt(False)
    moving = advance(simulation, 150)
    assert np.ptp(held.actions, axis=0).max() == 0
    assert np.ptp(moving.actions, axis=0).max() > 0.2
    assert np.abs(np.diff([held.actions[-1], *moving.actions], axis=0)).max() < 0.05


def test_the_g1_survives_a_shove_and_falls_from_a_hard_one(g1):
    assert trial(g1, 250, 1, "push=150,for=10", 150)[1] is None
    run, fell_at = trial(g1, 250, 1, "push=500,for=10", 150)
    assert 3 < fell_at == run.times[-1] < 4


def test_a_halted_g1_walks_in_place(g1):
    def way(halted):
        simulation = Simulation(g1, seed=1)
        simulation.halt(halted)
        run = advance(simulation, 200)
        assert not simulation.falls
        assert np.ptp(signal(run, "left_knee_angle", g1)[100:]) > 0.2
        return np.hypot(*simulation.plant.position[:2])

    assert way(True) < 0.3 < way(False)


def test_a_tilted_imu_turns_gravity(g1):
    level, tilted = (Simulation(g1, fault=fault).state for fault in (None, "imu_pitch=0.1"))
    assert (tilted - level)[g1.state_names.index("gravity_x")] == pytest.approx(np.sin(0.1))


def test_a_missing_g1_names_the_setting(monkeypatch, tmp_path):
    monkeypatch.setenv("OOD_MONITOR_DATA", str(tmp_path))
    with pytest.raises(MonitorError, match=r"g1_policy.npz: no such file.*OOD_MONITOR_DATA"):
        Simulation(find_environment("g1"))
