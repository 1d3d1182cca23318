import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from support.conformance import check_detector

from ood_monitor.bench.baselines.common import Experience
from ood_monitor.bench.baselines.forest import Forest
from ood_monitor.bench.papers.methods import FITTERS
from ood_monitor.bench.statistics import auc
from ood_monitor.scoring.detectors.base import Shape, score_episodes
from ood_monitor.training.data import Data
from ood_monitor.training.settings import Settings

BASELINES = ["pedm", "riqn", "lof", "iforest", "osvm", "dexter", "mc-dc", "ubood"]


def drive(seed, count, gain=1.0, size=1.0):
    """A damped system with two states, one constant signal and one command."""
    random = np.random.default_rng(seed)
    state, rows = np.array([0.0, 0.0, 1.0]), []
    for command in size * random.normal(size=count):
        moved = [0.8 * state[0] + 0.2 * state[1], 0.5 * state[1] + gain * command, 1.0]
        rows.append([*state, command, *moved])
        state = np.array(moved)
    return np.array(rows)


def fit(name, effort):
    rows = drive(0, 600)
    data = Data(rows, np.arange(600) == 0, np.ones(600, bool), Shape(3, 1, False, 20.0))
    return FITTERS[name](Experience(data, rows[:, 0] + rows[:, 3]), Settings(effort=effort))


def separation(detector, **fault):
    starts = np.arange(300) == 0
    runs = drive(1, 300), drive(2, 300, **fault)
    return auc(*(score_episodes(detector, rows, starts)[:, 0] for rows in runs))


@pytest.mark.parametrize("name", BASELINES)
def test_it_conforms_and_notices_a_far_wider_motion(name):
    check_detector(lambda: fit(name, 0.01), drive(1, 100))
    assert separation(fit(name, 0.03), size=10) > 0.8


def test_pedm_notices_a_gain_that_leaves_the_states_in_range():
    assert separation(fit("pedm", 0.15), gain=0.7) > 0.8


@pytest.mark.parametrize("count", [2, 3, 500])
def test_the_forest_scores_as_scikit_learn_does(count):
    points, others = np.split(np.random.default_rng(0).normal(size=(count + 50, 4)), [count])
    expected = -IsolationForest(random_state=3).fit(points).score_samples(others)
    np.testing.assert_allclose(Forest(points, seed=3)(others), expected)
