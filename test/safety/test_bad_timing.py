"""The computer's troubles are never the robot's: a healthy one runs on, and a weak one stops."""

import numpy as np
import pytest
from support import timing
from support.signals import (
    EPOCH,
    drive,
    drop,
    edit,
    feed,
    restamp,
    robot_model,
    stamp_of,
    values,
    with_joints,
)

from ood_monitor.inputs.offline import unbroken
from ood_monitor.safety.supervisor import Supervisor
from ood_monitor.scoring.scorer import Scorer

HEALTHY, WEAK = drive(8, seed=11), drive(8, seed=11, weak_from=6)
CLEAN = {repr(step) for step in values(feed(HEALTHY)[0])}
DELAYS = timing.jitter, timing.separate_jitter, timing.stalls, timing.bursts
CLOCKS = timing.offset, timing.slide, timing.clock_step, timing.late_start


def troubled(messages, troubles, seed):
    random = np.random.default_rng(seed)
    for trouble in troubles:
        messages = trouble(messages, random)
    return messages


def _place(messages, message):
    return next(i for i, each in enumerate(messages) if each.body is message.body)


def run(messages):
    """Return the supervisor, and the time of its stop in a run of 8 s, by counting states."""
    pytest.importorskip("torch")
    supervisor = Supervisor(Scorer(robot_model()))
    for message in unbroken(supervisor.inputs, messages):
        supervisor.receive(message)
        if supervisor.status.state == "STOPPED":
            later = sum(each.topic == "/joints" for each in messages[_place(messages, message) :])
            return supervisor, 8 - later / 50
    return supervisor, None


@pytest.mark.parametrize("trouble", timing.TROUBLES)
def test_each_trouble_leaves_most_transitions_and_makes_none_up(trouble):
    for seed in range(3):
        steps, problems, _ = feed(troubled(HEALTHY, [timing.TROUBLES[trouble]], seed))
        assert not problems
        assert len(steps) > len(CLEAN) / 2
        assert sum(repr(step) not in CLEAN for step in values(steps)) <= 2  # one wrong sample


@pytest.mark.parametrize("seed", range(len(timing.TROUBLES) + 10))
def test_a_healthy_robot_runs_on_and_a_weak_one_is_found(seed):
    random = np.random.default_rng(seed)
    troubles = [*timing.TROUBLES.values()][seed : seed + 1] or [
        random.choice(DELAYS),
        random.choice(CLOCKS),
    ]
    supervisor, time = run(troubled(WEAK, troubles, seed))
    finding = supervisor.machine.finding
    assert 6 < time < 7, finding.known
    assert finding.cause in ("ood", "drift")
    assert finding.explanation.kind != "timing"


@pytest.mark.parametrize("seed", range(4))
def test_timing_that_may_be_too_bad_to_judge_never_stops_a_healthy_robot(seed):
    supervisor, time = run(troubled(HEALTHY, [timing.separate_jitter, timing.loss], seed))
    assert time is None
    assert len(supervisor.take_judged()) > len(CLEAN) / 4


@pytest.mark.parametrize("pace", [0, 0.001, 0.2])
def test_stamps_that_run_too_slowly_are_a_hold_for_coverage(pace):
    slow = edit(HEALTHY, lambda m: restamp(m, EPOCH + pace * (stamp_of(m) - EPOCH)))
    supervisor, _ = run(edit(slow, drop, start=3))
    assert supervisor.status[:2] == ("WAITING", "stale")
    assert supervisor.machine.finding.known.kind == "timing"


@pytest.mark.parametrize("value", [-3.0, 1e300])
def test_one_glitch_neither_stops_nor_holds(value):
    def glitch(message):
        return with_joints(left=value, right=message.body.velocity[1])(message)

    supervisor = Supervisor(Scorer(robot_model()))
    for message in edit(HEALTHY, glitch, "/joints", 1, 1.01):
        supervisor.receive(message)
        assert not supervisor.status.safe_stop or message is HEALTHY[0]
