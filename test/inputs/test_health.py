from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from support.signals import (
    EPOCH,
    YAML,
    drive,
    drop,
    edit,
    feed,
    joints,
    only,
    restamp,
    robot,
    stamp_of,
    survey,
    twist,
    vector,
    with_joints,
)

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.events import Outlook
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import Message

RUN = drive(5)


def only_left(message):
    return message._replace(body=joints(stamp_of(message), left=message.body.velocity[0]))


def shortened(message):
    return message._replace(body=replace(message.body, velocity=np.ones(1)))


@pytest.mark.parametrize(
    ("topic", "change", "cause", "delay", "words"),
    [
        ("/joints", drop, "stale", 0.48, "nothing new from /joints for 0.5 s"),
        ("/body", drop, "stale", 0.48, "/body"),
        ("/cmd", drop, "stale", 0.48, "/cmd"),
        ("/joints", only_left, "stale", 0.48, "joint `right` on /joints"),
        ("/joints", lambda m: restamp(m, EPOCH + 1), "stale", 2.0, "the stamps of /joints"),
        ("/joints", with_joints(left=1.1, right=0.9), "stale", 1.0, "/joints repeats one frozen"),
        ("/joints", with_joints(left=0, right=0), "stale", 1.0, "frozen"),
        ("/joints", with_joints(left=1, right=np.nan), "invalid", 0, "`right.velocity` is nan"),
        ("/joints", with_joints(left=-np.inf, right=1), "invalid", 0, "`left.velocity` is -inf"),
        ("/joints", shortened, "invalid", 0, "`velocity` has 1 values for 2 joints"),
        ("/cmd", lambda m: m._replace(body=twist(stamp_of(m), np.nan)), "invalid", 0, "/cmd"),
        ("/body", lambda m: m._replace(body=vector(1)), "invalid", 0, "no field `twist` (it is a"),
    ],
)
def test_each_outage_is_one_problem_and_scoring_resumes(topic, change, cause, delay, words):
    steps, [problem], _ = feed(edit(RUN, change, topic, 1, 3.1))
    assert (problem.cause, problem.time) == (cause, pytest.approx(EPOCH + 1 + delay, abs=0.025))
    assert words in problem.detail
    assert not [step for step in steps if problem.time < step.arrival < EPOCH + 3.1]
    assert sum(step.arrival > EPOCH + 3.1 for step in steps) >= 80
    assert next(step for step in steps if step.arrival > EPOCH + 3.1).start


def test_a_huge_but_finite_value_is_left_to_the_scorer():
    huge = with_joints(left=1e308, right=1e308)
    steps, problems, counts = feed(edit(RUN, huge, "/joints", 1, 1.01))
    assert (problems, counts, steps[49].next_state[0]) == ([], {}, 1e30)


def test_an_allowed_nan_is_a_value():
    setup = robot(YAML.replace("/cmd, ", "/cmd, allow_nan: twist.linear.x, "))
    messages = edit(RUN, lambda m: m._replace(body=twist(stamp_of(m), np.nan)), "/cmd", 1)
    steps, problems, _ = feed(messages, setup)
    assert (len(steps), problems) == (249, [])
    assert np.isnan(steps[-1].action[0])


def test_input_too_slow_to_score_is_stale():
    steps, [problem], _ = feed(drive(4, rate=20))
    assert (steps, problem.cause) == ([], "stale")
    assert "slower than in training" in problem.detail
    assert problem.kind == "timing"


def test_timeouts_can_be_overridden():
    assert not feed(edit(RUN, drop, "/cmd", 1, 2), timeouts={"/cmd": 1.5})[1]
    with pytest.raises(MonitorError, match="It reads: /joints, /body, /cmd"):
        feed(RUN, timeouts={"/odom": 1})


@pytest.mark.parametrize(("lost", "stops"), [(1.2, 0), (5, 1)])
def test_tables_may_end_a_little_apart(lost, stops):
    rows = [Message(key, i / 10, {"x": i}) for i in range(100) for key in ("a*", "b*")]
    text = "{time_column: t, state: [{file: a*, columns: x}, {file: b*, columns: x}]}"
    description, found = survey(text, rows)
    ragged = [row for row in rows if row.topic == "a*" or row.arrival < 10 - lost]
    assert len(feed(ragged, (description, found.layout))[1]) == stops


@pytest.mark.parametrize("command", [0.0, 0.05])
def test_an_idle_robot_may_repeat_itself(command):
    def rest(message):
        t = stamp_of(message)
        bodies = {"/joints": joints(t, left=1e-3, right=0), "/cmd": twist(t, command)}
        return message._replace(body=bodies.get(message.topic, twist(t)))

    assert not feed(edit(RUN, rest, start=1))[1]


def servo(positions, targets):
    ticks = enumerate(zip(positions, targets, strict=True))
    return [Message("table", i / 50, {"q": q, "target": target}) for i, (q, target) in ticks]


SERVO = "{time_column: t, state: {columns: q}, action: {columns: target}}"
SWEEP = np.sin(np.arange(500) / 30)


def test_an_arm_may_hold_a_new_pose_but_not_ignore_a_new_target():
    description, found = survey(SERVO, servo(SWEEP.round(2), SWEEP))
    setup = description, found.layout
    assert not feed(servo([0.7] * 500, [0.71] * 500), setup)[1]
    [problem] = feed(servo([0.7] * 500, [0.7] * 100 + [-0.5] * 400), setup)[1]
    assert problem.time == pytest.approx(3, abs=0.1)


def test_a_sensor_that_sticks_by_nature_is_never_called_frozen():
    coarse = np.repeat([0, 1], 250)
    description, found = survey(SERVO, servo(coarse, SWEEP))
    assert not feed(servo([1] * 500, SWEEP), (description, found.layout))[1]


def grades(messages):
    """Give each change of grade, with its time."""
    inputs = Inputs(*robot())
    for message in messages:
        inputs.receive(message)
    changes = groupby(only(Outlook, inputs.events), lambda outlook: outlook.grade.name)
    return [(grade, round(next(group).time - EPOCH, 1)) for grade, group in changes][1:]


def at_rest(message):
    t = stamp_of(message)
    bodies = {"/joints": joints(t, left=0, right=0), "/body": twist(t)}
    return message._replace(body=bodies[message.topic]) if message.topic in bodies else None


def test_silent_commands_hold_a_robot_until_it_rests():
    assert grades(edit(RUN, drop, "/cmd", 1)) == [("GOOD", 0), ("UNREADY", 1.5)]
    *_, (grade, time) = grades(edit(edit(RUN, drop, "/cmd", 1), at_rest, start=3))
    assert (grade, time) == ("GOOD", pytest.approx(3.9, abs=0.2))


def test_a_hold_for_lost_states_ends_although_the_policy_waits_for_go():
    lossy = edit(drive(8), lambda m: m if stamp_of(m) * 50 % 5 < 0.5 else None, "/joints", 0, 3)
    found = grades(edit(lossy, at_rest, start=3))
    assert [grade for grade, _ in found] == ["GOOD", "PATCHY", "UNREADY", "GOOD"]


def test_a_hold_for_a_command_that_never_came_outlasts_rest():
    found = grades(edit(edit(drive(20), drop, "/cmd"), at_rest, start=3))
    assert [grade for grade, _ in found] == ["GOOD", "PATCHY", "UNREADY"]
