"""Lost transitions, a detector that breaks, and explanations that wait until they are read."""

import copy
import json
import pickle

import numpy as np
import pytest
from support.models import steps_of
from support.plants import cart

from ood_monitor import Monitor, Verdict
from ood_monitor.inputs.gaps import Gaps
from ood_monitor.scoring.scorer import Scorer

FAULTY = cart(400, 1, at=200, gain=(0.7, 1))


def lossy(run, seed):
    """The stretches that are left after a tenth of the states is lost, and the rows lost before."""
    came = np.random.default_rng(seed).random(len(run) + 1) > 0.1
    kept = np.flatnonzero(came[:-1] & came[1:])
    end = 0
    for rows in np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1):
        yield int(rows[0] - end), run[rows[0] : (end := rows[-1] + 1)]


def step_through(monitor, stretches):
    verdicts = []
    for lost, part in stretches:
        monitor.lose(lost)
        verdicts += steps_of(monitor, part)
    return verdicts


def test_a_transition_is_whole_unless_one_of_its_lags_is_missing():
    gaps = Gaps([1, 4])
    assert [gaps.advance() for _ in range(6)] == [False] * 4 + [True] * 2
    gaps.lose(2)
    assert [gaps.advance() for _ in range(6)] == [False, True, False, False, True, True]


@pytest.mark.parametrize("seed", range(3))
def test_with_a_tenth_lost_a_healthy_robot_runs_on_and_a_weak_one_stops(stored, seed):
    verdicts = step_through(Monitor(stored), lossy(cart(900, seed, at=800, gain=(0.7, 1)), seed))
    assert 0.85 < [each.stop for each in verdicts].index(True) / len(verdicts) < 0.95


def test_batches_and_snapshots_agree_with_steps_across_gaps(stored):
    stretches, batched = list(lossy(FAULTY[:200], 0)), Monitor(stored)
    live, traces = step_through(Monitor(stored), stretches), []
    for lost, part in stretches:
        saved = json.dumps(batched.snapshot())
        batched.restore(json.loads(saved))
        batched.lose(lost)
        traces.append(batched.replay(part))
    for field in ("score", "evidence"):
        expected = [getattr(each, field) for each in live]
        found = np.concatenate([getattr(trace, field) for trace in traces])
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_one_nan_from_a_detector_is_an_error_stop(stored, monkeypatch):
    score = Scorer.values

    def broken(self, rows, weights=None):
        hit = (rows[:, :1] == FAULTY.states[50, 0]) & [
            (name, each.name) == ("dynamics", "worst signal") for name, each in self.channels
        ]
        return np.where(hit, np.nan, score(self, rows, weights))

    monkeypatch.setattr(Scorer, "values", broken)
    verdicts = steps_of(Monitor(stored), FAULTY[:100])
    assert [each.cause for each in verdicts] == [""] * 50 + ["error"] * 50
    assert "dynamics detector" in verdicts[-1].detail
    [alarm] = Monitor(stored).replay(FAULTY[:100]).alarms
    assert (alarm.row, alarm.cause, alarm.detail) == (50, "error", verdicts[-1].detail)


@pytest.mark.parametrize(
    "read",
    [
        lambda verdict: verdict.detail,
        lambda verdict: verdict[6],
        lambda verdict: [*verdict][6],
        lambda verdict: verdict._asdict()["detail"],
        lambda verdict: verdict._replace(score=0).detail,
        lambda verdict: pickle.loads(pickle.dumps(verdict)).detail,
        lambda verdict: copy.deepcopy(verdict).detail,
        repr,
    ],
)
def test_a_stop_is_explained_when_it_is_read_however_late(stored, read):
    monitor = Monitor(stored)
    stop = next(each for each in steps_of(monitor, FAULTY[150:230]) if each.stop)
    assert not stop.finding.explained
    monitor.reset()
    steps_of(monitor, FAULTY[:5])
    assert "command `left`" in read(stop)
    assert stop.signals[0] == "left"
    assert stop == Verdict(*stop)
