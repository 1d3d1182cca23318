"""Faults of the simulated arm, named from its own servo model. No detector takes part."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.models import rows_of
from support.plants import arm, cart

from ood_monitor.model.arrays import unpack
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.diagnosis.causes import Causes
from ood_monitor.scoring.diagnosis.experts import FILE
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout
from ood_monitor.training import diagnosis
from ood_monitor.training.data import Data

pytest.importorskip("mujoco")

ARM = find_environment("arm")
NAMES, SHAPE = ARM.state_names + ARM.action_names, Shape(18, 6, False, 50.0)
START, END = 55, 80  # the arm is in its first move


def fitted(run, shape):
    return diagnosis.fit(Data(rows_of(run), run.starts, np.ones(len(run), bool), shape))


@pytest.fixture(scope="module")
def files():
    return Model.load("arm").files


def diagnose(files, run):
    return Causes.open(files, SHAPE).diagnose(rows_of(run), START)


def faulty(fault):
    return rollout(ARM, END, 1, fault=fault, fault_at=START)


def with_states(run, states):
    return replace(run, states=states[:-1], next_states=states[1:])


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ("gain:elbow=0.5", "weak", r"elbow: acts about (4\d|5\d)% weaker"),
        ("gain:shoulder=1.5", "strong", r"shoulder: acts about (4\d|5\d)% stronger"),
        ("jam:base", "stuck", "base_angle: is stuck at .* while its target moves"),
        ("stuck:elbow_velocity", "stuck", "elbow_velocity: is stuck at"),
        ("delay=2", "delay", r"\w+: takes effect about (3[5-9]|4[0-5]) ms later"),
        ("bias:elbow_angle=0.1", "bias", "elbow_angle: reads about 0.1 too high"),
        ("offset:shoulder=-0.05", "bias", "shoulder_angle: reads about 0.0[45]\\d? too low"),
        ("noise:base_velocity=0.1", "noise", "base_velocity: jumps back and forth"),
        ("payload=2", "load", "heavier"),
    ],
)
def test_the_fault_is_named(files, fault, kind, words):
    found = diagnose(files, faulty(fault))
    sentence = f"{NAMES[found.columns[0]]}: {found.blame[0].text}"
    assert (found.kind, bool(re.search(words, sentence))) == (kind, True), sentence


def test_noise_in_all_sensors_is_the_best_guess(files):
    assert "back and forth" in diagnose(files, faulty("sensor_noise=6")).blame[0].text


def test_a_push_that_turns_the_base_is_no_load(files):
    healthy = rollout(ARM, 600, 1)
    start = int(np.abs(healthy.states[:-25, 0]).argmax())
    rows = rows_of(rollout(ARM, start + 25, 1, fault="push=60", fault_at=start))
    assert Causes.open(files, SHAPE).diagnose(rows, start).kind == "push"


def test_samples_that_come_twice_are_a_fault_of_timing(files):
    run = faulty(None)
    states = np.vstack((run.states, run.next_states[-1]))
    states[START + 1 :: 3] = states[START:-1:3]
    assert diagnose(files, with_states(run, states)).kind == "timing"


@pytest.mark.parametrize("seed", range(3))
def test_errors_that_follow_no_fault_are_unknown_and_have_symptoms(files, seed):
    run = faulty(None)
    states = np.vstack((run.states, run.next_states[-1]))
    steps = np.random.default_rng(seed).normal(size=states[START:].shape)
    states[START:] += steps.cumsum(axis=0) * np.repeat([0.003, 0.1, 1.0], 6)
    found = diagnose(files, with_states(run, states))
    assert found.kind == "unknown"
    assert found.symptoms
    assert all(each.text.startswith("probably") for each in found.blame)


def test_a_late_commands_plot_shows_what_was_sent_and_the_delay(files):
    run = faulty("delay=3")
    [blame] = diagnose(files, run).blame
    sent = rows_of(run)[:, blame.column]
    np.testing.assert_array_equal(blame.measured, sent)
    lag = np.abs(blame.expected - sent)[-15:]
    assert np.abs(blame.expected[-15:] - sent[-18:-3]).max() < 0.2 * lag.min()


def test_servos_are_found_from_angles_alone_in_any_order():
    run = arm(3000, 0)
    swapped = replace(run, actions=run.actions[:, ::-1])
    assert unpack(fitted(swapped, Shape(2, 2, False, 50.0))[FILE])["servo_angles"].tolist() == [
        1,
        0,
    ]


def test_a_robot_driven_by_forces_has_no_servos():
    assert "servo_commands" not in unpack(fitted(cart(2000, 0), Shape(3, 2, False, 20.0))[FILE])


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_the_first_rows_of_an_episode_can_be_diagnosed(files, rows):
    found = Causes.open(files, SHAPE).diagnose(rows_of(faulty(None))[:rows] + 1e6, 0)
    assert found.symptoms


def test_a_robot_without_commands_is_fitted():
    run = cart(500, 0)
    run = Transitions(run.states, run.actions[:, :0], run.next_states, run.times, run.starts)
    assert unpack(fitted(run, Shape(3, 0, False, 20.0))[FILE])["noise"].shape == (3,)
