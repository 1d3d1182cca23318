"""`ood_monitor.Monitor`, as people really call it."""

import json

import numpy as np
import pytest
from support.cli import cli
from support.models import limited
from support.plants import cart

from ood_monitor import Monitor, MonitorError, Recorder
from ood_monitor.safety.guard import RECOVERY

RUN, WEAK = cart(400, 3), cart(400, 3, at=100, gain=(0.3, 1))
RATE = 20


def rows(run, end=None):
    return list(zip(run.states, run.actions, run.next_states, strict=True))[:end]


def play(monitor, run=RUN, end=None, times=None):
    steps = enumerate(rows(run, end))
    return [monitor.step(*row, time=None if times is None else times[k]) for k, row in steps]


def scores(verdicts):
    return [verdict.score for verdict in verdicts]


def stops(verdicts):
    return [k for k, verdict in enumerate(verdicts) if verdict.stop]


def test_a_stop_lasts_through_episodes_until_a_reset(stored):
    monitor = Monitor(stored)
    assert 100 <= stops(play(monitor, WEAK))[0] < 160
    monitor.new_episode()
    assert monitor.check(RUN.states[0], RUN.actions[0]).stop
    assert len(stops(play(monitor))) == len(RUN)
    monitor.reset()
    assert not stops(play(monitor))


def test_shadow_mode_says_all_and_stops_nothing(stored):
    armed, shadow = play(Monitor(stored), WEAK), play(monitor := Monitor(stored, shadow=True), WEAK)
    assert not stops(shadow)
    assert [(v.cause, v.severity) for v in shadow] == [(v.cause, v.severity) for v in armed]
    refusal = monitor.check(RUN.states[0], [np.nan, 0])
    assert (refusal.stop, refusal.warning, refusal.kind) == (False, True, "command")


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ([0, np.nan], "command `right`: is nan."),
        ([[0, 0], [-np.inf, 0]], "command `left`: is -inf. That is action 2 of 2."),
        ([[[0, 0], [0.3, 0], [0.6, 0]]], "above its limit of 0.5. That is action 3 of 3."),
        ([0, 0.8], "below command `right`; its limit is 0.7"),
    ],
)
def test_check_refuses_and_says_why(stored, action, words):
    limits = "{signal: left, max: 0.5}", "{signal: speed, command: right, within: 0.7}"
    monitor = Monitor(limited(stored, *limits))
    verdict = monitor.check([0, 0, 0], action)
    assert (verdict.stop, verdict.kind, verdict.severity) == (True, "command", "degraded")
    assert words in verdict.detail
    assert not monitor.check([0, 0, 0], [0.1, 0.1]).stop
    monitor.halt(verdict)
    assert monitor.step([0] * 3, [0] * 2, [0] * 3).cause == "command"


def test_check_changes_no_later_verdict(stored):
    monitor, verdicts = Monitor(stored), []
    for row in rows(RUN, 60):
        monitor.check(row[0], [[1e9, np.nan]] * 3)
        assert not monitor.check(*row[:2]).stop
        verdicts.append(monitor.step(*row))
    assert scores(verdicts) == scores(play(Monitor(stored), end=60))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"action": None}, "the command is None, and the model takes 2 values (left, right)"),
        ({"state": np.zeros((4, 3))}, "For a batch of robots, use a monitor for each"),
        ({"next_state": [0, np.nan, 0]}, "state `turn` is nan"),
        ({"state": {"speed": 1}}, "not numbers"),
        ({"time": np.nan}, "`time` is nan"),
    ],
)
def test_input_that_cannot_be_judged_is_a_stop_that_is_not_drastic(stored, change, words):
    monitor = Monitor(stored)
    given = dict(zip(("state", "action", "next_state"), rows(RUN)[0], strict=True))
    verdict = monitor.step(**given | change)
    assert (verdict.stop, verdict.cause, verdict.severity) == (True, "invalid", "degraded")
    assert words in verdict.detail
    assert monitor.step(**given).stop


def test_tensors_give_the_verdicts_of_arrays(stored):
    torch = pytest.importorskip("torch")
    monitor = Monitor(stored)
    tensors = [[torch.tensor(x[None], requires_grad=True) for x in row] for row in rows(RUN, 30)]
    assert scores(monitor.step(*row) for row in tensors) == scores(play(Monitor(stored), end=30))
    assert not monitor.check(tensors[0][0], tensors[0][1].to(torch.bfloat16)[None]).stop


def test_one_buffer_may_hold_each_state_in_turn(stored):
    monitor, buffer, action = Monitor(stored), np.zeros(3), np.zeros(2)
    verdicts = [monitor.step(*rows(RUN)[0])]
    for _, action[:], buffer[:] in rows(RUN, 80)[1:]:
        verdicts.append(monitor.step(buffer[:], action, buffer))
    assert scores(verdicts) == scores(play(Monitor(stored), end=80))


