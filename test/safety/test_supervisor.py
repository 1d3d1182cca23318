import itertools
import json

import numpy as np
import pytest
from support.models import tiny_model, with_manifest
from support.signals import (
    EPOCH,
    drive,
    drop,
    edit,
    joints,
    make,
    restamp,
    robot_model,
    survey,
    twist,
    with_joints,
)

from ood_monitor.inputs.messages import Message
from ood_monitor.robot.description import dump_description
from ood_monitor.safety.guard import RECOVERY
from ood_monitor.safety.supervisor import Settings, Supervisor
from ood_monitor.scoring.finding import Explanation, Finding
from ood_monitor.scoring.scorer import Scorer

pytest.importorskip("torch")

RUN = drive(8, seed=1)
DRILL = Finding("drift", "degraded", Explanation("a drill"))


def supervise(**settings):
    return Supervisor(Scorer(robot_model()), Settings(**settings))


def play(supervisor, messages, start=0.0, end=np.inf):
    for message in messages:
        if start <= message.arrival - EPOCH < end:
            supervisor.receive(message)
    return supervisor.status


def test_it_waits_for_every_state_but_for_no_command():
    supervisor = supervise()
    assert supervisor.status == ("WAITING", "", "waiting: no message yet from /joints, /body", True)
    assert play(supervisor, RUN[:1]).detail == "waiting: no message yet from /body"
    assert play(supervisor, RUN[1:2]) == (
        "NOMINAL",
        "",
        "not scoring: no command yet on /cmd",
        False,
    )
    assert play(supervisor, RUN[2:]) == ("NOMINAL", "", "", False)
    assert [s.step.nanos for s in supervisor.take_judged()] == [
        10**12 + i * 2 * 10**7 for i in range(1, 400)
    ]


def test_bad_input_before_the_start_latches_nothing():
    messages = edit(
        edit(RUN, with_joints(left=np.nan, right=0), "/joints", end=2), drop, "/cmd", 0.1
    )
    supervisor = supervise()
    assert play(supervisor, messages, end=2).detail == "waiting: /joints: `left.velocity` is nan"
    assert play(supervisor, messages, 2, 2.5).state == "NOMINAL"


def test_silence_holds_at_the_deadline_and_ends_by_itself():
    supervisor = supervise()
    play(supervisor, RUN, end=1)
    for _ in range(3):
        if not supervisor.status.safe_stop:
            supervisor.tick(now := supervisor.deadline + 1e-9)
    assert now == pytest.approx(EPOCH + 1.48, abs=1e-3)
    assert supervisor.status[:2] == ("WAITING", "stale")
    assert not play(supervisor, RUN, 2, 4).safe_stop


def test_a_fault_that_lasts_stops_again_at_once_after_a_reset():
    faulty, supervisor = drive(8, seed=1, weak_from=2), supervise()
    assert play(supervisor, faulty, end=3.5).cause in ("ood", "drift")
    assert supervisor.reset(EPOCH + 3.5)[0]
    assert supervisor.reset(EPOCH + 3.5) == (True, "not stopped, so nothing was cleared")
    assert play(supervisor, faulty, 3.5, 5).state == "STOPPED"


def test_a_reset_is_refused_while_the_robot_could_not_go():
    supervisor = supervise()
    play(supervisor, RUN, end=1)
    supervisor.stop(DRILL, EPOCH + 1)
    accepted, answer = supervisor.reset(EPOCH + 2)
    assert not accepted
    assert "nothing new from /joints" in answer
    assert play(supervisor, RUN, 2, 4).state == "STOPPED"
    supervisor.tick(EPOCH + 4, lag=9)
    assert not supervisor.reset(EPOCH + 4)[0]
    play(supervisor, RUN, 4, 6)
    assert supervisor.reset(EPOCH + 6)[0]


