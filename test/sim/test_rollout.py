import gymnasium
import numpy as np
import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import ENVIRONMENTS, find_environment
from ood_monitor.sim.rollout import advance, episode, play, rollout
from ood_monitor.sim.simulation import Simulation

every_environment = pytest.mark.parametrize("environment", ENVIRONMENTS, ids=lambda each: each.name)


@every_environment
def test_a_nominal_run_is_gymnasiums_own(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run, env = rollout(environment, 600, 3), gymnasium.make(environment.id)
    state, done = env.reset(seed=3)[0], False
    for row, action in enumerate(run.actions):
        assert run.starts[row] == (done or row == 0)
        if done:
            state = env.reset()[0]
        np.testing.assert_array_equal(run.states[row], state)
        state, _, ended, out_of_time, _ = env.step(
            int(action[0]) if environment.discrete else action
        )
        np.testing.assert_array_equal(run.next_states[row], state)
        done = ended or out_of_time
    assert not list(tmp_path.iterdir())


@every_environment
def test_a_run_is_nominal_up_to_its_fault_and_repeatable(environment):
    fault = "noise=0.01,gain=0.5..1,action_noise=0.1,delay=2,push=1,gravity=11"
    nominal = rollout(environment, 30, 1)
    first, second = (rollout(environment, 30, 1, fault=fault, fault_at=20) for _ in range(2))
    np.testing.assert_array_equal(first.next_states, second.next_states)
    differs = (first.next_states != nominal.next_states).any(axis=1)
    assert differs.tolist() == [False] * 20 + [True] * 10


@every_environment
def test_an_episode_can_start_at_a_velocity(environment):
    for name in environment.velocities[:3]:
        column = environment.state_names.index(name)
        fast, slow = (advance(Simulation(environment, start={name: v}), 1) for v in (2.0, -2.0))
        assert fast.states[0, column] == 2
        # The physics carries on from it, give or take one step of the policy.
        assert fast.next_states[0, column] - slow.next_states[0, column] > 1


@pytest.mark.parametrize("name", ["x_velocity", "y_velocity", "angular_velocity"])
def test_the_landers_start_is_in_the_states_units(name):
    lander = find_environment("lunarlander")
    run = episode(lander, 0, fault="dead", start={name: 1.5})
    assert run.next_states[0, lander.state_names.index(name)] == pytest.approx(1.5, abs=0.05)
    assert run.starts.sum() == 1


def test_an_unknown_start_lists_the_velocities():
    with pytest.raises(MonitorError, match=r"`pole_angle`.*cart_velocity, pole_velocity"):
        episode(find_environment("cartpole"), 0, start={"pole_angle": 1.0})


def test_pieces_make_the_whole_run():
    pendulum = find_environment("pendulum")
    simulation = Simulation(pendulum, seed=2)
    pieces = Transitions.join([advance(simulation, steps) for steps in (150, 50, 0, 250)])
    for name, whole in vars(rollout(pendulum, 450, 2)).items():
        np.testing.assert_array_equal(getattr(pieces, name), whole)
    assert np.flatnonzero(pieces.starts).tolist() == [0, 200, 400]
    assert pieces.times[-1] == 22.5


@pytest.mark.parametrize(
    ("name", "least"),
    {
        "cartpole": 500,
        "pendulum": -250,
        "lunarlander": 200,
        "hopper": 2000,
        "halfcheetah": 2000,
        "ant": 2000,
        "humanoid": 500,
    }.items(),
)
def test_the_shipped_policies_do_their_job(name, least):
    assert np.median([play(find_environment(name), seed)[0] for seed in range(3)]) >= least
