import pytest

from ood_monitor import Monitor
from ood_monitor.ros.demo.cases import demo_cases
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout


@pytest.mark.parametrize("name", ["cartpole", "pendulum", "lunarlander", "hopper"])
def test_a_shipped_monitor_lets_its_policy_run_and_stops_the_demos_fault(name):
    run = rollout(
        find_environment(name), 2600, 77, fault=demo_cases()[name]["fault"], fault_at=2050
    )
    first, *_ = Monitor.load(name).replay(run, settle=len(run)).alarms
    assert first.row >= 2050
    assert first.suspects[0].kind == "command"


@pytest.mark.parametrize("seed", range(4))
def test_a_contact_flag_that_never_moved_is_not_blamed_for_a_fall(seed):
    run = rollout(find_environment("lunarlander"), 400, seed, fault="gain:main=0.3", fault_at=150)
    first, *_ = Monitor.load("lunarlander").replay(run).alarms
    assert "contact" not in first.suspects[0].name
