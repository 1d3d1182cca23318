import numpy as np
import pytest
from support.models import first_stop, rows_of, tiny_model, with_arrays
from support.plants import CART, signals, transitions, wander

from ood_monitor.model.arrays import unpack
from ood_monitor.scoring.detectors.dynamics import FILE
from ood_monitor.scoring.rows import Shape
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.training.data import Data
from ood_monitor.training.novelty import fit_novelty


def drive(steps, seed, size=1.0, gain=1.0):
    """A cart whose motors saturate, but only beyond the commands of training."""
    random = np.random.default_rng(seed)
    commands, states = wander(random, steps, 2, 3), np.zeros((steps + 1, 3))
    commands += (size - 1) * np.minimum(np.arange(steps) / 400, 1)[:, None]
    for step, (left, right) in enumerate(np.minimum(commands, 6.0)):
        left *= gain if step > steps - 100 else 1
        push = np.array([left + right, left - right, np.tanh(states[step, 0])])
        states[step + 1] = 0.8 * states[step] + 0.2 * push + random.normal(0, 0.005, 3)
    return transitions(states, commands, CART[2])


@pytest.fixture(scope="module")
def model():
    return tiny_model([drive(2000, 0)], *signals(*CART))


def test_novelty_is_the_distance_to_the_nearest_centre_in_units_that_training_sets():
    run = drive(4000, 0)
    rows, every = rows_of(run), np.ones(len(run), bool)
    data = Data(rows, run.starts, run.seconds, every, 0 * every, Shape(3, 2, False, 20.0))
    novelty = fit_novelty(data, every, seed=0)
    assert (novelty.distances(rows) < 1).mean(axis=0) == pytest.approx(0.95, abs=0.04)
    far = np.zeros((2, 8))
    far[:, 3] = 1000, 2000
    first, second = novelty.measure(far)
    assert first > 1000
    assert second == pytest.approx(2 * first, rel=0.01)


def test_a_model_that_errs_where_it_has_not_been_warns_and_does_not_stop(model):
    run = drive(800, 1, size=5.0)
    trace = Scorer(model).replay(run, explain=False)
    assert (trace.alarms, trace.warning[-100:].all()) == ([], True)
    zeros = {name: 0 * x for name, x in unpack(model.files[FILE]).items() if "novelty" in name}
    naive = with_arrays(model, FILE, **zeros)
    assert first_stop(naive, run) is not None


def test_a_gross_fault_stops_the_robot_there_too(model):
    assert 700 < first_stop(model, drive(800, 1, size=5.0, gain=-2.0)) < 740
