import numpy as np
import pytest
from scipy import stats

from ood_monitor.bench.statistics import Estimate, auc, bootstrap, nested_mean


def student(values):
    return Estimate(values.mean(), *stats.ttest_1samp(values.ravel(), 0).confidence_interval())


@pytest.mark.parametrize("seed", range(5))
def test_auc_counts_pairs_and_halves_ties(seed):
    random = np.random.default_rng(seed)
    nominal, faulty = random.integers(6, size=40), random.integers(2, 9, size=25)
    pairs = np.sign(faulty[:, None] - nominal)
    assert auc(nominal, faulty) == pytest.approx((pairs.mean() + 1) / 2)


def test_bootstrap_of_a_mean_is_close_to_students_interval():
    values = np.random.default_rng(0).normal(size=400)
    assert bootstrap(np.mean, [values]) == pytest.approx(student(values), abs=0.015)


def test_models_that_disagree_widen_the_interval():
    records = np.repeat([[0.6], [0.7], [0.8]], 10, axis=1)
    nested, naive = nested_mean(records), student(records)
    assert nested.value == pytest.approx(0.7)
    assert nested.high - nested.low > 2 * (naive.high - naive.low)
