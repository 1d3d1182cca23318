import json
from functools import partial

import numpy as np
import pytest

import ood_monitor
from ood_monitor import Monitor, MonitorError

gymnasium = pytest.importorskip("gymnasium")
spaces = gymnasium.spaces
cartpole = partial(gymnasium.make, "CartPole-v1", max_episode_steps=6)


def wrap(env, monitor="cartpole", **options):
    return ood_monitor.wrappers.MonitorWrapper(env, monitor, **options)


def expected(seed, steps):
    """The scores of a plain loop that resets by hand."""
    env, monitor, scores = cartpole(), Monitor.load("cartpole"), []
    state, _ = env.reset(seed=seed)
    for step in range(steps):
        next_state, _, _, truncated, _ = env.step(step % 2)
        scores.append(monitor.step(state, step % 2, next_state).score)
        state = next_state
        if truncated:
            state, _ = env.reset()
            monitor.new_episode()
    return scores


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_it_passes_gymnasiums_checker_and_its_spec_makes_it_again():
    from gymnasium.utils.env_checker import check_env

    env = wrap(gymnasium.make("CartPole-v1"), Monitor.load("cartpole"), truncate=True)
    check_env(env, skip_render_check=True)
    text = env.spec.to_json()
    assert json.loads(text)["additional_wrappers"][-1]["kwargs"]["monitor"].endswith("cartpole")
    for spec in (env.spec, gymnasium.envs.registration.EnvSpec.from_json(text)):
        assert gymnasium.make(spec).monitor.model.hash == env.monitor.model.hash


def test_no_reset_of_the_environment_clears_a_stop():
    env = wrap(cartpole(), truncate=True)
    env.reset(seed=0)
    env.unwrapped.state = np.full(4, np.nan)
    assert env.step(0)[3]
    for seed in (None, 0, 1):
        env.reset(seed=seed)
        assert env.step(0)[4]["ood"].stop
    env.monitor.reset()
    assert not env.step(0)[4]["ood"].stop


def test_an_automatic_reset_is_no_transition():
    env = wrap(gymnasium.wrappers.Autoreset(cartpole()))
    env.reset(seed=0)
    scores = [env.step(step % 7 % 2)[4]["ood"].score for step in range(21)]
    assert [score for step, score in enumerate(scores) if step % 7 < 6] == expected(0, 18)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("inside", [False, True])
def test_each_of_a_vector_of_environments_has_a_monitor_of_its_own(mode, inside):
    shared, length = Monitor.load("cartpole"), 7 if mode == "NextStep" else 6
    make = (lambda: wrap(cartpole(), shared)) if inside else cartpole
    env = gymnasium.vector.SyncVectorEnv([make] * 2, autoreset_mode=mode)
    env = env if inside else wrap(env, shared)
    env.reset(seed=[3, 4])
    scores = []
    for step in range(2 * length):
        info = env.step(np.full(2, step % length % 2))[4]
        if step % length < 6:
            verdicts = (info.get("final_info", info) if inside else info)["ood"]
            scores.append([verdict.score for verdict in verdicts])
    assert np.transpose(scores).tolist() == [expected(3, 12), expected(4, 12)]


def test_another_environment_is_refused():
    with pytest.raises(MonitorError, match="observations have 3 values, but the model takes 4"):
        wrap(gymnasium.make("Pendulum-v1"))


BOX = partial(spaces.Box, -9, 9)
SPACE = spaces.Dict(goal=BOX((2,)), observation=BOX((2,)), x=BOX((1,)))
VALUE = {"goal": [1, 2], "observation": [3, 4], "x": [5]}


@pytest.mark.parametrize(
    ("names", "row"),
    [
        ("x observation[0] observation[1] goal[0] goal[1]", [5, 3, 4, 1, 2]),
        ("obs/x obs/observation_0 obs/observation_1 obs/goal_0 obs/goal_1", [5, 3, 4, 1, 2]),
        ("observation.observation[1] observation.goal[0] observation.goal[1]", [4, 1, 2]),
        ("x goal.x goal.y", [5, 1, 2]),
        ("state_0 state_1 state_2 state_3 state_4", [1, 2, 3, 4, 5]),
    ],
)
def test_a_dict_is_matched_by_name(names, row):
    from ood_monitor.spaces import Flattener

    assert Flattener(SPACE, names.split(), "observations")(VALUE).tolist() == row


@pytest.mark.parametrize("names", ["x speed", "x goal[2]", "x goal"])
def test_names_that_match_a_dict_in_part_are_refused(names):
    from ood_monitor.spaces import Flattener

    with pytest.raises(MonitorError, match=r"is not among the environment's .*goal \(2\)"):
        Flattener(SPACE, names.split(), "observations")
