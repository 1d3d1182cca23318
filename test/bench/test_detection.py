import re

from support.cli import cli

from ood_monitor.bench.detection.measure import RULES, Protocol, Sizes
from ood_monitor.bench.speed.measure import measure_step
from ood_monitor.bench.speed.tables import step_table
from ood_monitor.bench.streams import Streams
from ood_monitor.model.folder import Model
from ood_monitor.progress import silent
from ood_monitor.sim.environments import find_environment

# Two minutes of calibration. On one, the windows stop this robot often; see docs/benchmarks.md.
TINY = Sizes(1500, 6000, 3000, 3000, runs=2, horizon=300, effort=0.1)


def test_a_tiny_run_finds_the_fault_with_fewer_false_stops_than_page_hinkley(tmp_path):
    protocol = Protocol(Streams(find_environment("cartpole"), None, tmp_path), TINY, silent)
    case, stops = protocol.case("semantic"), protocol.nominal().stops
    assert case.auc > 0.95
    assert all(5 <= delay < 50 for delay in case.delays[RULES[0]])
    assert stops[RULES[0]][0] < stops[RULES[1]][0]


def test_the_timed_step_gives_the_offline_scores(tmp_path):
    run = Streams(find_environment("cartpole"), None, tmp_path).run(300, seed=5)
    speed = measure_step(Model.load("cartpole"), run, tmp_path / "none.pkl")
    assert speed.difference < 1e-6
    assert re.search(r"`dynamics` alone \| [\d,]+ µs", step_table({"cartpole": speed}))


def test_missing_recordings_are_named(tmp_path):
    outcome = cli("bench", "robots", "--data", tmp_path)
    assert outcome.status == 2
    assert "acrobot: no such folder" in outcome.err
