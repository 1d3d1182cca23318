import re

import numpy as np
import pytest
from support.models import cart_model, tiny_model
from support.plants import ARM, arm, cart, signals, transitions

from ood_monitor.scoring.monitor import Monitor


def first_alarm(model, run, at):
    alarm = Monitor(model).replay(run, settle=len(run)).alarms[0]
    assert alarm.row >= at
    return alarm


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ({"gain": (0.7, 1)}, "weak", r"command `left`: .*acts about (2[5-9]|3[0-5])% weaker"),
        ({"gain": (0.6, 0.6)}, "weak", r"command `\w+`: .*weaker .* as do the other commands"),
        ({"gain": (1, 1.5)}, "strong", r"command `right`: .*acts about (4\d|5\d)% stronger"),
        ({"gain": (1, 0)}, "weak", r"command `right`: .*no effect"),
        ({"bias": (0, 0.3, 0)}, "bias", r"state `turn`: .*reads about 0\.[23]\d? too high"),
        ({"stuck": 2}, "stuck", r"state `tilt`: .*stuck"),
        ({"late": 2}, "delay", r"command `\w+`: .*about (9|10)\d ms later"),
    ],
)
def test_the_fault_is_named(stored, fault, kind, words):
    alarm = first_alarm(stored, cart(600, 7, at=300, **fault), 300)
    detail = alarm.detail
    assert alarm.kind == kind, detail
    assert f"`{alarm.signals[0]}`:" in detail
    assert re.match(words, detail), detail
    assert re.search(r"The (dynamics|regime|cotd|edsvm) detector", detail)


@pytest.mark.parametrize("seed", range(8))
def test_noisy_sensors_are_not_confidently_blamed_on_a_command(stored, seed):
    run = cart(200, seed)
    states = np.vstack((run.states, run.next_states[-1]))
    states[101:] += np.random.default_rng(seed).normal(0, 1, states[101:].shape)
    detail = first_alarm(stored, transitions(states, run.actions, 20.0), 100).detail
    assert re.match(r"state `|command `\w+`: probably", detail), detail


def test_commands_that_act_late_are_covered():
    alarm = first_alarm(cart_model(delay=4), cart(900, 8, 4, at=600, gain=(1, 0.7)), 600)
    assert alarm.row < 640
    assert alarm.suspects[0].name == "right"


def test_a_payload_on_a_stiff_servo_arm_is_seen():
    model = tiny_model([arm(6000, 0)], *signals(*ARM), effort=0.5)
    assert not Monitor(model).replay(arm(3000, 1)).alarms
    assert first_alarm(model, arm(500, 2, payload=0.5), 0).suspects[0].name.startswith(ARM[0])
