import numpy as np
import pytest

from benchmarks import common, detection, papers, step
from ood_monitor import Monitor
from ood_monitor.model.folder import Model
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.sim.environments import find_environment

CARTPOLE = find_environment("cartpole")


@pytest.fixture(autouse=True)
def shipped_policies(monkeypatch):
    for module in (common, papers):
        monkeypatch.setattr(module, "policies", lambda robot: None)


@pytest.mark.parametrize("seed", range(5))
def test_auc_counts_pairs_and_halves_ties(seed):
    random = np.random.default_rng(seed)
    healthy, faulty = random.integers(6, size=40), random.integers(2, 9, size=25)
    pairs = np.sign(faulty[:, None] - healthy)
    assert common.auc(healthy, faulty) == pytest.approx((pairs.mean() + 1) / 2)


def test_the_shipped_cartpole_beats_the_paper_with_no_false_stop():
    rows = list(detection.measure("cartpole", Model.load("cartpole"), 1000, runs=2, steps=300))
    assert [row[0] for row in rows] == ["cartpole, semantic", "cartpole, noise"]
    for _, ours, paper, _, flagged, _, false_stops, *_ in rows:
        assert float(ours) > float(paper)
        assert (flagged, false_stops[:4]) == ("2 of 2", "0 in")


def test_cotd_scores_other_physics_above_healthy_episodes():
    scorer = Scorer(Model.load("cartpole"))
    healthy, altered = (
        [papers.own_scores(scorer, "cotd", run).max() for run in papers.episodes(CARTPOLE, kind, 3)]
        for kind in ("healthy", "parameters")
    )
    assert min(altered) > max(healthy)


def test_a_model_is_trained_once_and_every_step_is_timed(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(common, "CACHE", tmp_path)
    quick = {"effort": 0.1, "edsvm_trials": 1, "edsvm_rows": 300}
    folder = common.trained(CARTPOLE, 3000, **quick)
    monkeypatch.setattr("ood_monitor.train", None, raising=False)
    assert common.trained(CARTPOLE, 3000, **quick) == folder
    assert len(step.time_steps(Monitor.load(folder), common.simulate(CARTPOLE, 50, 1000))) == 50
