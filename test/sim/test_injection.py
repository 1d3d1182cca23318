"""Each fault, read back from a recording through physics written out here."""

import numpy as np
import pytest

from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.policy import Policy
from ood_monitor.sim.rollout import rollout

PENDULUM, CARTPOLE, LANDER = map(find_environment, ("pendulum", "cartpole", "lunarlander"))


def torques(run, gravity=10.0, mass=1.0, length=1.0):
    """The torque that must have acted on the pendulum; NaN where its speed was clipped."""
    acceleration = (run.next_states[:, 2] - run.states[:, 2]) / 0.05
    torque = (acceleration - 1.5 * gravity / length * run.states[:, 1]) * mass * length**2 / 3
    return np.where(abs(run.next_states[:, 2]) < 8, torque, np.nan)


def forces(run, gravity=9.8, cart_mass=1.0, pole_mass=0.1, pole_length=0.5):
    """The force that must have acted on the cart, from its momentum; checks the pole's too."""
    _, _, angle, spin = run.states.T
    _, cart, _, pole = (run.next_states - run.states).T / 0.02
    turning = gravity * np.sin(angle) - cart * np.cos(angle)
    np.testing.assert_allclose(4 / 3 * pole_length * pole, turning, atol=1e-3)
    swing = pole * np.cos(angle) - spin**2 * np.sin(angle)
    return (cart_mass + pole_mass) * cart + pole_mass * pole_length * swing


def assert_same(measured, expected):
    known = ~np.isnan(measured)
    assert known.mean() > 0.5
    np.testing.assert_allclose(measured[known], expected[known], atol=1e-3)


@pytest.mark.parametrize(
    ("fault", "gain"),
    [
        ("gain=0.5", lambda age: 0.5),
        ("dead:motor", lambda age: 0),
        ("gain=0.5,ramp=20", lambda age: 1 - 0.5 * np.minimum((age + 1) / 20, 1)),
        ("dead,for=7", lambda age: age >= 7),
    ],
)
def test_gain_scales_the_torque_but_not_the_recorded_command(fault, gain):
    run, age = rollout(PENDULUM, 400, 1, fault=fault, fault_at=5), np.arange(400) - 5
    assert_same(torques(run), run.actions[:, 0] * np.where(age < 0, 1, gain(age)))


def test_a_range_of_gain_is_drawn_each_step():
    run = rollout(PENDULUM, 2000, 0, fault="gain=0.8..1")
    gains = (torques(run) / run.actions[:, 0])[abs(run.actions[:, 0]) > 0.1]
    quantiles = np.nanquantile(gains, [0, 0.25, 0.5, 1])
    np.testing.assert_allclose(quantiles, [0.8, 0.85, 0.9, 1], atol=0.02)


