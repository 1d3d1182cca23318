import numpy as np
import pytest
from support.models import ALL, cart_model, first_stop
from support.plants import cart, transitions

from ood_monitor.errors import MonitorError
from ood_monitor.model.summary import describe
from ood_monitor.scoring.judge import Judge
from ood_monitor.training.calibration import calibrate, caught, count_bound, restore, set_limits
from ood_monitor.training.nominal import fitted_on


@pytest.fixture(scope="module")
def model():
    return cart_model(**ALL)


def weak(gain, seed=1):
    return cart(400, seed, at=100, gain=(gain, 1))


def test_the_bound_is_poisson_s():
    assert [count_bound(0), count_bound(3)] == pytest.approx([2.3026, 6.6808], abs=1e-4)


def test_it_adds_to_the_evidence_and_says_what_that_supports(model):
    new = calibrate(calibrate(model, [cart(1200, 1)]), [cart(40, 2)])
    facts = new.manifest.calibration
    assert facts.hours * 3600 == pytest.approx(100 + 60 + 2)
    assert facts.supported_per_hour == pytest.approx(count_bound(0) / facts.hours)
    assert facts.hours + facts.hours_to_settle == pytest.approx(23.026, abs=0.01)
    assert "cannot show the budget yet" in " ".join(describe(new))
    assert "The data supports the budget." in describe(calibrate(new, [], 60))
    assert first_stop(new, weak(0.5, 3)) == pytest.approx(first_stop(model, weak(0.5, 3)), abs=5)
    assert (new.calibration["tables"] == model.calibration["tables"]).all()


def test_a_calm_recording_raises_no_limit(model):
    still = transitions(np.zeros((41, 3)), np.zeros((40, 2)), 20.0)
    before, after = (
        each.calibration["thresholds"][-1] for each in (model, calibrate(model, [still]))
    )
    assert (after <= 1.1 * before).all()


@pytest.mark.parametrize("calm", [0.0, 0.01, 0.1])
def test_runs_at_rest_among_the_training_data_do_not_blind_it(model, calm):
    arrays, channels = dict(model.calibration), Judge(model).detectors.channels
    arrays["peaks"] = (
        arrays["peaks"] * np.resize([1, calm, calm], len(arrays["peaks"]))[:, None, None]
    )
    set_limits(arrays, channels, 0.1, [])
    assert (arrays["thresholds"][-1] <= 3 * model.calibration["thresholds"][-1]).all()


def test_it_never_learns_a_stop_unless_told_to(model):
    runs = {"fine": cart(2400, 2), "failed": weak(0.5)}
    new = calibrate(model, runs)
    assert first_stop(new, weak(0.5)) >= 100
    assert new.manifest.calibration.observed_stops == 1
    assert "left out of the limits: failed:" in new.manifest.calibration.notes[-1]
    assert new.calibration["tables"][0, 0].max() < 5
    assert first_stop(calibrate(model, runs, include_unusual=True), weak(0.5)) is None


def test_a_marked_fault_comes_to_stop_and_stays_so(model):
    assert first_stop(model, weak(0.85)) is None
    new = calibrate(model, [], faults={"weak": weak(0.85), "invisible": cart(200, 5)})
    later = calibrate(new, [cart(2000, 6)], 0.001)
    assert caught(new) == caught(later) == {"weak": True, "invisible": False}
    assert first_stop(later, weak(0.85)) >= 100
    assert first_stop(later, cart(3000, 7)) is None


def test_what_is_to_be_kept_still_stops_after_milder_failures_were_learned(model):
    milder, failure = [weak(0.8, seed) for seed in range(2, 6)], weak(0.5)
    assert first_stop(calibrate(model, milder, include_unusual=True), failure) is None
    kept = calibrate(model, milder, keep={"stop": failure}, include_unusual=True)
    assert first_stop(kept, failure) >= 100
    assert (caught(kept), [first_stop(kept, run) for run in milder]) == ({}, [None] * 4)


def test_the_earlier_calibration_can_be_restored(model):
    new = calibrate(model, [cart(400, 1)], 5)
    assert restore(restore(new)).hash == new.hash != model.hash == restore(new).hash
    assert restore(new).manifest.calibration == model.manifest.calibration
    with pytest.raises(MonitorError, match="has not been calibrated"):
        restore(model)


@pytest.mark.parametrize("seed", range(3))
def test_a_looser_budget_never_gives_a_higher_limit(model, seed):
    gains = np.random.default_rng(seed).uniform(1 - 0.15 * seed, 1, 8)
    model = calibrate(model, [weak(gain, 20) for gain in gains], include_unusual=True)
    budgets = np.geomspace(1e-3, 1e3, 7)
    stops = np.array([calibrate(model, [], x).calibration["thresholds"][-1] for x in budgets])
    assert (stops[1:] <= stops[:-1]).all()
    assert (stops[-1] < stops[0]).any()


def test_it_knows_any_part_of_its_data_and_no_other(model):
    run, short = cart(2000, 0), cart(8, 1)
    assert all(fitted_on(model, run[first : first + 300]) for first in range(0, 1700, 100))
    assert not any(fitted_on(model, cart(300, seed)) for seed in range(1, 30))
    assert not fitted_on(model, run[:0])
    new = calibrate(model, [short, cart(40, 2)])
    assert all(fitted_on(new, each) for each in (run, short, cart(40, 2)))
    with pytest.raises(MonitorError, match="again: the model has already learned"):
        calibrate(new, {"again": short})


def test_encoders_that_flicker_at_rest_do_not_make_two_recordings_one(model):
    first, second = (
        transitions(
            np.random.default_rng(seed).integers(2, size=(2001, 3)) / 1e3, np.zeros((2000, 2)), 20.0
        )
        for seed in (1, 2)
    )
    assert not fitted_on(calibrate(model, [first]), second)
