import json
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from support.models import limited, steps_of
from support.plants import cart
from support.signals import YAML, drive, edit, robot, robot_model, stamp_of, twist, with_joints

from ood_monitor import Monitor, MonitorError
from ood_monitor.proposal.limits import propose_limits
from ood_monitor.robot.description import dump_description, parse_description
from ood_monitor.robot.encoding import Encoding
from ood_monitor.robot.layout import gym_layout
from ood_monitor.robot.limits import Limit
from ood_monitor.safety.limits import Limits, check_limits
from ood_monitor.safety.supervisor import Supervisor
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout

RUN = cart(300, 3)
SPEED = RUN.next_states[:, 0]


def first_stop(model, run=RUN):
    """The row and verdict of the first stop, on which `step` and `scan` must agree."""
    verdicts = steps_of(Monitor(model), run)
    at, breach = Limits(model.description.limits, model.layout).scan(run)[0]
    row = [each.stop for each in verdicts].index(True)
    stop = verdicts[row]
    assert (at, breach.detail, breach.signals) == (row, stop.detail, stop.signals)
    assert (stop.cause, stop.kind, stop.severity) == ("limit", "limit", "critical")
    return row, stop


def twice(passed):
    return (passed[1:] & passed[:-1]).argmax() + 1


def test_a_bound_stops_a_robot_that_the_model_finds_normal(stored):
    assert not steps_of(Monitor(stored), RUN)[-1].stop
    row, stop = first_stop(limited(stored, "{signal: speed, max: 1}"))
    assert row == twice(SPEED > 1)
    assert stop.detail == f"state `speed`: is {SPEED[row]:.6g}, above its limit of 1."
    assert stop.signals == ("speed",)


def test_a_bound_may_be_passed_for_its_seconds(stored):
    row, _ = first_stop(limited(stored, "{signal: speed, min: -0.3, seconds: 0.5}"))
    eleven_in_a_row = np.convolve(SPEED < -0.3, np.ones(11))[: len(RUN)] == 11
    assert row == eleven_in_a_row.argmax() > (SPEED < -0.3).argmax() + 10


def test_a_command_and_the_distance_from_one_can_be_bounded(stored):
    row, stop = first_stop(limited(stored, "{signal: left, max: 1.5}"))
    assert row == (RUN.actions[:, 0] > 1.5).argmax()
    assert stop.detail.startswith("command `left`")
    row, stop = first_stop(limited(stored, "{signal: speed, command: right, within: 2}"))
    assert row == twice(np.abs(SPEED - RUN.actions[:, 1]) > 2)
    assert "command `right`; its limit is 2" in stop.detail


def spike(start, end):
    """The left wheel reports 9 for that time."""
    return edit(drive(3, seed=1), with_joints(left=9.0, right=1.0), "/joints", start, end)


def supervised(messages, text=YAML):
    """A supervisor with a limit on the left wheel, after `messages`. Nothing is scored."""
    description, layout = robot(text + "limits: [{signal: left.velocity, max: 5}]")
    model = robot_model().with_files({"robot.yaml": dump_description(description).encode()})
    model = replace(model, manifest=model.manifest.model_copy(update={"layout": layout}))
    supervisor = Supervisor(Scorer(model))
    supervisor.weigh = Mock(return_value=None)
    for message in messages:
        supervisor.receive(message)
    return supervisor


@pytest.mark.parametrize("silent", [None, "/cmd", "/body"])
def test_every_sample_is_checked_whether_or_not_it_is_scored(silent):
    messages = [message for message in spike(1, 1.03) if message.topic != silent]
    supervisor = supervised(messages)
    assert supervisor.weigh.called == (silent is None)
    assert supervisor.status[:2] == ("STOPPED", "limit")


def test_a_limit_holds_while_monitoring_is_paused():
    when = "monitor_when: {topic: /cmd, field: twist.linear.x, above: 0.6}\n"
    slow = edit(spike(1, 1.03), lambda m: m._replace(body=twist(stamp_of(m))), "/cmd")
    assert supervised(slow[:100], YAML + when).status.state == "PAUSED"
    assert supervised(slow, YAML + when).status.cause == "limit"


