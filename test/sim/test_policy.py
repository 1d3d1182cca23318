import numpy as np
import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.sim.arm import PickAndPlace
from ood_monitor.sim.environments import ENVIRONMENTS, find_environment
from ood_monitor.sim.policy import Policy, make_controller, policy_path
from ood_monitor.sim.rollout import rollout


@pytest.mark.parametrize("environment", ENVIRONMENTS, ids=lambda each: each.name)
def test_other_peoples_policies_run_within_the_action_space(environment, data):
    actions = rollout(environment, 100, 0, data / "policies").actions
    assert actions.std(axis=0).any()
    assert abs(actions).max() <= max(environment.action_limit, environment.choices - 1)


def test_a_missing_corrupt_or_foreign_policy_is_explained(tmp_path):
    hopper, path = find_environment("hopper"), tmp_path / "Hopper-v5.onnx"
    with pytest.raises(MonitorError, match=r"Hopper-v5.onnx: no such file"):
        Policy(hopper, tmp_path)
    for content in (b"", b"words", policy_path(find_environment("pendulum")).read_bytes()):
        path.write_bytes(content)
        with pytest.raises(MonitorError, match=r"not a policy for Hopper-v5.*batch x 11.*3 values"):
            Policy(hopper, path)


def test_a_command_that_is_not_a_number_is_refused():
    with pytest.raises(MonitorError, match="it gave NaN"):
        Policy(find_environment("pendulum"))(np.full(3, np.nan))


def test_a_folder_of_other_policies_leaves_a_robot_its_own_controller(tmp_path):
    arm = find_environment("arm")
    assert policy_path(arm, tmp_path) == policy_path(arm)
    assert isinstance(make_controller(arm, tmp_path, 0), PickAndPlace)
    with pytest.raises(MonitorError, match=r"Hopper-v5\.onnx: no such file"):
        policy_path(find_environment("hopper"), tmp_path)