def test_trouble_never_makes_a_degraded_stop_critical():
    supervisor = supervise()
    play(supervisor, RUN, end=1)
    supervisor.stop(DRILL, EPOCH + 1)
    supervisor.receive(Message("/body", EPOCH + 1, twist(EPOCH + 1, z=np.inf)))
    supervisor.tick(EPOCH + 5, lag=4)
    assert supervisor.machine.finding is DRILL


def test_commands_that_ceased_because_of_a_stop_do_not_block_the_reset():
    messages, supervisor = edit(RUN, drop, "/cmd", 1), supervise()
    play(supervisor, messages, end=1)
    assert not supervisor.idle
    supervisor.stop(DRILL, EPOCH + 1)
    play(supervisor, messages, 1, 3)
    assert supervisor.idle
    assert supervisor.reset(EPOCH + 3)[0]
    assert not supervisor.status.safe_stop
    assert play(supervisor, messages, 3, 7)[:2] == ("WAITING", "stale")  # it moves unscored


def test_a_frozen_driver_holds_the_robot_and_is_not_taken_for_its_fault():
    left, right = RUN[297].body.velocity
    messages = edit(RUN, with_joints(left=left, right=right), "/joints", 2, 5)
    supervisor = supervise()
    assert play(supervisor, messages, end=2.9)[:2] == ("WAITING", "stale")
    assert "frozen" in play(supervisor, messages, 2.9, 5).detail
    assert play(supervisor, messages, 5).state == "NOMINAL"


def test_lag_holds_until_scoring_has_kept_up_for_a_while():
    supervisor = supervise(max_lag=0.2)
    play(supervisor, RUN, end=2)
    supervisor.tick(EPOCH + 2, lag=0.3)
    assert play(supervisor, RUN, 2, 1.9 + RECOVERY)[:2] == ("WAITING", "error")
    assert play(supervisor, RUN, 1.9 + RECOVERY, 2.1 + RECOVERY).state == "NOMINAL"


def test_a_robot_that_fails_during_a_hold_is_still_stopped():
    supervisor = supervise()
    for message in drive(4, seed=1, weak_from=2):
        supervisor.tick(message.arrival, lag=9)
        supervisor.receive(message)
    assert supervisor.status.state == "STOPPED"


def test_an_exception_in_scoring_holds_for_as_long_as_it_recurs(monkeypatch):
    supervisor = supervise()
    monkeypatch.setattr(supervisor.scorer, "step", lambda *_, **__: 1 / 0)
    state, cause, detail, safe_stop = play(supervisor, RUN, end=3)
    assert (state, cause, safe_stop) == ("WAITING", "error", True)
    assert "ZeroDivisionError" in detail
    monkeypatch.undo()
    assert play(supervisor, RUN, 3).state == "NOMINAL"


def with_modes(messages, *modes):
    """A supervisor of a model with a `mode`, and `messages` with `modes` in turn among them."""
    text = dump_description(robot_model().description) + "mode: {topic: /mode, field: data}\n"
    model = with_manifest(robot_model(), modes=("unloaded",))
    supervisor = Supervisor(Scorer(model.with_files({"robot.yaml": text.encode()})))
    turns = itertools.cycle(make("std_msgs/String", mode) for mode in modes)
    mixed = edit(messages, lambda m: [m, Message("/mode", m.arrival, next(turns))], "/cmd")
    return supervisor, mixed


def test_a_mode_that_keeps_changing_blinds_nothing():
    faulty, steady = drive(4, seed=1, weak_from=2), supervise()
    supervisor, messages = with_modes(faulty, "original", "", "0")
    assert play(supervisor, messages).state == play(steady, faulty).state == "STOPPED"
    evidence = [[s.verdict.evidence for s in each.take_judged()] for each in (steady, supervisor)]
    assert evidence[0] == evidence[1]


def test_a_misspelt_mode_holds_the_robot():
    state, cause, detail, _ = play(*with_modes(RUN[:90], "orignal"))
    assert (state, cause, "`orignal`" in detail) == ("WAITING", "invalid", True)


