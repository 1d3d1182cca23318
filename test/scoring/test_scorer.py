import json
import math
import pickle
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from support.carts import loaded
from support.models import ALL, cart_model, first_stop, steps_of, tiny_model, with_manifest
from support.plants import ARM, CART, arm, cart, parts, signals, transitions

from ood_monitor.model.conditions import Accepted, with_conditions
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.change_point import RULES
from ood_monitor.scoring.judge import Judge
from ood_monitor.scoring.scorer import Scorer

WEAK = cart(400, 1, at=200, gain=(0.5, 1))


@pytest.fixture(scope="module")
def model():
    return cart_model(**ALL)


@pytest.fixture(scope="module")
def servos():
    return tiny_model([arm(1500, seed) for seed in range(3)], *signals(*ARM), **ALL)


@pytest.fixture(scope="module")
def both(model):
    payload = tiny_model([loaded(2000, 1)], *signals(*CART), **ALL)
    return with_conditions(model, [Accepted("payload", "", payload)])


def eventful(seed):
    """Glitches, new episodes, uneven steps, a payload, a small fault and at last a large one."""
    random = np.random.default_rng(seed)
    states, actions = parts(cart(150, seed))
    states[random.choice(150, seed % 5, replace=False), seed % 3] += 30
    gains = (0.95, 1), (0.6, 0.6), (1, 1), (-1, 1)
    later = [cart(100, seed + 9, at=10, gain=gain) for gain in gains]
    run = Transitions.join([transitions(states, actions, 20.0), *later])
    seconds = random.choice([np.nan, 0.05, 0.06, 0.0, np.inf], len(run))
    return replace(run, starts=run.starts | (random.random(len(run)) < 0.01), seconds=seconds)


def pieces(run, seed):
    """Parts of `run`, each with the number of transitions that were lost before it."""
    random = np.random.default_rng(seed)
    cuts = np.unique([0, 1, 2, *random.integers(3, len(run), 25), len(run)])
    for first, end in pairwise(cuts):
        lost = min(random.choice([0, 0, 0, 1, 3, 9]), end - first - 1)
        yield lost, run[first + lost : end]


