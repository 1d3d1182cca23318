import numpy as np
import pytest
from scipy.signal import lfilter

from ood_monitor.analysis.collect import SummaryBuilder
from ood_monitor.scoring.residuals import Column


def summarise(residuals, size=1000):
    count, width = residuals.shape
    builder = SummaryBuilder((Column("x", "x", False, 0),) * width, rate=50)
    times, p_values = np.arange(count) / 50, (np.arange(count) + 0.5) / count
    for rows in (slice(first, first + size) for first in range(0, count, size)):
        builder.add(times[rows], -np.log(p_values[rows]), 0.4 * (times[rows] == 3), residuals[rows])
    return builder.build()


@pytest.mark.parametrize("size", [7, 5000])
def test_a_summary_holds_the_means_and_the_peak_however_it_is_batched(size):
    residuals = np.random.default_rng(0).uniform(-1, 3, (2345, 2))
    summary = summarise(residuals, size)
    assert summary.strangeness == pytest.approx(1, abs=0.001)
    assert (summary.peak, summary.peak_time) == (0.4, 3)
    assert summary.means[0] == pytest.approx(np.abs(residuals).mean(axis=0))
    assert summary.means[1] == pytest.approx(residuals.mean(axis=0))


def test_standard_errors_allow_for_neighbours_that_are_alike():
    noise = np.random.default_rng(0).normal(0, 0.3, (6000, 300))
    summary = summarise(lfilter([1], [1, -0.95], noise, axis=0))
    assert summary.standard_errors.mean(axis=1) == pytest.approx(
        summary.means.std(axis=1), rel=0.15
    )


def test_one_glitch_does_not_outweigh_a_run():
    residuals = np.ones((1000, 1))
    residuals[500] = 1e9
    assert summarise(residuals).means == pytest.approx(1, abs=0.01)


def test_one_transition_is_uncertain_and_none_gives_no_summary():
    assert summarise(np.ones((1, 1))).standard_errors.min() >= 1
    assert summarise(np.ones((0, 1))) is None
