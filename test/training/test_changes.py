"""The closed-form parts of the windows, each against the maths done independently."""

import numpy as np
import pytest
from support.plants import signals, wander

from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.training.changes.features import fit_features
from ood_monitor.training.changes.joints import find_structure
from ood_monitor.training.changes.members import _main_axes
from ood_monitor.training.changes.regression import Moments, residual_map
from ood_monitor.training.data import Data


@pytest.mark.parametrize("seed", range(5))
def test_the_regression_takes_the_true_terms_and_no_others(seed):
    random = np.random.default_rng(seed)
    terms = random.normal(size=(2000, 30))
    terms[:, 0] = 2 * terms[:, 7] - terms[:, 19] + 3 + random.normal(0, 0.1, 2000)
    allowed = np.arange(30)[None] > 0
    matrix, offset = residual_map(Moments.of(terms, np.ones(2000)), [0], allowed, 12, 0.04)
    exact = np.linalg.lstsq(np.c_[terms[:, [7, 19]], np.ones(2000)], terms[:, 0], rcond=None)[0]
    assert np.flatnonzero(matrix).tolist() == [0, 7, 19]
    np.testing.assert_allclose(-np.append(matrix[[7, 19]], offset), exact, atol=1e-5)


def test_the_distance_of_a_small_family_is_mahalanobis():
    random = np.random.default_rng(0)
    usual, new = random.normal(size=(500, 5)) @ random.normal(size=(5, 5)), random.normal(size=5)
    usual /= np.sqrt((usual**2).mean(axis=0))
    axes, along, across = _main_axes(usual)
    covariance = 0.95 * usual.T @ usual / 500 + 0.05 * np.eye(5)
    ours = across * new @ new + (along - across) @ (new @ axes) ** 2
    assert ours == pytest.approx(new @ np.linalg.solve(covariance, new) / 5)


@pytest.mark.parametrize("unit", [1.0, np.pi / 180])
def test_the_inverse_model_finds_an_arms_gravity_and_friction(unit):
    angles = 1.2 * wander(np.random.default_rng(0), 4001, 3, 80)
    speeds = np.diff(angles, axis=0, prepend=angles[:1])
    current = 3 * np.cos(angles[:, 1] + angles[:, 2]) + 0.5 * np.sign(speeds[:, 1])
    states = np.column_stack((angles / unit, 50 * speeds, current))
    _, layout = signals((*"abcdef", "elbow_current"), (), 50.0)
    rows = np.hstack((states[:-1], states[1:]))
    structure = find_structure(states[:-1], states[1:], layout)
    assert structure["efforts"].tolist() == [6]
    assert np.flatnonzero(structure["joint_sums"].any(axis=1)).tolist() == [0, 1, 2]

    data = Data(rows, np.arange(4000) == 0, np.ones(4000, bool), Shape(7, 0, False, 50.0))
    groups, values = np.arange(4000) // 2000, np.empty((4000, 0))
    fit = fit_features(data, layout, np.arange(2, 4000), groups, values, [])[-1]
    assert fit["units"][7] < 0.01 * current.std()  # the inverse model's usual error
