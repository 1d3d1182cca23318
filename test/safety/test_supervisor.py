import json

import numpy as np
import pytest
from support.signals import (
    EPOCH,
    drive,
    drop,
    edit,
    joints,
    restamp,
    robot_model,
    stamp_of,
    survey,
    twist,
    with_joints,
)

from ood_monitor.inputs.messages import Message
from ood_monitor.safety.supervisor import Settings, Supervisor
from ood_monitor.scoring.monitor import Monitor

pytest.importorskip("torch")

RUN = drive(8, seed=1)


def supervise(**settings):
    return Supervisor(Monitor(robot_model()), Settings(**settings))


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


def test_silence_stops_at_the_deadline_and_stays_latched():
    supervisor = supervise()
    play(supervisor, RUN, end=1)
    for _ in range(3):
        if not supervisor.status.safe_stop:
            supervisor.tick(now := supervisor.deadline + 1e-9)
    assert now == pytest.approx(EPOCH + 1.48, abs=1e-3)
    assert supervisor.reset(EPOCH + 2) == (False, "refused: nothing new from /joints for 0.5 s")
    assert play(supervisor, RUN, 2, 3)[:2] == ("STOPPED", "stale")
    assert supervisor.reset(EPOCH + 3)[0]
    assert play(supervisor, RUN, 3).state == "NOMINAL"


def test_evidence_is_held_for_the_settling_time_and_input_checks_are_not():
    faulty, supervisor = drive(8, seed=1, weak_from=2), supervise(settle_time=2)
    assert play(supervisor, faulty, end=3).cause in ("ood", "drift")
    assert supervisor.reset(EPOCH + 3)[0]
    assert not play(supervisor, faulty, 3, 4.9).safe_stop
    assert supervisor.reset(EPOCH + 4.9) == (True, "not stopped, so nothing was cleared")
    assert play(supervisor, faulty, 4.9, 6).safe_stop
    assert supervisor.reset(EPOCH + 6)[0]
    supervisor.receive(Message("/body", EPOCH + 6, twist(EPOCH + 6, z=np.inf)))
    assert supervisor.status.cause == "invalid"


def test_commands_that_ceased_because_of_a_stop_do_not_block_the_reset():
    messages, supervisor = edit(RUN, drop, "/cmd", 1), supervise(settle_time=1)
    play(supervisor, messages, end=1)
    supervisor.fail("drill")
    play(supervisor, messages, 1, 3)
    assert supervisor.reset(EPOCH + 3)[0]
    assert not play(supervisor, messages, 3, 4.4).safe_stop
    assert play(supervisor, messages, 4.4, 5).cause == "stale"
    assert supervisor.reset(EPOCH + 5) == (False, "refused: nothing new from /cmd for 0.5 s")


@pytest.mark.parametrize("then", [drop, lambda m: m._replace(body=twist(stamp_of(m)))])
def test_a_frozen_driver_takes_the_blame_and_blocks_the_reset(then):
    left, right = RUN[297].body.velocity
    messages = edit(RUN, with_joints(left=left, right=right), "/joints", 2, 6)
    messages = edit(messages, then, "/cmd", 3)
    supervisor = supervise()
    status = play(supervisor, messages, end=2.9)
    assert status.cause == "stale"
    assert not supervisor.reset(EPOCH + 2.9)[0]
    play(supervisor, messages, 2.9, 5)
    assert supervisor.reset(EPOCH + 5) == (False, f"refused: {status.detail}")
    play(supervisor, messages, 5, 7)
    assert supervisor.reset(EPOCH + 7)[0]


def test_overdue_scoring_stops_and_blocks_the_reset():
    supervisor = supervise(max_lag=0.2)
    play(supervisor, RUN, end=2)
    supervisor.tick(EPOCH + 2, lag=0.3)
    assert supervisor.status.cause == "error"
    assert not supervisor.reset(EPOCH + 2)[0]
    supervisor.tick(EPOCH + 2)
    assert supervisor.reset(EPOCH + 2)[0]


