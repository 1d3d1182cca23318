import numpy as np

from ood_monitor.training.motion_heads import fit_hazard


def test_the_hazard_is_high_where_errors_are_rare_but_large():
    random = np.random.default_rng(0)
    hidden, worst = random.normal(size=(5000, 4)), random.exponential(0.5, 5000)
    landing = hidden[:, 2] > 1.5
    worst[landing & (random.random(5000) < 0.1)] = 12
    slopes, intercept = fit_hazard(hidden, worst)
    hazard = np.exp(hidden @ slopes + intercept)
    assert np.median(hazard[landing]) > 2 * np.median(hazard[~landing])
