"""Accidents in nominal data are named, and do not deafen the model."""

import re

import numpy as np
import pytest
from support.models import tiny_model
from support.plants import CART, cart, signals, transitions

from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training.calibration import calibrate


@pytest.fixture(scope="module", params=["format 1", "format 2"])
def model(request, stored, stored_2):
    return stored if request.param == "format 1" else stored_2


def shoved(seed, steps=1200):
    """A run that is shaken from 30 to 31 s."""
    run = cart(steps, seed)
    states = np.vstack((run.states, run.next_states[-1]))
    states[600:620] += np.random.default_rng(seed).normal(0, 0.5, (20, 3))
    return transitions(states, run.actions, 20.0)


def runs_with(last):
    return {f"{seed}.npz": cart(1200, seed) for seed in (11, 12, 13)} | {"last.npz": last}


def named(notes):
    found = re.findall(r"Unusual stretch (.+?):([\d.]+)-([\d.]+) s", " ".join(notes))
    return [(name, float(start), float(end)) for name, start, end in found]


def delay(model):
    evidence = Monitor(model).replay(cart(500, 30, at=100, gain=(0.9, 1)), explain=False).evidence
    return int(np.append(evidence >= 1, True).argmax()) - 100


def test_a_shove_is_named_and_sets_no_limit_unless_it_is_included(model):
    clean, robust = (calibrate(model, runs_with(last)) for last in (cart(1200, 14), shoved(14)))
    included = calibrate(model, runs_with(shoved(14)), include_unusual=True)
    assert not named(clean.manifest.calibration.notes)
    [(name, start, end)] = named(notes := robust.manifest.calibration.notes)
    assert name == "last.npz"
    assert 28 < start <= 30
    assert 31 <= end < 36
    assert "Including it would raise a stop limit" in notes[0]
    assert 0 < delay(robust) <= 1.5 * delay(clean) < delay(included)
    # It is a false stop until the user says that it was an accident.
    assert robust.manifest.calibration.observed_stops > clean.manifest.calibration.observed_stops


def test_what_recurs_in_most_runs_is_nominal(stored_2):
    runs = [shoved(11), shoved(12), shoved(13), cart(1200, 14)]
    model = calibrate(stored_2, runs)
    assert not named(model.manifest.calibration.notes)


def test_stretches_in_several_runs_widen_the_limits_for_the_next(stored_2):
    def calibrated(odd):
        runs = [shoved(seed) if seed < odd else cart(1200, seed + 20) for seed in range(8)]
        return calibrate(stored_2, runs)

    one, three = calibrated(1), calibrated(3)
    assert len(named(three.manifest.calibration.notes)) == 3
    assert "the next may be odd too" in " ".join(three.manifest.calibration.notes)
    assert np.median(three.calibration["changes"][2] / one.calibration["changes"][2]) > 1.02


def test_training_leaves_a_shove_out_too():
    model = tiny_model([cart(1200, 11), cart(1200, 12), shoved(13)], *signals(*CART))
    assert [name for name, *_ in named(model.manifest.calibration.notes)] == ["recording 3"]
    assert 0 < delay(model) < 40


def test_data_from_a_faulty_robot_is_warned_of(model):
    def notes(gain):
        runs = [cart(1500, 15, at=0, gain=(gain, 1))]
        return " ".join(calibrate(model, runs).manifest.calibration.notes)

    assert "much stranger" in notes(0.8)
    assert "much stranger" not in notes(1.0)
