"""The rule's windows, through a monitor of format 2."""

import json

import numpy as np
import pytest
from support.models import steps_of, tiny_model
from support.plants import CART, cart, signals, transitions

from ood_monitor import Monitor
from ood_monitor.scoring.changes.members import window_means

FAULTY = cart(400, 1, at=200, gain=(0.93, 1))


@pytest.mark.parametrize("count", [1, 7])
def test_window_means_are_the_means_of_the_latest_blocks(count):
    blocks = np.random.default_rng(0).normal(size=(9 + count, 3))
    means = window_means(blocks, [2, 10])
    np.testing.assert_allclose(means[:, -1], [blocks[-2:].mean(axis=0), blocks[-10:].mean(axis=0)])


def test_a_batch_equals_single_steps(stored_2):
    run = cart(900, 2, at=700, gain=(0.95, 1))
    run.starts[[300, 301, 500]] = True
    live, trace = steps_of(Monitor(stored_2), run), Monitor(stored_2).replay(run)
    end = [each.stop for each in live].index(True) + 1
    assert trace.alarms[0].row == end - 1 > 700
    np.testing.assert_allclose(trace.evidence[:end], [v.evidence for v in live[:end]], atol=1e-7)
    assert trace.warning[:end].tolist() == [each.warning for each in live[:end]]
    assert (trace.alarms[0].detail, trace.alarms[0].onset) == (live[-1].detail, live[-1].onset)


@pytest.mark.parametrize("cut", [0, 1, 100, 205, 390])
def test_a_snapshot_resumes_to_the_same_verdicts(stored_2, cut):
    monitor, other = Monitor(stored_2), Monitor(stored_2)
    steps_of(monitor, FAULTY[:cut])
    other.restore(json.loads(json.dumps(monitor.snapshot())))
    for one, two in zip(*(steps_of(each, FAULTY[cut:]) for each in (monitor, other)), strict=True):
        assert one.evidence == pytest.approx(two.evidence, abs=1e-6)
        assert (one.stop, one.warning, one.onset) == (two.stop, two.warning, two.onset)


def test_a_change_too_small_to_stop_warns_with_its_signal(stored_2):
    verdicts = steps_of(Monitor(stored_2), cart(700, 3, at=100, gain=(0.985, 1)))
    warned = [each for each in verdicts[200:] if each.warning and not each.stop]
    assert len(warned) > 100
    assert {"left", "speed", "turn"} & set(warned[0].signals)


def test_a_healthy_robot_is_seldom_warned(stored_2):
    trace = Monitor(stored_2).replay(cart(12_000, 4), explain=False)
    assert not trace.alarms
    assert trace.warning.mean() < 0.05


def test_windows_that_have_just_been_emptied_show_nothing_on_a_robot_with_stepwise_commands():
    def run(steps, seed):
        random, states = np.random.default_rng(seed), np.zeros((steps + 1, 3))
        commands = random.normal(size=(steps // 60 + 1, 2)).repeat(60, axis=0)[:steps]
        for step, (left, right) in enumerate(commands):
            push = np.array([left + right, left - right, states[step, 0]])
            states[step + 1] = 0.9 * states[step] + 0.1 * push + random.normal(0, 0.01, 3)
        return transitions(states, commands, 50.0)

    monitor, fresh = Monitor(tiny_model([run(5000, 0)], *signals(*CART[:2], 50.0))), run(1500, 1)
    for first in range(200, 1400, 100):
        monitor.reset()
        assert not monitor.replay(fresh[first : first + 30], explain=False).warning.any()


@pytest.mark.parametrize("seed", range(40))
def test_one_glitch_of_any_size_is_no_stop(stored_2, seed):
    random, run = np.random.default_rng(seed), cart(160, 100 + seed)
    states, actions = np.vstack((run.states, run.next_states[-1])), run.actions.copy()
    hit, size = states if seed % 3 else actions, 10 ** random.uniform(-2, 29 if seed % 2 else 0)
    hit[100, random.integers(hit.shape[1])] += random.choice([-1, 1]) * size
    assert not Monitor(stored_2).replay(transitions(states, actions, 20.0), explain=False).alarms


@pytest.mark.parametrize(("gain", "stops"), [(1.0, False), (0.95, True)])
def test_the_windows_outlast_lost_transitions(stored_2, gain, stops):
    monitor, run = Monitor(stored_2), cart(600, 5, at=200, gain=(gain, 1))
    lost = np.random.default_rng(0).random(len(run)) < 0.1
    for *transition, gone in zip(run.states, run.actions, run.next_states, lost, strict=True):
        if gone:
            monitor.lose(1)
        else:
            verdict = monitor.step(*transition)
    assert verdict.stop == stops
