"""Durations, other rates, and holes in recordings."""

import numpy as np
import pytest
from support import timing
from support.signals import EPOCH, YAML, drive, drop, edit, feed, joints, robot, survey, twist

from ood_monitor.inputs.clock import Clock, Sample
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import GAP, Message
from ood_monitor.inputs.offline import align


@pytest.mark.parametrize("seed", range(20))
def test_a_clock_never_places_a_sample_later_than_its_raw_time_nor_out_of_order(seed):
    random = np.random.default_rng(seed)
    true = np.flatnonzero(random.random(500) > random.choice([0, 0.1])) * random.uniform(0.5, 2)
    raws = np.maximum.accumulate(true + random.exponential(random.uniform(0, 1), len(true)))
    clock, samples = Clock(1.0, steady=True), []
    for raw in raws.tolist():
        samples.append(Sample((), raw, 0, raw, raw))
        clock.read(samples)
    clock.settle(samples)
    times = np.array([sample.time for sample in samples])
    assert (times <= raws + 1e-9).all()
    assert (np.diff(times) >= -1e-9).all()


@pytest.mark.parametrize("trouble", [timing.jitter, timing.stalls, timing.bursts])
def test_a_delay_is_no_part_of_a_steps_duration(trouble):
    steps = feed(trouble(drive(8), np.random.default_rng(0)))[0]
    assert np.quantile([abs(step.seconds - 0.02) for step in steps], 0.95) < 0.002


@pytest.mark.parametrize(("rate", "seconds"), [(47.5, 1 / 47.5), (52.5, 1 / 52.5), (100, 0.02)])
def test_a_step_lasts_as_long_as_it_really_did(rate, seconds):
    steps, problems, _ = feed(drive(4, rate=rate))
    assert (len(steps), problems) == (pytest.approx(4 / seconds, abs=3), [])
    assert np.median([step.seconds for step in steps]) == pytest.approx(seconds, rel=0.01)


@pytest.mark.parametrize(("rate", "transitions"), [(15, 0), (20, 0), (25, 99), (60, 119)])
def test_a_table_at_another_rate_is_thinned_or_refused(rate, transitions):
    def rows(rate):
        return [Message("table", i / rate, {"x": i}) for i in range(4 * rate)]

    description, found = survey("{time_column: t, state: {columns: x}}", rows(30))
    run = align(description, found.layout, rows(rate))
    assert len(run.transitions) == transitions
    assert (f"It has {rate} states a second, and the model takes 30" in str(run.notes)) == (
        rate < 25
    )


@pytest.mark.parametrize("rate", [70, 75, 80, 125, 175])
def test_a_faster_source_is_scored_throughout(rate):
    assert sum(step.seconds for step in feed(drive(4, rate=rate))[0]) > 3.85


def loop(times):
    """A control loop that reads the state and then answers it. Each value is its turn's number."""
    messages = []
    for k, t in enumerate(EPOCH + times):
        messages += [
            Message("/joints", t + 1e-4, joints(t, left=k, right=-k)),
            Message("/body", t + 2e-4, twist(t, z=k)),
            Message("/cmd", t + 3e-4, twist(t, k)),
        ]
    return messages


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("trained", ["exact", "wandering"])
def test_a_loop_may_wander_and_pause(seed, trained):
    random = np.random.default_rng(seed)
    gaps = 1 / random.uniform(24, 30, 600)
    times = np.arange(600) / 30 if trained == "exact" else np.cumsum(gaps)
    description, found = survey(YAML, loop(times))
    gaps[:: random.choice([10, 30])] += 0.1
    steps, problems, _ = feed(loop(np.cumsum(gaps)), (description, found.layout))
    assert (problems, len(steps) > 0.85 * (gaps < 0.1).sum()) == ([], True)
    assert not any(step.erratic for step in steps)
    for step in steps:
        k = round(step.state[0])
        assert (step.state[2], step.action[0], step.next_state[0]) == (k, k, k + 1)
        assert step.seconds == pytest.approx(gaps[k + 1], abs=1e-5 if trained != "exact" else 0.02)


def test_a_gap_that_the_reader_reports_is_nobodys_fault():
    run = drive(6)
    before, after = edit(run, drop, start=2), edit(run, drop, end=3.5)
    steps, problems, counts = feed([*before, Message(GAP, EPOCH + 1.98, EPOCH + 3.5), *after])
    assert (len(steps), problems, counts) == (99 + 124, [], {"recording_gaps": 1})
    assert [step.arrival - EPOCH for step in steps if step.start] == pytest.approx(
        [0.02, 3.52], abs=1e-3
    )
    [problem] = feed([*before, *after])[1]
    assert (problem.cause, problem.time) == ("stale", pytest.approx(EPOCH + 2.48))


def test_every_sample_is_checked_though_few_are_scored():
    description, found = survey(f"rate: 50{YAML}", drive(1, rate=1000))
    inputs, seen = Inputs(description, found.layout), []
    inputs.check = lambda first, values, _: seen.append((first, len(values)))
    for message in drive(1, rate=1000):
        inputs.receive(message)
    assert seen == [(0, 2), (2, 1), (3, 2)] * 1000
    assert inputs.coverage.scored == pytest.approx(0.98)


def test_joints_that_come_apart_are_each_checked_once():
    inputs, seen = Inputs(*robot()), []
    inputs.check = lambda first, values, _: seen.append((first, list(values)))
    for k, one in enumerate([{"right": 9}, {"left": 1}, {"head": 5}, {"left": 2}]):
        inputs.receive(Message("/joints", EPOCH + k / 100, joints(EPOCH + k / 100, **one)))
    assert seen == [(1, [9]), (0, [1]), (0, [2])]


def test_a_mode_that_keeps_changing_loses_no_transition():
    setup = robot(YAML + "mode: {topic: /cmd, field: twist.linear.x}")
    steps = feed(drive(2), setup)[0]
    assert (len({step.mode for step in steps}), sum(step.start for step in steps)) == (99, 1)
