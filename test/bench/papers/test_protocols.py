from dataclasses import replace

import numpy as np
import pytest

from ood_monitor.bench.baselines.common import Memoryless
from ood_monitor.bench.papers import cotd, edsvm
from ood_monitor.bench.papers.cells import standing
from ood_monitor.bench.papers.methods import Training, rows_of
from ood_monitor.bench.papers.rewards import discounted_returns, episode_return, rewarded
from ood_monitor.bench.papers.study import Study
from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.simulation import Simulation


@pytest.fixture
def study(tmp_path):
    return Study("test", find_environment("cartpole"), None, tmp_path, 0, 600, 0.01)


def run_of(values, starts=(0,)):
    column, index = np.array(values, float)[:, None], np.arange(len(values))
    return Transitions(column, column, column, index, np.isin(index, starts))


def test_the_drift_starts_mid_episode_after_as_many_steps_as_it_lasts(study):
    run = edsvm.make_run(study, 0, 0, 300)
    semantic, noise = run.after.values()
    assert len(run.before) + run.onset == len(semantic) - run.onset == 300
    assert not semantic.starts[run.onset]
    np.testing.assert_array_equal(rows_of(semantic[: run.onset]), rows_of(noise[: run.onset]))
    push = np.abs(semantic.next_states - semantic.states)[:, 1]
    assert push[run.onset] / push[run.onset - 1] == pytest.approx(1.15, abs=0.02)


def test_runs_are_seeded_and_differ_from_each_other(study, tmp_path):
    def states(study, *which):
        return edsvm.make_run(study, *which, 60).fresh.states

    elsewhere = replace(study, cache=tmp_path / "other")
    np.testing.assert_array_equal(states(study, 0, 0), states(elsewhere, 0, 0))
    for other in states(study, 0, 1), states(study, 1, 0), states(replace(study, seed=1), 0, 0):
        assert not np.array_equal(states(study, 0, 0), other)


def test_delay_false_alarms_and_a_miss():
    quiet = [-1, 1] * 50
    after = {"semantic": run_of([0] * 4 + [11] * 50), "noise": run_of([0] * 4 + [-11] * 50)}
    run = edsvm.Run(run_of(quiet), run_of([*quiet, 90, *quiet]), after, onset=4)
    figures = edsvm.judge_detector(Memoryless(lambda rows: rows[:, 0]), run, ["page-hinkley"])
    assert figures == {
        "auc semantic": pytest.approx(204 / 205),
        "auc noise": 0,
        "page-hinkley false": 1,
        "page-hinkley semantic": 4,  # the fifth step of 11 passes the threshold of 50
        "page-hinkley noise": 1050,
    }


def test_a_state_based_episode_starts_beyond_the_training_speeds(study):
    training = Training(study, 0)
    rare = np.quantile(np.abs(training.run.states[:, [1, 3]]), 0.999, axis=0)
    for kind, expected in ("state", 1), ("nominal", 0):
        for episode in cotd.make_episodes(study, training, kind, 4):
            assert (np.abs(episode.states[0, [1, 3]]) > rare).sum() == expected


def test_false_positives_count_transitions_and_a_miss_counts_its_episode():
    flags = np.arange(10)[:, None] >= np.array([5, 7, 9, 10])
    flagged = {"nominal": [flags, flags[:5]], "parameters": [flags[7:]], "actions": [flags[:7]]}
    figures = cotd.flag_figures(flagged)
    assert figures["false 0.9"].value == pytest.approx(5 / 15)
    assert figures["false 0.999"].value == 0
    assert figures["delay"].value == (3 + 7) / 2


def test_returns_stop_at_a_fall_and_go_on_at_a_cut():
    values = discounted_returns(run_of(range(6), starts=(0, 2, 5)), np.ones(6), time_limit=3)
    np.testing.assert_allclose(values, [1.99, 1, 100, 100, 100, 100])


def test_rewards_add_up_to_the_simulators_return():
    simulation, again = (Simulation(find_environment("pendulum"), seed=1) for _ in range(2))
    rewards = rewarded(simulation, 250)[1]
    assert rewards[:200].sum() == pytest.approx(episode_return(again))
    assert rewards[200:].sum() == pytest.approx(simulation.episode_return)


def test_a_cache_entry_serves_only_its_own_sizes(study):
    def record(study, size, value, redo=False):
        return study.record("method", size, lambda: {"value": value}, redo)["value"]

    assert [record(study, 1, "a"), record(study, 1, "b"), record(study, 2, "c")] == ["a", "a", "c"]
    assert record(replace(study, effort=1), 1, "d") == "d"
    assert record(study, 1, "e", redo=True) == "e"
    for path in study.cache.rglob("*.json"):
        path.write_text("{")
    with pytest.raises(MonitorError, match=r"damaged.*Delete it"):
        record(study, 1, "f")


def test_the_standing_names_every_method_that_wins():
    rivals = {"pedm": (0.8, 0.75, 0.85), "lof": (0.5, 0.4, 0.6)}
    ours = {"a": (0.9, 0.8, 1), "b": (0.7, 0.6, 0.8), "c": (0.2, 0.1, 0.3)}
    lines = standing({name: {"monitor": each, **rivals} for name, each in ours.items()}).split("\n")
    assert lines[0].endswith("1 of 3 cells.")
    assert lines[1].endswith(": b (PEDM).")
    assert lines[2].endswith(": c (PEDM, LOF).")
