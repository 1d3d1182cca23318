from contextlib import suppress

import numpy as np
import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.faults import Effect, parse_fault
from ood_monitor.sim.paper_faults import COTD_RANGES, EDSVM_FAULTS, draw_cotd_alteration

HOPPER = find_environment("hopper")


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("gain=0.7", Effect("gain", None, 0.7)),
        (" Gain : LEG = .7 ,", Effect("gain", 1, 0.7)),
        ("gain:2=0.8..1", Effect("gain", 2, 0.8, 1.0)),
        ("dead:thigh", Effect("gain", 0, 0.0)),
        ("action-noise=0.1", Effect("action_noise", None, 0.1)),
        ("bias:pitch=-1e-2", Effect("bias", 1, -0.01)),
        ("stuck:height", Effect("stuck", 0)),
        ("gravity=20", Effect("gravity", None, 20.0)),
    ],
)
def test_terms(text, effect):
    assert parse_fault(text, HOPPER).effects == (effect,)


def test_strength_ramps_up_and_ends():
    fault = parse_fault("push=1,ramp=4,for=6", HOPPER)
    assert [fault.strength(age) for age in range(-1, 7)] == [0, 0.25, 0.5, 0.75, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wind=1", r"no fault `wind`.*delay=STEPS.*gravity=9.81, torque=1"),
        ("gain:knee=0.7", r"no actuator `knee`.*thigh, leg, foot"),
        ("dead:3", "no actuator `3`"),
        ("bias=1", "names no sensor.*height, pitch"),
        ("gain", r"write `gain\["),
        ("dead=1", r"write `dead\["),
        ("delay:leg=1", "write `delay=STEPS`"),
        ("noise=0..1", r"write `noise\["),
        ("delay=1.5", "whole number from 1 to 1,000"),
        ("noise=-1", "number from 0"),
        ("push=nan", "not `nan`"),
        ("push=1e300", "not `1e300`"),
        ("gain=0,7", "no fault `7`"),
        ("dead:leg,gain:1=2", "twice"),
        ("ramp=10", "changes nothing"),
        ("", "changes nothing"),
    ],
)
def test_a_mistake_is_explained(text, message):
    with pytest.raises(MonitorError, match=message):
        parse_fault(text, HOPPER)


def test_any_text_is_a_fault_or_a_clear_error():
    rng = np.random.default_rng(0)
    pieces = ["gain", "stuck", "ramp", "leg", "²", ":", "=", ",", "..", "1", "-", "\n", "inf"]
    accepted = 0
    for _ in range(5000):
        with suppress(MonitorError):
            accepted += bool(parse_fault("".join(rng.choice(pieces, rng.integers(6))), HOPPER))
    assert 0 < accepted < 5000


def test_the_papers_faults_are_valid():
    for name, faults in EDSVM_FAULTS.items():
        assert all(parse_fault(text, find_environment(name)).effects for text in faults.values())
    for name, ranges in COTD_RANGES.items():
        text = draw_cotd_alteration(name, np.random.default_rng(0))
        effects = parse_fault(text, find_environment(name)).effects
        assert [effect.kind for effect in effects] == list(ranges)
        assert all(ranges[each.kind][0] <= each.value <= ranges[each.kind][1] for each in effects)
