import numpy as np
import pytest

from ood_monitor.bench.statistics import (
    auc,
    bootstrap,
    mean_interval,
    nested_mean,
    rate_interval,
    share_interval,
)


@pytest.mark.parametrize("seed", range(5))
def test_auc_counts_pairs_and_halves_ties(seed):
    random = np.random.default_rng(seed)
    nominal, faulty = random.integers(6, size=40), random.integers(2, 9, size=25)
    pairs = np.sign(faulty[:, None] - nominal)
    assert auc(nominal, faulty) == pytest.approx((pairs.mean() + 1) / 2)


def test_intervals_match_the_textbook():
    assert mean_interval([1, 2, 3]) == pytest.approx((2, -0.484, 4.484), abs=1e-3)
    assert mean_interval([5]) == (5, 5, 5)
    assert share_interval(0, 10) == pytest.approx((0, 0, 0.3085), abs=1e-4)
    assert rate_interval(0, 2) == pytest.approx((0, 0, 3.689 / 2), abs=1e-3)
    assert rate_interval(10, 1) == pytest.approx((10, 4.795, 18.390), abs=1e-3)


def test_bootstrap_of_a_mean_is_close_to_students_interval():
    values = np.random.default_rng(0).normal(size=400)
    assert bootstrap(np.mean, [values]) == pytest.approx(mean_interval(values), abs=0.015)


def test_models_that_disagree_widen_the_interval():
    records = np.repeat([[0.6], [0.7], [0.8]], 10, axis=1)
    nested, naive = nested_mean(records), mean_interval(records)
    assert nested.value == pytest.approx(0.7)
    assert nested.high - nested.low > 2 * (naive.high - naive.low)
