import shutil

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from typer.testing import CliRunner

from ood_monitor.cli.main import app
from ood_monitor.errors import MonitorError
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.policy import policy_path
from ood_monitor.sim.rollout import rollout


def record(*arguments):
    return CliRunner().invoke(app, ["record", *map(str, arguments)], catch_exceptions=False)


def test_falls_are_listed_and_parameters_can_be_set(tmp_path):
    said = record("cartpole", "-o", tmp_path / "b.npz", "--steps", 99, "--set", "force=0").stdout
    run = rollout(find_environment("cartpole"), 99, 0, fault="force=0")
    assert f"It fell at {run.times[run.starts[1:].argmax()]:.2f}" in said


def test_an_npz_holds_the_run(tmp_path):
    path = tmp_path / "new" / "run.NPZ"
    fault = ("--fault", "force=12", "--fault-at", 30, "--cotd-nominal")
    result = record("CartPole-v1", "-o", path, "--steps", 600, "--seed", 4, *fault)
    assert "600 steps of CartPole-v1 (12.0 s) in 2 episode(s)" in result.stdout
    run = rollout(find_environment("cartpole", cotd=True), 600, 4, fault="force=12", fault_at=30)
    with np.load(path) as saved:
        np.testing.assert_array_equal(saved["next_observations"], run.next_states)
        assert saved["actions"].tolist() == run.actions[:, 0].tolist()
        assert saved["dt"] == 0.02


def test_any_other_name_is_a_bag(tmp_path):
    record("pendulum", "-o", tmp_path / "run", "--steps", 20)
    with AnyReader([tmp_path / "run"]) as bag:
        states = [
            bag.deserialize(raw, connection.msgtype).data
            for connection, _, raw in bag.messages(bag.topics["/gym/state"].connections)
        ]
    np.testing.assert_array_equal(
        states[1:], rollout(find_environment("pendulum"), 20, 0).next_states
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--steps 10 --fault-at 5", "needs a --fault"),
        ("--steps 10 --fault dead --fault-at 10", "the last step is 9"),
        ("--steps 10 --fault wind=3", "no fault `wind`"),
        ("--steps 1000000000000", "at most 25,000,000 steps"),
    ],
)
def test_a_mistake_writes_nothing(arguments, message, tmp_path):
    with pytest.raises(MonitorError, match=message):
        record("cartpole", "-o", tmp_path / "run.npz", *arguments.split())
    assert not list(tmp_path.iterdir())


def test_the_policy_is_never_overwritten(tmp_path):
    policy = shutil.copy(policy_path(find_environment("cartpole")), tmp_path)
    with pytest.raises(MonitorError, match="replace the policy"):
        record("cartpole", "-o", policy, "--policy", policy, "--steps", 5)
