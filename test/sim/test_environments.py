import gymnasium
import numpy as np
import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.sim.environments import ENVIRONMENTS, find_environment
from ood_monitor.sim.plants import make_plant


@pytest.mark.parametrize("environment", ENVIRONMENTS, ids=lambda each: each.name)
def test_the_facts_are_gymnasiums(environment):
    env = make_plant(environment)._env
    names = environment.state_names + environment.action_names
    assert len(set(names)) == len(names)
    assert env.observation_space.shape == (len(environment.state_names),)
    assert gymnasium.spec(environment.id).max_episode_steps == environment.episode_steps
    assert environment.rate == pytest.approx(1 / getattr(env, "dt", 0.02))
    if environment.discrete:
        assert env.action_space.n == environment.choices
    else:
        limits = [environment.action_limit] * len(environment.action_names)
        np.testing.assert_allclose([env.action_space.high, -env.action_space.low], [limits] * 2)


@pytest.mark.parametrize("name", ["hopper", "halfcheetah", "ant", "humanoid"])
def test_a_motor_and_the_states_of_its_joint_share_a_name(name):
    environment = find_environment(name)
    plant = make_plant(environment)
    state = dict(zip(environment.state_names, plant.reset(0), strict=True))
    for motor, joint in zip(environment.action_names, plant._env.model.actuator_trnid, strict=True):
        joint = plant._env.data.joint(joint[0])
        assert state[f"{motor}_angle"] == joint.qpos[0]
        assert state[f"{motor}_velocity"] == joint.qvel[0]


def test_the_humanoids_further_states_are_named_in_order():
    environment = find_environment("humanoid")
    plant = make_plant(environment)
    plant.reset(0)
    action = 0.4 * (np.array(environment.action_names) == "abdomen_y")
    state = dict(zip(environment.state_names, plant.step(action, None)[0], strict=True))
    assert (state["abdomen_y_torque"], state["abdomen_z_torque"]) == (40, 0)
    assert state["left_foot_mass"] == plant._env.model.body("left_foot").mass[0]
    assert state["pelvis_speed_z"] == plant._env.data.body("pelvis").cvel[5]


@pytest.mark.parametrize("name", ["hopper", "Hopper", "Hopper-v5", "HOPPER-V5"])
def test_names_ignore_case_and_version(name):
    assert find_environment(name).id == "Hopper-v5"


def test_an_unknown_name_lists_the_known():
    with pytest.raises(MonitorError, match=r"`Hopper-v4`.*cartpole.*Hopper-v5.*humanoid"):
        find_environment("Hopper-v4")


def test_cotd_nominal_values_are_an_option():
    assert make_plant(find_environment("cartpole", cotd=True))._env.gravity == 10
    assert make_plant(find_environment("cartpole"))._env.gravity == 9.8
    lander = make_plant(find_environment("lunarlander", cotd=True))._env
    assert (lander.enable_wind, lander.wind_power, lander.turbulence_power) == (True, 0.3, 0.3)