def test_overload_waits_until_the_monitor_has_once_kept_up_for_a_while():
    supervisor = supervise(max_lag=0.2)
    for second in (1, 2, 3):
        assert play(supervisor, RUN, second - 1, second).state == "NOMINAL"
        supervisor.tick(EPOCH + second, lag=0.3)
        assert (supervisor.status.state, supervisor.status.safe_stop) == ("WAITING", True)
        supervisor.tick(EPOCH + second)


def test_a_reset_does_not_hide_scoring_that_was_overdue_before_the_start():
    supervisor = supervise(max_lag=0.2)
    supervisor.tick(EPOCH, lag=0.3)
    play(supervisor, RUN, end=0.1)
    assert not supervisor.reset(EPOCH + 0.1)[0]
    assert supervisor.status.safe_stop


def test_an_exception_in_scoring_stops(monkeypatch):
    supervisor = supervise()
    monkeypatch.setattr(supervisor.monitor, "step", lambda *_: 1 / 0)
    state, cause, detail, safe_stop = play(supervisor, RUN, end=1)
    assert (state, cause, safe_stop) == ("STOPPED", "error", True)
    assert "ZeroDivisionError" in detail


def test_shadow_mode_reports_but_never_asks_for_a_stop():
    supervisor = supervise(shadow=True)
    assert not supervisor.status.safe_stop
    status = play(supervisor, edit(RUN, drop, "/body", 1), end=2)
    assert (status.state, status.cause, status.safe_stop) == ("STOPPED", "stale", False)


def test_a_pause_scores_nothing_and_keeps_the_input_checks():
    from support.models import tiny_model

    text = "{time_column: t, state: {columns: x}, monitor_when: {column: z, above: 0.3}}"
    noise = np.random.default_rng(0).normal(size=3000)
    rows = [Message("table", i / 50, {"x": x, "z": 1}) for i, x in enumerate(noise)]
    description, found = survey(text, rows)
    model = tiny_model([found.runs["0"].transitions], description, found.layout)
    supervisor = Supervisor(Monitor(model))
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


@pytest.mark.parametrize("seed", range(25))
def test_no_events_leave_the_robot_free_with_bad_input_or_overdue_scoring(seed):
    """The oracle knows only when each part last came with a good value, and what came last."""
    random, supervisor = np.random.default_rng(seed), supervise(settle_time=0.3)
    heard = dict.fromkeys(("left", "right", "/body"), -np.inf)
    bad, commanded, overdue, free = set(), np.inf, False, 0
    now, offset, muted = EPOCH, 0.0, set()
    for _ in range(1500):
        now += random.choice([0.005, 0.0, 0.3, 0.6], p=[0.9, 0.094, 0.004, 0.002])
        event = random.choice(
            ["left", "right", "/body", "/cmd", "tick", "reset", "mute", "jump"],
            p=[0.22, 0.22, 0.22, 0.2, 0.06, 0.065, 0.01, 0.005],
        )
        value = random.choice([random.normal(1, 0.1), np.nan, np.inf], p=[0.99, 0.005, 0.005])
        if event == "tick":
            overdue = random.random() < 0.05
            supervisor.tick(now, lag=float(overdue))
        elif event == "reset":
            stopped = supervisor.status.state == "STOPPED"
            if supervisor.reset(now)[0] and stopped:
                commanded = max(commanded, now + 0.3)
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
            elif event == "/cmd":
                commanded = max(commanded, now) if free and commanded < np.inf else np.inf
                commanded = now if free and commanded == np.inf else commanded
            else:
                heard[event] = now
                bad.discard(event)
        if not supervisor.status.safe_stop:
            free += 1
            assert now - min(heard.values()) <= 0.5 + 1e-9
            assert now - commanded <= 0.5 + 1e-9
            assert bad <= {"/cmd"}
            assert not overdue
    assert free > 100
