import numpy as np
import pytest
from support.models import cart_model, steps_of, with_arrays
from support.plants import cart, parts, transitions

from ood_monitor.scoring.scorer import Scorer


def leaving(start, end=None):
    """A cart with a weak motor, whose tilt is far out of range from `start` to before `end`."""
    states, actions = parts(cart(400, 1, at=100, gain=(0.5, 1)))
    states[start:end, 2] += 20
    return transitions(states, actions, 20.0)


@pytest.mark.parametrize("settle", [40, 1000])
def test_a_degraded_stop_becomes_critical_when_the_robot_leaves_its_states(settle):
    first, second, run = Scorer(cart_model()), Scorer(cart_model()), leaving(300)
    verdicts = steps_of(first, run[:250])
    second.restore(first.snapshot())
    verdicts += steps_of(second, run[250:])
    stopped = [each.stop for each in verdicts].index(True)
    expected = [""] * stopped + ["degraded"] * (300 - stopped) + ["critical"] * 100
    assert [each.severity for each in verdicts] == expected
    assert verdicts[-1].detail.startswith(f"{verdicts[stopped].detail} It has become critical: ")

    alarms = Scorer(cart_model()).replay(run, settle).alarms
    assert (alarms[0].row, alarms[0].severity, alarms[0].escalation) == (stopped, "degraded", False)
    worse = next(alarm for alarm in alarms if alarm.severity == "critical")
    assert (worse.row, worse.escalation) == (300, True)


def test_one_wild_sample_does_not_make_a_stop_critical():
    assert steps_of(Scorer(cart_model()), leaving(300, 301))[-1].severity == "degraded"


def test_a_stop_far_outside_is_critical_at_once():
    stop = next(each for each in steps_of(Scorer(cart_model()), leaving(50)) if each.stop)
    assert (stop.severity, "It is critical: state `tilt`" in stop.detail) == ("critical", True)


def test_a_state_that_never_changed_in_training_does_not_count():
    idle = with_arrays(cart_model(), "calibration.npz", ranges=np.array([[-3, -3, 0], [3, 3, 0.0]]))
    assert steps_of(Scorer(idle), leaving(300))[-1].severity == "degraded"
