import pytest

from ood_monitor.paths import share_dir
from ood_monitor.safety.states import Machine, State, Trigger
from ood_monitor.scoring.finding import Explanation, Finding

WEAK = Finding("drift", "degraded", Explanation("weak"))


def test_the_states_are_those_of_the_message():
    text = (share_dir() / "msg/MonitorStatus.msg").read_text()
    assert {line.partition("=")[2] for line in text.splitlines() if "=" in line} >= set(State)


@pytest.mark.parametrize("trigger", [each for each in Trigger if each is not Trigger.RESET])
def test_only_a_reset_leaves_stopped_and_it_does_not_say_go(trigger):
    machine = Machine()
    machine.on(Trigger.STOP, WEAK)
    machine.on(trigger)
    assert machine.status == ("STOPPED", "drift", "weak", True)
    machine.on(Trigger.RESET)
    assert machine.status == ("WAITING", "", "", True)


def test_the_first_stop_stands_unless_a_worse_one_follows():
    machine, limit = Machine(), Finding("limit", "critical", Explanation("past"))
    for finding, stands in ((WEAK, WEAK), (limit, limit), (WEAK, limit)):
        machine.on(Trigger.STOP, finding)
        assert machine.finding is stands
    machine.on(Trigger.STOP, Finding("ood", "critical", Explanation("later")))
    assert machine.finding is limit


@pytest.mark.parametrize("trigger", Trigger)
def test_shadow_mode_never_asks_for_a_stop(trigger):
    machine = Machine(shadow=True)
    machine.on(trigger, WEAK)
    assert not machine.status.safe_stop
