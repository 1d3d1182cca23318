import numpy as np
import pytest

from ood_monitor.progress import silent
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.policy import Policy
from ood_monitor.sim.rollout import play, rollout

torch = pytest.importorskip("torch")

from benchmarks.policies.export import export_policy  # noqa: E402
from benchmarks.policies.ppo import Agent, Recipe  # noqa: E402
from benchmarks.policies.recipes import train_policy  # noqa: E402


@pytest.mark.parametrize(("name", "inputs"), [("lunarlander", None), ("humanoid", 45)])
def test_the_exported_policy_takes_the_agents_likeliest_action(name, inputs, tmp_path):
    environment = find_environment(name)
    states = torch.tensor(rollout(environment, 50, 0).states, dtype=torch.float32)
    torch.manual_seed(0)
    agent = Agent(environment, Recipe(0, inputs=inputs))
    agent.learn_scales(states)
    for parameter in agent.actor[-1].parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    export_policy(agent, environment, tmp_path / "policy.onnx")
    expected = agent.policy(agent.standardise(states)).mode.detach().reshape(50, -1)
    if not environment.discrete:
        expected = expected.clamp(-1, 1) * environment.action_limit
    policy = Policy(environment, tmp_path / "policy.onnx")
    np.testing.assert_allclose([policy(state) for state in states.numpy()], expected, atol=1e-5)


def test_training_learns_to_balance(tmp_path):
    cartpole = find_environment("cartpole")
    train_policy(cartpole, tmp_path, 0, 0.15, silent)
    assert np.median([play(cartpole, seed, tmp_path)[0] for seed in range(3)]) > 100  # chance: 22


def test_training_repeats_from_its_seed(tmp_path):
    for folder in "ab":
        train_policy(find_environment("cartpole"), tmp_path / folder, 1, 0, silent)
    first, second = (path.read_bytes() for path in tmp_path.glob("*/*.onnx"))
    assert first == second
