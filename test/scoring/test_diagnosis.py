import re
from functools import cache

import numpy as np
import pytest
from support.models import cart_model
from support.plants import cart, parts, transitions

from ood_monitor.model.folder import Model
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout


def first_alarm(model, run, at):
    alarm = Scorer(model).replay(run, settle=len(run)).alarms[0]
    assert alarm.row >= at
    return alarm


@cache
def arm_alarm(fault, seed=1):
    run = rollout(find_environment("arm"), 300, seed, fault=fault, fault_at=55)
    return first_alarm(Model.load("arm"), run, 55)


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ({"gain": (0.6, 1)}, "weak", r"command `left`: acts about (3[5-9]|4[0-5])% weaker"),
        ({"gain": (1, 1.5)}, "strong", r"command `right`: acts about (4\d|5\d)% stronger"),
        ({"gain": (1, 0)}, "weak", r"command `right`: has next to no effect"),
        ({"bias": (0, 0.6, 0)}, "bias", r"state `turn`: reads about 0\.[56]\d? too high"),
        ({"stuck": 2}, "stuck", r"state `tilt`: is stuck"),
        ({"late": 2}, "delay", r"command `\w+`: takes effect about (9|10)\d ms later"),
    ],
)
def test_a_carts_fault_is_named_with_its_size(fault, kind, words):
    alarm = first_alarm(cart_model(), cart(600, 7, at=300, **fault), 300)
    assert alarm.kind == kind, alarm.detail
    assert re.match(words, alarm.detail), alarm.detail


@pytest.mark.parametrize(
    ("fault", "kinds", "signal"),
    [
        ("gain:elbow=0.5", ["weak"], "elbow"),
        ("gain:shoulder=0.5", ["weak"], "shoulder"),
        ("jam:elbow", ["stuck", "blocked"], "elbow_angle"),
    ],
)
def test_an_arms_fault_is_named_at_its_joint(fault, kinds, signal):
    alarm = arm_alarm(fault)
    assert (alarm.kind in kinds, alarm.signals[0]) == (True, signal), alarm.detail


def test_a_weak_joints_plot_shows_half_of_the_effort_that_was_asked_for():
    suspect = arm_alarm("gain:elbow=0.5").suspects[0]
    shares = suspect.measured[-3:] / suspect.expected[-3:]
    assert shares == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("seed", range(6))
def test_errors_that_follow_no_fault_blame_no_motor_and_still_give_signals(seed):
    states, actions = parts(cart(200, seed))
    noise = np.random.default_rng(seed).normal(0, 0.3, states[101:].shape)
    states[101:] += noise.cumsum(axis=0) if seed % 2 else noise
    alarm = first_alarm(cart_model(), transitions(states, actions, 20.0), 100)
    assert alarm.kind in ("unknown", "noise", "bias"), alarm.detail
    assert alarm.signals


@pytest.mark.parametrize("name", ["stored", "stored_2"])
def test_an_upgraded_model_names_a_dead_motor(request, name):
    alarm = first_alarm(request.getfixturevalue(name), cart(400, 7, at=300, gain=(1, 0)), 300)
    assert (alarm.kind, alarm.signals[0]) == ("weak", "right")
