"""A small seeded version of the detection benchmark: a broken calibration fails here."""

import numpy as np
import pytest
from scipy.signal import lfilter
from support.plants import cart

from ood_monitor.errors import MonitorError
from ood_monitor.model.summary import describe
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.detectors.conformal import Surprise
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.rules.cusum import Cusum
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.training.calibration import calibrate
from ood_monitor.training.data import folds
from ood_monitor.training.thresholds import Scores, Thresholds

HOUR = 72_000  # transitions of the cart


@pytest.fixture(scope="module")
def calibrated(stored_2):
    return calibrate(stored_2, [cart(HOUR // 6, seed) for seed in (11, 12, 13)], 5.0)


def test_the_budget_and_the_p_values_hold_on_a_fresh_hour(calibrated):
    trace = Monitor(calibrated).replay(cart(HOUR, 20), settle=40)
    assert len(trace.alarms) <= 5
    assert 0.005 < (trace.p_value < 0.01).mean() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_the_same_model_is_not_deaf(calibrated, seed):
    alarms = Monitor(calibrated).replay(cart(400, 30 + seed, at=200, gain=(0.9, 1))).alarms
    assert 200 <= alarms[0].row < 240


def test_the_p_values_hold_where_glitches_are_frequent(stored):
    def run(seed):
        run = cart(HOUR // 6, seed)
        rows = np.random.default_rng(seed).choice(len(run), len(run) // 250, replace=False)
        run.actions[rows, 0] = 1e3
        return run

    model = calibrate(stored, [run(15)])
    assert "Glitches" in " ".join(model.manifest.calibration.notes)
    assert 0.003 < (Monitor(model).replay(run(16)).p_value < 0.005).mean() < 0.007


def test_an_unfamiliar_state_is_evidence_after_ten_minutes_of_calibration(stored):
    at = [name for _, (name, *_) in Scorer(stored).channels].index("unfamiliar state")
    for minutes, counts in ((9, False), (11, True)):
        sums = calibrate(stored, [cart(HOUR * minutes // 60, 14)]).calibration["sums"]
        assert np.isfinite(sums[:, at]).tolist() == [counts] * 2


@pytest.mark.parametrize("seed", range(3))
def test_the_budget_holds_under_correlated_scores(seed):
    random, channels = np.random.default_rng(seed), [Channel(name, 1.0) for name in "abc"]

    def scores(count):
        noise = random.standard_t(4, (count, 3)) + random.normal(size=(count, 1))
        return lfilter([1], [1, -0.95], noise, axis=0)

    groups, every = np.arange(HOUR) * 6 // HOUR, np.ones(HOUR, bool)
    known = Scores(scores(HOUR), channels, [HOUR // 6] * 6, groups, every, every, 40, 20.0)
    thresholds = Thresholds(known)
    limits, surprise = thresholds.limits(2.0), Surprise(thresholds.tables())(scores(5 * HOUR))

    def stops(limits):
        rule, row, count = Cusum(limits), 0, 0
        while row < len(surprise):
            evidence = rule.scan(surprise[row:], surprise[row:])
            row += len(evidence)
            if evidence[-1] >= 1:
                row, count = row + 40, count + 1
                rule.clear()
        return count

    assert stops(limits) <= 10
    # The limit that would keep this budget for independent scores does not.
    assert stops(limits._replace(sums=np.full((2, 3), 2 * np.log(3 * HOUR / 2)))) > 100


def test_the_summary_says_what_is_extrapolated_and_what_is_unchecked(stored, stored_2):
    loose = calibrate(stored_2, [cart(HOUR // 30, 17)], 300.0)
    assert "nothing is extrapolated" in " ".join(describe(loose))
    assert "calibrate` on 23 h of new nominal data" in " ".join(describe(stored_2))
    assert "has checked that budget" in " ".join(describe(stored))


def trimmed(seed, trim):
    run = cart(1200, seed)
    run.actions[:, 0] += trim
    return run


def test_a_run_that_sets_the_limits_still_counts_as_a_stop(stored_2):
    runs = [*(cart(1200, seed) for seed in range(11, 16)), trimmed(16, 0.2)]
    model = calibrate(stored_2, runs, 10.0, include_unusual=True)
    calibration = model.manifest.calibration
    assert not Monitor(model).replay(runs[-1], explain=False).alarms
    assert calibration.observed_stops > 5
    assert calibration.check.stopped_sessions == 1
    assert calibration.supported_per_hour > calibration.observed_stops / calibration.hours
    assert "would have stopped at" in " ".join(calibration.notes)


def test_runs_that_differ_are_counted_as_runs(stored_2, calibrated):
    model = calibrate(stored_2, [trimmed(seed, 0.02 * seed) for seed in range(1, 7)], 10.0)
    assert not calibrated.manifest.calibration.check.sessions_differ
    assert model.manifest.calibration.check.supported_share >= 1 - 0.1 ** (1 / 6) - 1e-9
    assert "of recordings like these" in " ".join(describe(model))


def test_the_training_data_cannot_calibrate(stored):
    with pytest.raises(MonitorError, match="fitted on"):
        calibrate(stored, [cart(500, 9), cart(4000, 0)])


@pytest.mark.parametrize("seed", range(20))
def test_folds_share_out_every_row_once_and_keep_runs_whole(seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(200, 900, random.integers(1, 9)).tolist()
    parts = np.array(folds(lengths, 4, 20))
    assert len(parts) >= 2
    assert (parts.sum(axis=0) == 1).all()
    if len(lengths) > 2 and 2 * max(lengths) <= sum(lengths):
        homes = np.split(parts.argmax(axis=0), np.cumsum(lengths)[:-1])
        assert not any(map(np.ptp, homes))
