import json

import numpy as np
import pytest
from support.signals import EPOCH, YAML, drive, feed, header, make, only, survey, values

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.events import Step
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.trajectory import setpoint

ARM = """
state: {topic: /joints, joints: [a, b], fields: position}
action: {topic: /plan, joints: [a, b], fields: [positions, velocities]}
"""
SLIDER = "speed_scale: {topic: /slider, field: data}\n"
NONE = np.empty(0)


def plan(time, *points, names=("a", "b"), stamp=0):
    """Each point is (seconds from the start, positions[, velocities[, accelerations]])."""
    made = []
    for seconds, *given in points:
        arrays = [*(np.array(each, float) for each in given), NONE, NONE, NONE][:4]
        after = make("builtin_interfaces/Duration", *divmod(round(seconds * 1e9), 10**9))
        made.append(make("trajectory_msgs/JointTrajectoryPoint", *arrays, after))
    body = make("trajectory_msgs/JointTrajectory", header(stamp), list(names), made)
    return Message("/plan", EPOCH + time + 1e-6, body)


def slider(time, value):
    return Message("/slider", EPOCH + time - 1e-3, make("std_msgs/Float64", float(value)))


def arm(*others):
    """Three seconds of an arm that is measured at about (1, 2), ten times a second."""
    messages = list(others)
    for k in range(31):
        time, positions = EPOCH + k / 10, np.array([1, 2]) + 1e-9 * k
        body = make("sensor_msgs/JointState", header(time), ["a", "b"], positions, NONE, NONE)
        messages.append(Message("/joints", time, body))
    return sorted(messages, key=lambda message: message.arrival)


def actions(*others, text=ARM):
    """Give the action at each tenth of a second."""
    run = survey(text, arm(*others))[1].runs["0"].transitions
    return dict(
        zip(np.round(run.times - run.times[-1] + 2.9, 1), run.actions.tolist(), strict=True)
    )


def test_one_far_point_is_approached_from_the_measured_position_and_then_held():
    found = actions(plan(0.5, (2, [3, 2])))
    assert min(found) == 0.5
    assert found[1.0] == pytest.approx([1.5, 2, 1, 0], abs=1e-5)
    assert found[2.8] == [3, 2, 0, 0]


@pytest.mark.parametrize("stamped", [False, True])
def test_chunks_of_points_give_each_point_at_its_time(stamped):
    chunks = [
        plan(k / 10, *((n / 10, [k + n, 0]) for n in range(5)), stamp=stamped * (EPOCH + k / 10))
        for k in range(0, 30, 5)
    ]
    assert [each[0] for each in actions(*chunks).values()] == pytest.approx(range(30), abs=1e-3)


def test_a_stamp_says_when_it_starts():
    found = actions(plan(1, (0, [0, 0]), (2, [2, 0]), stamp=EPOCH + 0.5))
    assert found[1.5][0] == pytest.approx(1, abs=1e-5)


def test_a_new_trajectory_goes_on_from_the_setpoint_and_leaves_other_joints_there():
    found = actions(plan(0, (2, [3, 4])), plan(1, (1, [9, 0]), names=("finger", "b")))
    assert found[1.5][:2] == pytest.approx([2, 1.5], abs=1e-5)


def test_an_empty_trajectory_holds_and_a_strangers_is_ignored():
    found = actions(plan(0, (2, [3, 4])), plan(0.5, (1, [7]), names=["finger"]), plan(1, names=[]))
    assert found[2.0] == pytest.approx([2, 3, 0, 0], abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("degree", [1, 3, 5])
def test_points_on_a_polynomial_give_that_polynomial(degree, seed):
    random = np.random.default_rng(seed)
    curve = np.polynomial.Polynomial(random.normal(size=degree + 1))
    times = np.cumsum(random.uniform(0.1, 1, 4))
    given = [curve.deriv(n)(times) if 2 * n < degree else times * np.nan for n in range(3)]
    for time in random.uniform(times[0], times[-1], 5):
        found = setpoint(np.column_stack([times, *given]), time)
        assert found.ravel() == pytest.approx([curve(time), curve.deriv()(time)])


@pytest.mark.parametrize("full", [1, 100])
def test_the_slider_slows_a_trajectory(full):
    found = actions(slider(0, full), plan(0, (2, [3, 2])), slider(1, full / 4), text=ARM + SLIDER)
    assert found[0.5] == pytest.approx([1.5, 2, 1, 0], abs=1e-5)
    assert found[2.0] == pytest.approx([2.25, 2, 0.25, 0], abs=1e-5)


def test_the_slider_scales_commanded_velocities():
    description, found = survey(YAML + SLIDER, [slider(0, 100), *drive(2)])
    whole, half = (
        np.array([step.action for step in feed(run, (description, found.layout))[0]])
        for run in (drive(1), [slider(0, 50), *drive(1)])
    )
    assert half == pytest.approx(whole / 2)


def test_a_point_that_is_not_finite_is_invalid():
    description, found = survey(ARM, arm(plan(0, (2, [3, 2]))))
    [problem] = feed(arm(plan(1, (1, [np.nan, 0]))), (description, found.layout))[1]
    assert (problem.cause, problem.time) == ("invalid", pytest.approx(EPOCH + 1))


def test_a_field_that_the_points_lack_is_refused():
    with pytest.raises(MonitorError, match="positions` is empty"):
        survey(ARM, arm(plan(0, (2, [], [1, 1]))))


def test_a_snapshot_goes_on_along_the_trajectory_and_limits_see_its_setpoints():
    messages = arm(plan(0, (2, [3, 2])))
    description, found = survey(ARM, messages)
    whole, resumed, seen = Inputs(description, found.layout), Inputs(description, found.layout), []
    for message in messages[:10]:
        whole.receive(message)
    resumed.restore(json.loads(json.dumps(whole.snapshot())))
    resumed.check = lambda first, values, _: seen.append(values) if first else None
    for message in messages[10:]:
        whole.receive(message)
        resumed.receive(message)
    assert values(only(Step, resumed.events)) == values(only(Step, whole.events))[8:]
    assert seen == [step.action for step in only(Step, resumed.events)]
