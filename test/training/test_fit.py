import os

import numpy as np
import pytest
from support.models import cart_model, tiny_model
from support.plants import CART, cart, signals, transitions

from ood_monitor.errors import MonitorError
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training.fit import fit_model
from ood_monitor.training.nominal import gather
from ood_monitor.training.settings import Settings
from ood_monitor.training.workers import workers

ALL = {"detectors": Settings().detectors, "effort": 0.05, "edsvm_rows": 200, "edsvm_trials": 1}


def parts(run):
    return np.vstack((run.states, run.next_states[-1])), run.actions.copy()


def test_a_seed_gives_one_model_in_one_process_or_in_several():
    with workers(2) as spread:
        first, other = (cart_model(400, seed=seed, **ALL).hash for seed in (1, 2))
        shared = fit_model([cart(400, 0)], *signals(*CART), Settings(seed=1, **ALL), spread=spread)
    assert first == shared.hash != other


def test_a_worker_that_dies_is_reported_with_a_remedy():
    with pytest.raises(MonitorError, match="--jobs 1"), workers(2) as spread:
        list(spread(os._exit, [1, 1, *[bytes(10**6)] * 4]))  # the last jobs overfill the pipe


def test_glitches_are_reported_and_do_no_harm():
    states, actions = parts(cart(2000, 0))
    states[[500, 1500], [1, 0]] = -143.6, 1e9
    model = tiny_model([transitions(states, actions, 20.0)], *signals(*CART))
    assert "state `turn` is -143.6 at 25.0 s" in " ".join(model.manifest.training.notes)
    assert 200 <= Monitor(model).replay(cart(400, 1, at=200, gain=(0.7, 1))).alarms[0].row < 220


def test_what_every_episode_starts_with_is_no_glitch():
    runs = []
    for seed in range(4):
        states, actions = parts(cart(500, seed))
        states[0, 2] = 500 + seed
        runs.append(transitions(states, actions, 20.0))
    assert not gather(runs, list(signals(*CART))[1])[1]
    assert "`tilt` is 500" in gather([runs[0], cart(1500, 9)], list(signals(*CART))[1])[1][0]


@pytest.mark.parametrize("kind", ["no commands", "constant", "all still", "2 Hz", "1 kHz", "units"])
def test_awkward_data_gives_a_model_that_is_quiet_and_sees_a_gross_fault(kind):
    rate = {"2 Hz": 2.0, "1 kHz": 1000.0}.get(kind, 20.0)
    commands = () if kind == "no commands" else CART[1]

    def run(steps, seed, shake=0.0):
        states, actions = parts(cart(steps, seed))
        states *= {"constant": (1, 0, 1), "all still": 0}.get(kind, 1)
        states += np.random.default_rng(0).normal(0, shake, states.shape)
        states = states * (1e6, 1e-6, 1) + (0, 0, 1e5) if kind == "units" else states
        return transitions(states, actions[:, : len(commands)], rate)

    model = tiny_model([run(600, 0)], *signals(CART[0], commands, rate), **ALL)
    quiet = Monitor(model).replay(run(300, 1))
    assert np.isfinite(quiet.score).all()
    assert not quiet.alarms
    assert Monitor(model).replay(run(300, 2, shake=2.0)).alarms[0].row < 60


@pytest.mark.parametrize("seed", range(4))
def test_twin_joints_that_rest_at_round_off_and_seldom_move_can_be_fitted(seed):
    random, (states, actions) = np.random.default_rng(seed), parts(cart(1200, seed))
    rest = random.normal(0, 10 ** random.uniform(-11.5, -9), len(states))
    first = random.integers(1, 12) * 100 - 2
    rest[first - 30 : first + 4] = random.normal(size=34)  # a fold sees only the end of the move
    run = transitions(np.column_stack((states, rest, rest, -rest)), actions, 20.0)
    model = tiny_model([run], *signals((*CART[0], "a", "b", "c"), *CART[1:]), **ALL)
    assert np.isfinite(Monitor(model).replay(run).score).all()


def test_training_leaves_the_callers_arithmetic_alone():
    cart_model(400)
    assert np.finfo(float).tiny / np.float64(4) > 0


@pytest.mark.parametrize("name", ["cotd", "edsvm", "regime"])
def test_a_detector_alone_is_calibrated(name):
    model = cart_model(2000, **ALL | {"detectors": (name,)})
    assert model.manifest.detectors == (name,)
    assert 0.02 < (Monitor(model).replay(cart(3000, 1)).p_value < 0.1).mean() < 0.25


def test_data_with_no_start_from_standstill_is_warned_of():
    def notes(states, actions):
        run = transitions(states, actions, 20.0)
        return tiny_model([run], *signals(*CART), detectors=("regime",)).manifest.training.notes

    states, actions = parts(cart(600, 0))
    assert "no standstill" in notes(states, actions)[0]
    states[:40] = actions[:40] = 0
    assert not notes(states, actions)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 199}, "too little data: 199 usable"),
        ({"detectors": ("svm",)}, "cotd, edsvm, dynamics, regime"),
        ({"false_stops_per_hour": float("nan")}, "--false-stops-per-hour"),
        ({"confidence": 99}, "--confidence"),
        ({"cotd_step": 500}, "--cotd-step"),
    ],
)
def test_what_cannot_work_is_refused(change, message):
    with pytest.raises(MonitorError, match=message):
        cart_model(**change)
