"""Which field of which message a model's bounds apply to."""

from math import inf
from types import SimpleNamespace as Fields

import pytest

from ood_monitor.robot.description import parse_description
from ood_monitor.safety import refusals
from ood_monitor.safety.refusals import MessageCheck, RefusedError
from ood_monitor.scoring.commands import Bound

ARM = """
state: [{topic: /joints, joints: [a, b], fields: [velocity, position], names: [va, vb, qa, qb]}]
action:
  - {topic: /jtc, joints: [b, a], fields: [reference.positions], names: [tb, ta], scale: 10}
  - {topic: /base, fields: [twist.linear.x, twist.angular.z], names: [speed, turn]}
limits:
  - {signal: ta, max: 20}
  - {signal: qb, command: tb, within: 3}
  - {signal: turn, min: -1}
  - {signal: speed, max: 1, seconds: 5}
"""


@pytest.fixture
def check(monkeypatch):
    description, check = parse_description(ARM), MessageCheck(lambda: True)
    layout = Fields(
        rate=10,
        state_names=description.state[0].names,
        action_names=("tb", "ta", "speed", "turn"),
        sources=[Fields(width=width) for width in (4, 2, 2)],
        state_encoding=Fields(degrees=(), angles=()),
    )
    trained = dict.fromkeys(layout.action_names, Bound(None, inf, -inf, inf))
    trained |= {"ta": Bound("qa", 15, -inf, 50), "speed": Bound("va", 1, -10, 10)}
    monkeypatch.setattr(refusals, "CommandCheck", lambda _: Fields(bounds=trained))
    check.learn(Fields(description=description, layout=layout), lambda topic: topic == "/base")
    return check


@pytest.mark.parametrize("field", ["position", "data"])
def test_a_joint_is_found_by_name_and_judged_in_the_models_units(check, field):
    check.message(Fields(**{field: [2.0, 0.25, 99]}), ["a", "b", "other"], {"b": 0.0})
    with pytest.raises(RefusedError, match="`ta`: is 21, outside -inf to 20"):
        check.message(Fields(**{field: [2.1]}), ["a"])
    with pytest.raises(RefusedError, match="`tb`: is 4 from the joint's position") as refused:
        check.message(Fields(**{field: [0.5]}), ["b"], {"b": 1.0})
    assert refused.value.signals == ["tb"]


def test_training_bounds_a_jump_and_a_velocity(check):
    check.message(Fields(position=[1.9]), ["a"], {"a": 5.0})
    with pytest.raises(RefusedError, match="`ta`: is 19 from"):
        check.message(Fields(position=[1.9]), ["a"], {"a": 0.0})
    with pytest.raises(RefusedError, match="`speed`: is 11, outside -10 to 10"):
        check.message(Fields(linear=Fields(x=11.0), angular=Fields(z=0.0)))


def test_a_twist_is_checked_but_not_against_a_limit_that_allows_some_seconds(check):
    check.message(Fields(linear=Fields(x=9.0), angular=Fields(z=-1.0)))
    with pytest.raises(RefusedError, match="`turn`"):
        check.message(Fields(linear=Fields(x=0.0), angular=Fields(z=-1.1)))


def test_a_trajectory_may_go_far_but_neither_fast_nor_past_a_limit(check):
    check.path(["b"], [(1.0, [2.9])], {"b": 0.0})
    with pytest.raises(RefusedError, match="`tb`"):
        check.path(["b"], [(0.1, [2.9])], {"b": 0.0})
    with pytest.raises(RefusedError, match="`ta`"):
        check.path(["a"], [(1.0, [1.0]), (9.0, [2.1])], {})