def live(scorer, run, seed):
    return [
        v for lost, part in pieces(run, seed) for v in scorer.lose(lost) or steps_of(scorer, part)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_batches_of_any_size_equal_single_steps(model, both, seed):
    model, run = with_manifest(both if seed % 2 else model, rule=RULES[seed // 3]), eventful(seed)
    verdicts, scorer = live(Scorer(model), run, seed), Scorer(model)
    traces = [scorer.lose(lost) or scorer.replay(part, 999) for lost, part in pieces(run, seed)]
    stop = [each.stop for each in verdicts].index(True)
    for field in ("score", "p_value", "ood", "warning", "evidence", "detector_scores"):
        batched = np.concatenate([getattr(each, field) for each in traces])[: stop + 1]
        single = [getattr(each, field) for each in verdicts[: stop + 1]]
        np.testing.assert_allclose(batched, single, rtol=1e-6, atol=1e-7, err_msg=field)
    at, alarm = next((at, each.alarms[0]) for at, each in enumerate(traces) if each.alarms)
    assert sum(len(each.score) for each in traces[:at]) + alarm.row == stop
    for field in ("cause", "detail", "onset", "severity", "kind", "signals"):
        assert getattr(alarm, field) == getattr(verdicts[stop], field)


@pytest.mark.parametrize("seed", range(10))
def test_a_snapshot_goes_on_through_json_to_the_same_verdicts(model, both, seed):
    model, run = with_manifest(both if seed % 2 else model, rule=RULES[seed // 3]), eventful(seed)
    resumed, scorers = [], [Scorer(model), Scorer(model)]
    for lost, part in pieces(run, seed):
        scorers[0].lose(lost)
        text = json.dumps(scorers[0].snapshot(), allow_nan=False)
        scorers.reverse()
        scorers[0].restore(saved := json.loads(text))
        resumed += steps_of(scorers[0], part)
        assert json.dumps(saved) == text
    for one, other in zip(resumed, live(Scorer(model), run, seed), strict=True):
        assert replace(one, finding=one.cause) == replace(other, finding=other.cause)


def test_a_servo_s_verdicts_do_not_depend_on_batches_snapshots_or_pickling(servos):
    run, first, second = arm(600, 9, payload=30), Scorer(servos), Scorer(servos)
    run.starts[[200, 203, 450]] = True
    steps_of(first, run[:330])
    second.restore(first.snapshot())
    whole = Scorer(servos).replay(run, 999).score[330:]
    for scorer in pickle.loads(pickle.dumps(first)), second:
        assert [each.score for each in steps_of(scorer, run[330:])] == pytest.approx(whole)


def test_a_stop_dates_its_onset_and_is_kept_until_a_reset_makes_the_scorer_new(model):
    scorer, healthy = Scorer(model), cart(100, 3)
    verdicts = steps_of(scorer, WEAK)
    row = [each.stop for each in verdicts].index(True)
    assert 180 <= row - verdicts[row].onset <= 205 > row - 20
    assert verdicts[row].evidence >= 1 > verdicts[row - 1].evidence
    assert {(each.stop, each.detail) for each in steps_of(scorer, healthy)} == {
        (True, verdicts[row].detail)
    }
    scorer.reset()
    assert steps_of(scorer, healthy) == steps_of(Scorer(model), healthy)


def test_a_small_lasting_change_warns_and_does_not_stop(model):
    trace = Scorer(model).replay(cart(2000, 4, at=200, gain=(0.9, 1)))
    assert not trace.alarms
    assert trace.warning[200:].mean() > 0.3 > trace.warning[:200].mean()


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_stops_a_fault_and_only_where_the_calibrated_limit_is_passed(model, rule):
    ruled = with_manifest(model, rule=rule)
    assert first_stop(model, WEAK) <= first_stop(ruled, WEAK) < 330
    assert first_stop(ruled, cart(3000, 2)) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("robot", "make"), [("model", cart), ("servos", arm)])
def test_no_single_sample_however_wild_stops(request, robot, make):
    random, scorer = np.random.default_rng(0), Scorer(request.getfixturevalue(robot))
    healthy = make(160, 50)
    for trial in range(80):
        arrays, row = parts(healthy), random.choice([0, 1, 2, 50, 79, 80, 81])
        size = random.choice([-1, 1]) * 10 ** random.uniform(-1, random.choice([2, 30, 308]))
        column = random.integers(arrays[trial % 2].shape[1])
        arrays[trial % 2][row, column] += size
        run, lost = transitions(*arrays, 20.0), random.choice([0, 0, 1, 4])
        scorer.reset()
        before = scorer.replay(run[: 80 - lost], explain=False)
        scorer.lose(lost)
        after = scorer.replay(run[80:], explain=False)
        assert not before.alarms + after.alarms, (trial, row, column, size, lost)


def test_recurring_glitches_warn_and_name_their_signal_until_they_end(model):
    states, actions = parts(cart(1000, 5))
    states[[50, 150, 250], 1] = 1e300
    verdicts = steps_of(Scorer(model), transitions(states, actions, 20.0))
    assert not any(each.stop for each in verdicts)
    glitching = [row for row, each in enumerate(verdicts) if "keeps glitching" in each.detail]
    assert (glitching[0], glitching[-1]) == pytest.approx((252, 852), abs=2)
    assert verdicts[glitching[0]].signals[0] == "turn"


@pytest.mark.parametrize("rows", [1, 5])
def test_very_short_episodes_stop_a_fault_and_no_healthy_robot(model, servos, rows):
    def chopped(run):
        return replace(run, starts=np.arange(len(run)) % rows == 0)

    assert first_stop(model, chopped(cart(500, 6))) is None
    assert 200 < first_stop(model, chopped(WEAK)) < 260
    assert first_stop(servos, chopped(arm(500, 6))) is None
    assert first_stop(servos, chopped(arm(300, 6, payload=100))) is not None


def test_lost_and_long_steps_are_no_fault_if_the_scorer_is_told(model):
    run = cart(2000, 7)
    states, actions = parts(run)
    slow = transitions(states[::2], actions[::2], 20.0)
    assert first_stop(model, slow) is not None
    assert first_stop(model, replace(slow, seconds=np.full(1000, 0.1))) is None
    scorer = Scorer(model)
    for first in range(0, 2000, 10):
        assert not scorer.replay(run[first : first + 8]).alarms
        scorer.lose(2)


@pytest.mark.parametrize(
    ("state", "detail"),
    [
        ([1e300, math.nan, 0], "state `turn` is nan"),
        ([0, 0, -math.inf], "state `tilt` is -inf"),
        ([0, 0], "(2, 2, 3) values; the model takes (3, 2, 3)"),
        (["a", 0, 0], "not numbers"),
    ],
)
def test_input_that_cannot_be_scored_is_answered_with_a_stop_that_is_not_kept(model, state, detail):
    scorer = Scorer(model)
    verdict = scorer.step(state, [0, 0], [0, 0, 0])
    assert (verdict.stop, verdict.cause) == (True, "invalid")
    assert detail in verdict.detail
    assert not scorer.step([0, 0, 0], [0, 0], [0, 0, 0]).stop


def test_a_lasting_fault_costs_a_replay_only_a_few_times_its_rows(model, monkeypatch):
    scorer, sizes, peek = Scorer(model), [], Judge.peek
    monkeypatch.setattr(Judge, "peek", lambda *x: sizes.append(len(x[1].rows)) or peek(*x))
    assert len(scorer.replay(cart(1500, 8, at=0, gain=(-1, 1)), explain=False).alarms) > 100
    assert sum(sizes) < 20 * 1500


def test_a_stop_after_a_long_fault_is_explained_again(model):
    run = Transitions.join([cart(500, 8, at=0, gain=(-1, 1)), cart(300, 9), WEAK[:220]])
    alarms = Scorer(model).replay(run).alarms
    assert not alarms[55].suspects
    assert next(each for each in alarms if each.row > 1000).suspects


def test_stepping_takes_no_more_memory_as_it_goes(model):
    scorer, run = Scorer(model), cart(150, 9)
    tracemalloc.start()
    used = [
        (steps_of(scorer, run) and None) or tracemalloc.get_traced_memory()[0] for _ in range(3)
    ]
    tracemalloc.stop()
    assert used[2] - used[1] < 3000
