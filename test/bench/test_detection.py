from support.cli import cli

from ood_monitor.bench.detection.measure import RULES, Protocol, Sizes
from ood_monitor.bench.streams import Streams
from ood_monitor.progress import silent
from ood_monitor.sim.environments import find_environment

# Two minutes of calibration. On one, the windows stop this robot often; see docs/benchmarks.md.
TINY = Sizes(1500, 6000, 3000, 3000, runs=2, horizon=300, effort=0.1)


def test_a_tiny_run_finds_the_fault_with_fewer_false_stops_than_page_hinkley(tmp_path):
    protocol = Protocol(Streams(find_environment("cartpole"), None, tmp_path), TINY, silent)
    case, stops = protocol.case("semantic"), protocol.nominal().stops
    assert case.auc > 0.95
    assert all(5 <= delay < 50 for delay in case.delays[RULES[0]])
    assert stops[RULES[0]][0] <= 1 < stops[RULES[1]][0]


def test_missing_recordings_are_named(tmp_path):
    outcome = cli("bench", "robots", "--data", tmp_path)
    assert outcome.status == 2
    assert "acrobot: no such folder" in outcome.err