def test_shadow_mode_reports_but_never_holds_the_robot():
    supervisor = supervise(shadow=True)
    assert not supervisor.status.safe_stop
    status = play(supervisor, edit(RUN, drop, "/body", 1), end=2)
    assert (status.state, status.cause, status.safe_stop) == ("WAITING", "stale", False)


def test_a_pause_scores_nothing_and_keeps_the_input_checks():
    text = "{time_column: t, state: {columns: x}, monitor_when: {column: z, above: 0.3}}"
    noise = np.random.default_rng(0).normal(size=3000)
    rows = [Message("table", i / 50, {"x": x, "z": 1}) for i, x in enumerate(noise)]
    description, found = survey(text, rows)
    model = tiny_model([found.runs["0"].transitions], description, found.layout)
    supervisor = Supervisor(Scorer(model))
    for i in range(50):
        supervisor.receive(Message("table", i / 50, {"x": 1e6 * i, "z": 0}))
    assert (supervisor.status.state, supervisor.status.safe_stop) == ("PAUSED", False)
    assert not supervisor.take_judged()
    supervisor.tick(2)
    assert supervisor.status.cause == "stale"


def test_a_snapshot_resumes_to_the_same_verdicts():
    faulty, live, resumed = drive(5, seed=1, weak_from=4), supervise(), supervise()
    play(live, faulty, end=3)
    live.take_judged()
    resumed.restore(json.loads(json.dumps(live.snapshot())))
    assert play(resumed, faulty, 3) == play(live, faulty, 3)
    scores = [[s.verdict.score for s in each.take_judged()] for each in (live, resumed)]
    assert scores[1] == pytest.approx(scores[0], abs=1e-5)


@pytest.mark.parametrize("seed", range(15))
def test_no_events_leave_the_robot_free_with_bad_input_or_overdue_scoring(seed, monkeypatch):
    """The oracle knows only when each part last came with a good value, and what came last."""
    random, supervisor = np.random.default_rng(seed), supervise()
    monkeypatch.setattr(supervisor, "weigh", lambda *_: None)  # the values are no robot's
    heard = dict.fromkeys(("left", "right", "/body"), -np.inf)
    bad, overdue, free = set(), False, 0
    now, offset, muted = EPOCH, 0.0, set()
    for _ in range(1500):
        now += random.choice([0.005, 0.0, 0.3, 0.6], p=[0.9, 0.094, 0.004, 0.002])
        event = random.choice(
            ["left", "right", "/body", "/cmd", "tick", "reset", "mute", "jump"],
            p=[0.22, 0.22, 0.22, 0.2, 0.06, 0.065, 0.01, 0.005],
        )
        value = random.choice([random.normal(1, 0.1), np.nan, np.inf], p=[0.998, 0.001, 0.001])
        if event == "tick":
            overdue = random.random() < 0.02
            supervisor.tick(now, lag=float(overdue))
            assert supervisor.status.safe_stop or not overdue
        elif event == "reset":
            supervisor.reset(now)
        elif event in ("mute", "jump") or event in muted:
            offset += random.uniform(-2, 2) * (event == "jump")
            if event == "mute":
                muted = set() if muted else {random.choice(["left", "right", "/body", "/cmd"])}
            continue
        else:
            is_joint = not event.startswith("/")
            body = joints(0, **{event: value}) if is_joint else twist(0, value, value)
            message = Message("/joints" if is_joint else event, now, body)
            supervisor.receive(restamp(message, now + offset))
            if not np.isfinite(value):
                bad.add(event)
                assert supervisor.status.safe_stop
            elif event != "/cmd":
                heard[event] = now
                bad.discard(event)
        assert not supervisor.stopped
        if not supervisor.status.safe_stop:
            free += 1
            assert now - min(heard.values()) <= 0.5 + 1e-9
            assert bad <= {"/cmd"}
    assert free > 50
