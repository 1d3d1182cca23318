import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ood_monitor.safety.joints import Joints


def at(position, ramp_time=1.0):
    joints = Joints(ramp_time)
    joints.measure(0, [("elbow", position)])
    return joints


def test_the_held_position_does_not_follow_a_sinking_arm():
    joints = at(0.5)
    assert joints.hold(0, ["elbow"]) == {"elbow": 0.5}
    joints.measure(1, [("elbow", 0.4)])
    assert joints.hold(1, ["elbow"]) == {"elbow": 0.5}
    assert joints.hold(1, ["elbow"], afresh=True) == {"elbow": 0.4}


def test_only_measured_joints_are_held():
    joints = at(0.5)
    joints.measure(0, [("elbow", math.nan), ("wrist", math.inf)])
    assert joints.hold(0, ["wrist", "elbow"]) == {"elbow": 0.5}
    assert joints.unmeasured(["wrist", "elbow"]) == ["wrist"]


def test_with_a_dead_sensor_the_last_target_is_held_and_not_an_old_position():
    joints = at(0.0, ramp_time=0)
    joints.steer(0.5, {"elbow": 0.3})
    assert joints.hold(0.5, ["elbow"]) == {"elbow": 0.3}


@pytest.mark.parametrize(
    "move", [lambda j: j.release(["elbow"]), lambda j: j.steer(1, {"elbow": 1})]
)
def test_a_second_stop_holds_a_new_position(move):
    joints = at(0.0)
    joints.hold(0, ["elbow"])
    move(joints)
    joints.measure(5, [("elbow", 1.0)])
    assert joints.hold(5, ["elbow"]) == {"elbow": 1.0}


def test_the_blend_starts_at_the_first_command_from_where_the_robot_is_then():
    joints = at(0.0, ramp_time=2)
    joints.hold(0, ["elbow"])
    joints.measure(60, [("elbow", 1.0)])
    sent = [joints.steer(now, {"elbow": 3.0})["elbow"] for now in (60, 60.5, 61, 62, 70)]
    assert sent == [1, 1.5, 2, 3, 3]


def test_a_path_that_starts_at_the_robot_is_not_changed():
    joints, path = at(0.25), [0.25, 0.5, -0.5]
    assert [joints.plan(0, {"elbow": x}, i / 4)["elbow"] for i, x in enumerate(path)] == path


ANGLE = st.floats(-3, 3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(ANGLE, ANGLE, st.lists(st.floats(-0.1, 0.1), min_size=21, max_size=25))
def test_a_blend_has_no_jump_and_stays_between_the_robot_and_its_target(start, first, moves):
    joints, targets = at(start), [first + sum(moves[:i]) for i in range(len(moves))]
    sent = [joints.steer(i / 20, {"elbow": x})["elbow"] for i, x in enumerate(targets)]
    assert (sent[0], sent[-1]) == (pytest.approx(start), targets[-1])
    assert all(abs(b - a) <= 0.1 + abs(first - start) / 20 + 1e-9 for a, b in pairwise(sent))
    assert all(min(start, x) <= y <= max(start, x) for x, y in zip(targets, sent, strict=True))
