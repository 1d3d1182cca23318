import json
import math
import pickle

import numpy as np
import pytest
from support.models import rows_of, steps_of
from support.plants import cart, transitions

from ood_monitor import Monitor, MonitorError
from ood_monitor.scoring.scorer import Scorer

FAULTY = cart(400, 1, at=200, gain=(0.7, 1))


@pytest.fixture
def monitor(stored):
    return Monitor(stored)


def test_a_pickled_monitor_goes_on_as_the_original_does(monitor):
    steps_of(monitor, FAULTY[:100])
    other = pickle.loads(pickle.dumps(monitor))
    assert steps_of(other, FAULTY[100:]) == steps_of(monitor, FAULTY[100:])


def test_a_batch_equals_single_steps(stored):
    run = cart(1500, 2, at=1400, gain=(0.7, 1))
    run.starts[[300, 301, 1100]] = True
    live, trace = steps_of(Monitor(stored), run), Monitor(stored).replay(run)
    np.testing.assert_allclose(trace.score, [each.score for each in live], atol=1e-6)
    np.testing.assert_allclose(trace.p_value, [each.p_value for each in live], atol=1e-9)
    alarm = trace.alarms[0]
    assert [each.stop for each in live].index(True) == alarm.row >= 1400
    stop = live[alarm.row]
    assert (stop.cause, stop.detail, stop.onset) == (alarm.cause, alarm.detail, alarm.onset)


@pytest.mark.parametrize("cut", [0, 1, 30, 199, 202, 390])
def test_a_snapshot_resumes_to_the_same_verdicts(stored, monitor, cut):
    steps_of(monitor, FAULTY[:cut])
    other = Monitor(stored)
    other.restore(json.loads(json.dumps(monitor.snapshot())))
    for one, two in zip(*(steps_of(each, FAULTY[cut:]) for each in (monitor, other)), strict=True):
        assert (one.score, one.evidence) == pytest.approx((two.score, two.evidence), abs=1e-6)
        assert (one.stop, one.cause, one.detail) == (two.stop, two.cause, two.detail)


def test_a_stop_is_latched_until_reset(monitor):
    stop = steps_of(monitor, FAULTY)[-1]
    assert stop.stop
    monitor.new_episode()
    assert {(each.stop, each.detail) for each in steps_of(monitor, cart(100, 3))} == {
        (True, stop.detail)
    }
    monitor.reset()
    assert not any(each.stop or each.cause for each in steps_of(monitor, cart(100, 3)))


def test_a_small_fault_warns_first_and_dates_its_onset(monitor):
    verdicts = steps_of(monitor, cart(2000, 4, at=200, gain=(0.96, 1)))
    warned, stopped = (
        [getattr(v, key) for v in verdicts].index(True) for key in ("warning", "stop")
    )
    assert 200 < warned < stopped
    assert verdicts[stopped].drift
    assert 180 <= stopped - verdicts[stopped].onset < warned


def test_a_gross_fault_stops_within_a_few_steps(monitor):
    verdicts = steps_of(monitor, cart(120, 5, at=100, gain=(-3, -3)))
    assert 100 < [each.stop for each in verdicts].index(True) <= 105
    assert verdicts[-1].cause == "ood"


@pytest.mark.parametrize("seed", range(30))
def test_one_glitch_of_any_size_is_ood_but_no_stop(monitor, seed):
    random, run = np.random.default_rng(seed), cart(200, 100 + seed)
    states, actions = np.vstack((run.states, run.next_states[-1])), run.actions.copy()
    hit = states if seed % 3 else actions
    hit[100, random.integers(hit.shape[1])] += random.choice([-1, 1]) * 10 ** random.uniform(0, 29)
    trace = monitor.replay(transitions(states, actions, 20.0))
    assert trace.ood[99:102].any()
    assert not trace.alarms


def test_an_unfamiliar_state_is_flagged_but_is_no_evidence_after_a_short_recording(stored):
    at = [name for _, (name, *_) in Scorer(stored).channels].index("unfamiliar state")
    assert np.isinf(stored.calibration["sums"][:, at]).all()
    assert np.isinf(stored.calibration["run"][at])
    scorer, rows = Scorer(stored), rows_of(cart(500, 6))
    rows[-1, :3] = 2, 2, -0.5  # each was seen, but never together
    surprise = scorer.surprise(scorer.values(rows))[:, at]
    assert np.median(surprise) < 2
    assert surprise[-1] > 15


@pytest.mark.parametrize(
    ("state", "detail"),
    [
        ([0, math.nan, 0], "state `turn` is nan"),
        ([0, 0, -math.inf], "state `tilt` is -inf"),
        ([1e300, 0, 0], "state `speed` is 1e+300"),
        ([0, 0], "(2, 2, 3) values; the model takes (3, 2, 3)"),
        (["a", 0, 0], "not numbers"),
        (None, "the model takes"),
    ],
)
def test_input_that_cannot_be_scored_stops_at_once(monitor, state, detail):
    verdict = monitor.step(state, [0, 0], [0, 0, 0])
    assert (verdict.stop, verdict.cause) == (True, "invalid")
    assert detail in verdict.detail
    after = monitor.step([0, 0, 0], [0, 0], [0, 0, 0])
    assert after.stop
    assert math.isfinite(after.score)


def test_an_unknown_rule_lists_the_known(stored):
    with pytest.raises(MonitorError, match="cusum, page-hinkley"):
        Monitor(stored, "bocpd")
