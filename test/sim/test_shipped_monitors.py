import pytest
from support.models import first_stop

from ood_monitor.model.folder import Model
from ood_monitor.ros.demo.cases import demo_cases
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout


def stop_of(name, steps, fault, fault_at):
    run = rollout(find_environment(name), steps, 77, fault=fault, fault_at=fault_at)
    return first_stop(Model.load(name), run)


@pytest.mark.parametrize("name", ["cartpole", "pendulum", "lunarlander", "hopper"])
def test_a_shipped_monitor_lets_its_policy_run_and_stops_the_demos_fault(name):
    assert stop_of(name, 2600, demo_cases()[name]["fault"], 2050) >= 2050


def test_an_elbow_at_97_percent_never_stops_and_one_at_50_stops_within_a_second():
    assert stop_of("arm", 3000, "gain:elbow=0.97", 200) is None
    assert 200 <= stop_of("arm", 400, "gain:elbow=0.5", 200) < 200 + Model.load("arm").layout.rate
