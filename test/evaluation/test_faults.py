from dataclasses import replace

import numpy as np
import pytest
from support.plants import ARM, CART, arm, cart, signals

from ood_monitor.evaluation.faults import DELAY, KINDS, WEAK, Fault, faults_of, list_signals
from ood_monitor.evaluation.trials import cut_excerpts


def signals_of(run, robot, **options):
    _, layout = signals(*robot, **options)
    return {signal.name: signal for signal in list_signals(run, layout)}, layout


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.title)
def test_an_edit_changes_one_signal_of_a_copy_and_keeps_the_run_continuous(kind):
    run = cart(100, 0)
    signal = signals_of(run, CART)[0]["turn" if kind.role == "state" else "right"]
    fault = Fault(kind, signal)
    edited = fault.inject(run, fault.amounts(20)[-1], 20)

    assert (run.states == cart(100, 0).states).all()
    changed = np.hstack((edited.next_states != run.next_states, edited.actions != run.actions))
    assert np.flatnonzero(changed.any(axis=0)).tolist() == [1 if kind.role == "state" else 4]
    np.testing.assert_allclose(edited.states[1:], edited.next_states[:-1], atol=1e-12)
    assert (edited.states[0] == run.states[0]).all()


def test_a_weak_motor_is_what_the_plant_does_with_less_gain():
    healthy = cart(100, 0)
    fault = Fault(WEAK, signals_of(healthy, CART)[0]["left"])
    edited = fault.inject(healthy, 0.3, 20)
    np.testing.assert_allclose(edited.actions * (0.7, 1), healthy.actions)


def test_a_weak_servo_lags_further_behind_its_target():
    run = arm(2000, 0)
    found, _ = signals_of(run, ARM)
    assert [found[name].follower for name in ARM[1]] == [0, 1]
    edited = Fault(WEAK, found["elbow_target"]).inject(run, 0.5, 50)
    before, after = (each.actions[:, 1] - each.states[:, 1] for each in (run, edited))
    np.testing.assert_allclose(after, 2 * before, atol=1e-12)


def test_a_delay_takes_no_command_from_the_next_episode():
    run = replace(cart(8, 0), starts=np.arange(8) % 4 == 0)
    edited = Fault(DELAY, signals_of(run, CART)[0]["left"]).inject(run, 0.1, 20)
    assert (edited.actions[:, 0] == run.actions[[2, 3, 3, 3, 6, 7, 7, 7], 0]).all()


def test_a_constant_signal_has_no_fault_and_a_choice_can_only_be_late():
    run = cart(100, 0)
    run = replace(
        run, actions=(run.actions[:, :1] > 0) * 1.0, next_states=run.next_states * (1, 1, 0)
    )
    found, layout = signals_of(run, (CART[0], ["gear"], 20), discrete=True)
    assert not list(faults_of(found["tilt"], layout))
    assert [fault.kind for fault in faults_of(found["gear"], layout)] == [DELAY]


@pytest.mark.parametrize("seed", range(20))
def test_every_excerpt_has_rows_to_edit(seed):
    random, run = np.random.default_rng(seed), cart(400, 0)
    runs = [run[:length] for length in random.choice([1, 2, 30, 400], random.integers(1, 5))]
    excerpts = cut_excerpts(runs, 12, lead=40, wait=100)
    assert 0 < len(excerpts) <= 12
    assert all(each.onset <= 40 and 0 < len(each.run) - each.onset <= 100 for each in excerpts)