@pytest.mark.parametrize("count", [1, 40])
def test_zeros_from_a_bus_are_never_the_robots_fault(stored, count):
    run = cart(300, 3)
    at = int(np.sort(np.abs(run.states[:200]), axis=1)[:, 1].argmax())
    monitor = Monitor(stored)
    monitor._motion /= 10  # the cart is far livelier than an arm, and near zero all the time
    run.states[at + 1 : at + 1 + count] = 0
    verdicts = play(monitor, run)
    assert "zero" in verdicts[at].detail
    assert not any(verdict.severity for verdict in verdicts)
    held = stops(verdicts)
    assert held == [] if count == 1 else at < held[0] <= at + 5
    assert not verdicts[at + count + 2 + round(RECOVERY * RATE)].stop


def test_a_stalled_loop_is_held_for_that_step(stored):
    times = np.arange(100) / RATE + 3 * (np.arange(100) >= 50)
    verdicts = play(Monitor(stored), end=100, times=times)
    assert stops(verdicts) == [50]
    assert (verdicts[50].cause, verdicts[50].kind, verdicts[50].severity) == ("stale", "timing", "")
    assert not stops(play(Monitor(stored, timeout=4), end=100, times=times))


@pytest.mark.parametrize(("pace", "held"), [(0.95, False), (1.05, False), (0.2, True), (3, True)])
def test_a_loop_at_another_rate_is_not_scored_as_if_it_were_the_same(stored, pace, held):
    last = play(Monitor(stored), end=60, times=1e9 + np.arange(60) * pace / RATE)[-1]
    assert (last.stop, "the model takes 20 Hz" in last.detail) == (held, held)


def test_a_clock_that_is_set_back_or_rests_between_episodes_is_no_fault(stored):
    monitor = Monitor(stored)
    assert not stops(play(monitor, end=60, times=np.arange(60) % 30 / RATE))
    monitor.new_episode()
    assert not stops(play(monitor, end=60, times=500 + np.arange(60) / RATE))


def test_with_a_state_dir_a_stop_outlives_the_program_with_its_incident(stored, tmp_path):
    monitor = Monitor(stored, state_dir=tmp_path)
    first = stops(play(monitor, WEAK))[0]
    monitor._latch.flush()
    assert not stops(play(Monitor(stored, state_dir=tmp_path, shadow=True), end=5))
    again = Monitor(stored, state_dir=tmp_path)
    assert again.step(*rows(RUN)[0]).stop
    again.reset("a new motor")
    assert not stops(play(Monitor(stored, state_dir=tmp_path), end=5))
    assert json.loads((tmp_path / "resets.jsonl").read_text())["reason"] == "a new motor"

    stored.save(tmp_path / "model")
    [incident] = (tmp_path / "incidents").iterdir()
    [result] = cli("analyze", tmp_path / "model", incident, "--json").recordings
    assert result["stops"][0]["step"] == first


def test_a_recorder_keeps_a_bounded_past_and_the_stop_however_late_it_is_saved(stored, tmp_path):
    run, guard, state = cart(900, 3), Recorder(Monitor(stored), seconds=2), np.zeros(3)
    run.next_states[600, 0] = np.nan
    for row in range(900):
        state[:] = run.states[row]  # a loop that reuses its array
        guard.step(state, run.actions[row], run.next_states[row])
    guard.save(tmp_path / "incident.npz")
    saved = np.load(tmp_path / "incident.npz")
    stop = int(np.isnan(saved["next_observations"][:, 0]).argmax())
    assert 2 * RATE <= stop <= 4 * RATE
    np.testing.assert_equal(saved["observations"], run.states[600 - stop : 601 + 2 * RATE])
    stored.save(tmp_path / "model")
    (result,) = cli("analyze", tmp_path / "model", tmp_path / "incident.npz", "--json").recordings
    assert [each["cause"] for each in result["stops"]] == ["invalid"]
    assert f"stopped at {(stop + 1) / RATE:.2f} s (invalid)" in " ".join(result["notes"])
    guard.reset()
    with pytest.raises(MonitorError, match="no step since"):
        guard.save(tmp_path / "again.npz")


def test_many_very_short_episodes_are_a_warning(stored):
    monitor, run, details = Monitor(stored), cart(100, 3), []
    for at, row in enumerate(zip(run.states, run.actions, run.next_states, strict=True)):
        if at < 60 and not at % 2:
            monitor.new_episode()
        details.append(monitor.step(*row).detail)
    assert ["too short" in details[at] for at in (10, 59, 99)] == [False, True, False]
