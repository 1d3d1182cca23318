import numpy as np
import pytest

from ood_monitor.scoring.rules.base import Lead
from ood_monitor.scoring.rules.cusum import RUN, STEPS, Cusum, Limits, cusum

LIMITS = Limits(np.array([[2.0, 2], [8, 8]]), np.array([[60.0, 60], [400, 400]]), np.full(2, 20.0))


def test_the_closed_form_is_pages_recursion():
    surprise = np.random.default_rng(0).exponential(3, (300, 2))
    sums, expected = np.zeros((2, 2)), []
    for row in surprise:
        sums = np.maximum(0, sums + np.minimum(row - LIMITS.allowance, STEPS))
        expected.append(sums)
    np.testing.assert_allclose(cusum(surprise, LIMITS.allowance), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_scanning_equals_updating(seed):
    random = np.random.default_rng(seed)
    surprise = random.exponential(np.linspace(1, random.uniform(3, 30), 900)[:, None], (900, 2))
    stepped, scanned, done = Cusum(LIMITS), Cusum(LIMITS), 0
    while done < len(surprise):
        part = surprise[done : done + random.integers(1, 400)]
        evidence = scanned.scan(part, part)
        expected = [stepped.update(row, row) for row in part[: len(evidence)]]
        np.testing.assert_allclose(evidence, expected, atol=1e-9)
        assert scanned.lead() == stepped.lead()
        assert (evidence[:-1] < 1).all()
        done += len(evidence)


def until_alarm(surprise):
    rule = Cusum(LIMITS)
    steps = next(n for n, row in enumerate(surprise, 1) if rule.update(row, row) >= 1)
    return steps, rule.lead()


def test_a_gross_fault_stops_as_ood_after_one_run():
    assert until_alarm(np.tile([0.0, 1000], (50, 1))) == (RUN, Lead("ood", 1, RUN - 1))


def test_a_slow_fault_stops_as_drift_and_knows_its_onset():
    surprise = np.vstack((np.ones((100, 2)), np.tile([2.5, 1], (500, 1))))
    assert until_alarm(surprise) == (100 + 120, Lead("drift", 0, 119))


def test_a_run_must_stay_in_one_channel():
    taking_turns = np.tile([[25.0, 0], [0, 25]], (RUN, 1))
    assert Cusum(LIMITS).scan(taking_turns, taking_turns).max() < 1
    rule = Cusum(LIMITS)
    assert max(rule.update(row, row) for row in taking_turns) < 1


def test_a_snapshot_with_one_share_a_row_restores():
    rule, zeros = Cusum(LIMITS), [[0.0, 0.0]] * 2
    rule.restore({"sums": zeros, "ages": zeros, "run": [0.0, 2.0, 2.0, 2.0, 2.0]})
    assert rule.update(np.zeros(2), np.array([0.0, 30.0])) == 1.5
