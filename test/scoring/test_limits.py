import json

import numpy as np
import pytest
from support.models import steps_of
from support.plants import cart

from ood_monitor import Monitor, MonitorError
from ood_monitor.proposal.limits import propose_limits
from ood_monitor.robot.description import dump_description, parse_description
from ood_monitor.robot.encoding import Encoding
from ood_monitor.robot.layout import gym_layout
from ood_monitor.robot.limits import Limit
from ood_monitor.scoring.guard import Guard, check_limits
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout

RUN = cart(300, 3)
SPEED = RUN.next_states[:, 0]


def limited(model, *entries):
    text = dump_description(model.description) + f"limits: [{', '.join(entries)}]\n"
    return model.with_files({"robot.yaml": text.encode()})


def first_stop(model, run=RUN):
    """The row and verdict of the first stop, on which `step` and `replay` must agree."""
    verdicts, alarm = steps_of(Monitor(model), run), Monitor(model).replay(run, 40).alarms[0]
    row = [each.stop for each in verdicts].index(True)
    stop = verdicts[row]
    assert (alarm.row, alarm.detail, alarm.signals) == (row, stop.detail, stop.signals)
    assert (stop.cause, stop.kind, stop.severity) == ("limit", "limit", "critical")
    return row, stop


def test_a_bound_stops_a_robot_that_the_model_finds_normal(stored):
    assert not Monitor(stored).replay(RUN).alarms
    row, stop = first_stop(limited(stored, "{signal: speed, max: 1}"))
    assert row == (SPEED > 1).argmax()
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
    assert row == (np.abs(SPEED - RUN.actions[:, 1]) > 2).argmax()
    assert "command `right`; its limit is 2" in stop.detail


def test_limits_hold_while_the_evidence_is_held(stored):
    monitor = Monitor(limited(stored, "{signal: speed, max: 1}"))
    monitor.hold(len(RUN))
    assert steps_of(monitor, RUN)[-1].cause == "limit"


def test_a_lasting_breach_is_repeated_only_after_settling_in_any_pieces(stored):
    monitor = Monitor(limited(stored, "{signal: speed, max: -99}"))
    pieces = (monitor.replay(RUN[at : at + 30], settle=49) for at in range(0, 120, 30))
    rows = [30 * at + alarm.row for at, trace in enumerate(pieces) for alarm in trace.alarms]
    assert rows == [0, 50, 100]


def test_a_snapshot_keeps_the_time_already_spent_past_a_bound(stored):
    model = limited(stored, "{signal: speed, max: -99, seconds: 1}")
    first, second = Monitor(model), Monitor(model)
    steps_of(first, RUN[:15])
    second.restore(json.loads(json.dumps(first.snapshot())))
    assert [each.stop for each in steps_of(second, RUN[15:30])].index(True) == 5


@pytest.mark.parametrize(("degrees", "turn"), [((), 2 * np.pi), ((0,), 360)])
def test_distance_wraps_for_an_angle_and_a_missing_value_passes_nothing(degrees, turn):
    encoding = Encoding(angles=(0,), degrees=degrees)
    layout = gym_layout(["yaw"], ["goal"], False, 10).model_copy(
        update={"state_encoding": encoding}
    )
    guard = Guard([Limit(signal="yaw", command="goal", within=0.1 * turn)], layout)
    yaw, goal = turn * np.array([[0.49, 0.3, np.nan], [-0.49, -0.49, 0]])[..., None]
    assert guard.update(yaw, goal).tolist() == [False, True, False]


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
    assert f"`speed` {(np.diff(SPEED > 1, prepend=0) == 1).sum()} time(s)" in note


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
