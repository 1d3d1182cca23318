import numpy as np
import pytest
from support import timing
from support.signals import EPOCH, YAML, drive, edit, feed, joints, survey, twist, vector

from ood_monitor.inputs.messages import Message


def test_a_tenth_lost_is_no_stop():
    messages = timing.loss(drive(25), np.random.default_rng(0))
    assert not feed(messages)[1]


def cruise(speed, seconds, commanded):
    """A base at one speed. Its rate of turn is only ever noise."""
    noise = np.random.default_rng(0).normal(0, 0.002, (50 * seconds, 3))
    for k, (left, right, turn) in enumerate(noise):
        t = EPOCH + k / 50
        yield Message("/joints", t, joints(t, left=speed + left, right=speed + right))
        yield Message("/body", t, twist(t, z=turn))
        if commanded:
            yield Message("/cmd", t, twist(t, speed))


@pytest.mark.parametrize(("speed", "causes"), [(0, []), (0.1, ["stale"]), (1, ["stale"])])
def test_a_steady_speed_is_motion_and_noise_is_not(speed, causes):
    description, found = survey(YAML, list(cruise(1, 2, commanded=True)))
    problems = feed(cruise(speed, 8, commanded=False), (description, found.layout))[1]
    assert [problem.cause for problem in problems] == causes


def test_the_wait_for_a_slow_condition_is_no_debt():
    text = YAML + 'monitor_when: {topic: /z, field: "data[0]", above: 0.3}'
    high = [Message("/z", EPOCH + 2.4 * k, vector(1)) for k in range(1, 4)]
    messages = edit(drive(8) + high, lambda message: message)
    description, found = survey(text, messages)
    assert not feed(messages, (description, found.layout))[1]


@pytest.mark.parametrize("seed", range(12))
def test_low_coverage_is_blamed_on_what_loses_most_and_not_on_the_last_loss(seed):
    random = np.random.default_rng(seed)
    kept = {"/joints": 0.3, "/body": 0.6, "/cmd": 1}
    messages = [each for each in drive(8) if random.random() < kept[each.topic]]
    assert "states are missing from /joints" in feed(messages)[1][0].detail