def test_delay_applies_an_earlier_command_of_the_same_episode():
    run, row = rollout(PENDULUM, 400, 1, fault="delay=3", fault_at=10), np.arange(400)
    source = np.where(row < 10, row, np.maximum(row - 3, row // 200 * 200))
    assert_same(torques(run), run.actions[source, 0])


def test_action_noise_is_a_share_of_the_range():
    run = rollout(PENDULUM, 2000, 0, fault="action_noise=0.05")
    errors = (torques(run) - run.actions[:, 0])[abs(run.actions[:, 0]) < 1]
    assert np.nanstd(errors) == pytest.approx(0.2, rel=0.1)


def test_discrete_action_noise_is_a_random_action_now_and_then():
    run = rollout(CARTPOLE, 3000, 0, fault="action_noise=0.2")
    assert np.mean((forces(run) > 0) != run.actions[:, 0]) == pytest.approx(0.1, abs=0.02)


def test_pendulum_parameters_and_push():
    run = rollout(PENDULUM, 200, 0, fault="gravity=4,mass=2,length=1.5,push=0.3", fault_at=20)[20:]
    assert_same(torques(run, 4, 2, 1.5), run.actions[:, 0] - 0.3 * 1.5 * run.states[:, 0])
    assert abs(rollout(PENDULUM, 200, 0, fault="max_speed=1").next_states[:, 2]).max() == 1


def test_cartpole_parameters_gain_and_push():
    fault = "gravity=12,cart_mass=2,pole_mass=0.3,pole_length=0.7,force=12,gain=0.5,push=1"
    run = rollout(CARTPOLE, 200, 0, fault=fault, fault_at=20)
    assert_same(forces(run[:20]), 20 * run.actions[:20, 0] - 10)
    assert_same(forces(run[20:], 12, 2, 0.3, 0.7), 12 * run.actions[20:, 0] - 6 + 1)


def test_a_parameter_ramps_from_its_nominal_value_and_returns_to_it():
    run = rollout(CARTPOLE, 7, 0, fault="force=14,ramp=4,for=5", fault_at=1)
    assert_same(abs(forces(run)), np.array([10, 11, 12, 13, 14, 14, 10]))


def test_sensor_faults_reach_the_recording_and_the_policy():
    # With the motor dead, the true motion is the same whatever the sensors say.
    truth = rollout(PENDULUM, 600, 0, fault="dead", fault_at=50)
    fault = "dead,noise:cos_angle=0.1,bias:sin_angle=0.2,stuck:angular_velocity"
    run = rollout(PENDULUM, 600, 0, fault=fault, fault_at=50)
    errors = run.next_states - truth.next_states
    assert not errors[:50].any()
    assert errors[50:, 0].std() == pytest.approx(0.1, rel=0.1)
    np.testing.assert_allclose(errors[50:, 1], 0.2)
    assert (run.next_states[50:, 2] == truth.states[50, 2]).all()
    np.testing.assert_array_equal(run.actions, list(map(Policy(PENDULUM), run.states)))


def test_sensor_faults_ramp():
    truth = rollout(PENDULUM, 4, 0, fault="dead,ramp=4")
    biased = rollout(PENDULUM, 1, 0, fault="dead,bias:0=0.4,stuck:2,ramp=4")
    assert biased.states[0, 0] == pytest.approx(truth.states[0, 0] + 0.1)
    assert biased.states[0, 2] == pytest.approx(truth.states[0, 2])
    assert biased.next_states[0, 2] != pytest.approx(biased.states[0, 2])


def change(environment, fault, at, name):
    """How much `fault` changes the state `name` within its first step."""
    runs = (rollout(environment, at + 1, 0, fault=each, fault_at=at) for each in (fault, None))
    faulted, nominal = (run.next_states[at, environment.state_names.index(name)] for run in runs)
    return faulted - nominal


def test_lander_gravity_push_and_wind_start_in_flight():
    assert change(LANDER, "gravity=12", 10, "y_velocity") == pytest.approx(-0.04 / 7.5, rel=0.01)
    assert change(LANDER, "push=5", 10, "x_velocity") == pytest.approx(0.02 / 5, rel=0.1)  # 5 kg
    gust = change(LANDER, "wind=10", 10, "x_velocity")
    assert gust != 0
    assert change(LANDER, "wind=20", 10, "x_velocity") == pytest.approx(2 * gust, rel=0.05)
    assert change(LANDER, "turbulence=5", 10, "angular_velocity") != 0


def test_one_lander_engine_weakens_alone():
    at = int(np.argmax(rollout(LANDER, 200, 0).actions == 2))
    lost = change(LANDER, "dead:main", at, "y_velocity")
    assert lost < -0.02
    assert change(LANDER, "gain:main=0.7", at, "y_velocity") == pytest.approx(0.3 * lost, rel=0.05)
    assert change(LANDER, "dead:left,dead:right", at, "y_velocity") == 0


def test_mujoco_faults():
    hopper = find_environment("hopper")  # it starts in the air, and a step is 8 ms
    assert change(hopper, "gravity=19.81", 0, "z_velocity") == pytest.approx(-0.08, rel=0.01)
    assert change(hopper, "push=100", 0, "x_velocity") > 100 / 16 * 0.008
    halved = change(hopper, "gain=0.5", 20, "leg_velocity")
    assert halved != 0
    assert change(hopper, "torque=0.5", 20, "leg_velocity") == pytest.approx(halved)
    each = "gain:thigh=0.5,gain:leg=0.5,gain:foot=0.5"
    assert change(hopper, each, 20, "leg_velocity") == halved


def test_one_weak_motor_leaves_the_others_as_commanded():
    humanoid = find_environment("humanoid")  # it reports its torques
    faulted, nominal = (
        dict(
            zip(humanoid.state_names, rollout(humanoid, 1, 0, fault=f).next_states[0], strict=True)
        )
        for f in ("gain:abdomen_y=0.7", None)
    )
    for motor in humanoid.action_names:
        ratio = faulted[f"{motor}_torque"] / nominal[f"{motor}_torque"]
        assert ratio == pytest.approx(0.7 if motor == "abdomen_y" else 1)