def test_one_glitch_breaks_no_limit(stored):
    assert not supervised(spike(1, 1.01)).stopped
    run = cart(100, 3)
    run.next_states[50, 0] = 99
    assert not steps_of(Monitor(limited(stored, "{signal: speed, max: 50}")), run)[-1].stop


def test_a_reset_is_refused_until_the_robot_is_back_within_its_limit():
    messages = spike(1, 2)
    supervisor = supervised(messages[:250])
    assert "above its limit of 5" in supervisor.reset(supervisor.inputs.now)[1]
    for message in messages[250:]:
        supervisor.receive(message)
    assert supervisor.reset(supervisor.inputs.now)[0]


def test_a_snapshot_keeps_the_time_already_spent_past_a_bound(stored):
    first, second = (
        Limits([Limit(signal="speed", max=-99, seconds=1)], stored.layout) for _ in "12"
    )
    assert not first.scan(RUN[:15])
    second.restore(json.loads(json.dumps(first.snapshot())))
    assert [row for row, _ in second.scan(RUN[15:])] == [5]


@pytest.mark.parametrize(("degrees", "turn"), [((), 2 * np.pi), ((0,), 360)])
def test_distance_wraps_for_an_angle_and_a_missing_value_passes_nothing(degrees, turn):
    encoding = Encoding(angles=(0,), degrees=degrees)
    layout = gym_layout(["yaw"], ["goal"], False, 10).model_copy(
        update={"state_encoding": encoding}
    )
    [bound] = Limits([Limit(signal="yaw", command="goal", within=0.1 * turn)], layout).bounds
    yaw, goal = turn * np.array([[0.49, 0.3, np.nan], [-0.49, -0.49, 0]])[..., None]
    assert [bound.passed(bound.gap(*pair)) for pair in zip(yaw, goal, strict=True)] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{signal: sped, max: 1}", "no signal `sped`. Did you mean `speed`.*turn, tilt, left"),
        ("{signal: speed, command: turn, within: 1}", "no command `turn`.*are: left, right"),
        ("{signal: left, command: right, within: 1}", "no state `left`"),
        ("{signal: speed}", "entry 1: give `min`, `max`"),
        ("{signal: speed, within: 1}", "go together"),
        ("{signal: speed, min: 2, max: 1}", r"`min` \(2\) is above"),
        ("{signal: speed, max: .nan}", "`max`"),
        ("{signal: speed, max: 1, for: 2}", "unknown key `for`.*seconds"),
    ],
)
def test_a_mistake_is_explained(stored, entry, message):
    with pytest.raises(MonitorError, match=message):
        Monitor(limited(stored, entry))


def test_training_data_that_breaks_a_limit_is_noted(stored):
    limits = [Limit(signal="speed", max=1), Limit(signal="turn", max=99)]
    [note] = check_limits(limits, stored.layout, [RUN])
    assert (
        f"`speed` {(np.diff((SPEED[1:] > 1) & (SPEED[:-1] > 1), prepend=0) == 1).sum()} time(s)"
        in note
    )


def test_proposed_limits_pass_a_healthy_arm_and_catch_a_jammed_one(stored):
    pytest.importorskip("mujoco")
    arm = find_environment("arm")
    layout = gym_layout(arm.state_names, arm.action_names, False, arm.rate)
    base, text = (
        dump_description(stored.description),
        propose_limits([rollout(arm, 6000, 0)], layout),
    )
    assert not parse_description(base + text).limits
    section = text[text.index("# limits:") :].replace("# ", "")
    limits = parse_description(base + section).limits
    pairs = [(each.signal, each.command) for each in limits if each.command]
    assert pairs == [(f"{joint}_angle", joint) for joint in arm.action_names]
    assert not check_limits(limits, layout, [rollout(arm, 1000, 1)])
    notes = check_limits(limits, layout, [rollout(arm, 500, 1, fault="jam:elbow")])
    assert any("`elbow_angle`" in note for note in notes)
