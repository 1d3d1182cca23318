"""The benchmarks' machinery, at a tiny size. Their timings are not judged here."""

import random
import signal

import pytest
from support.ros_monitor import PATIENT

from benchmarks.rigs.gate_timing import Driver
from benchmarks.rigs.player import Player
from ood_monitor.ros.children import sandbox
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout


@pytest.fixture
def box(graph, monkeypatch):
    for name in ("ROS_DOMAIN_ID", "ROS_HOME"):
        monkeypatch.setenv(name, graph.environment[name])
    with sandbox() as box:
        yield box


@pytest.fixture
def player(box):
    return Player(box, rollout(find_environment("cartpole"), 1000, seed=3), 50.0)


def test_the_player_counts_verdicts_and_their_loss(box, player):
    monitor = box.start_monitor("cartpole", **PATIENT)
    player.await_verdict(monitor)
    played = player.play(rate=50, seconds=0.4)
    assert (len(played.latencies), played.lost) == (20, 0)
    assert played.latencies.min() > 0
    monitor.end()
    played = player.play(rate=50, seconds=0.2)
    assert (len(played.latencies), played.lost) == (0, 10)


def test_the_player_knows_a_stopped_monitor_from_a_running_one(box):
    run = rollout(find_environment("cartpole"), 1000, seed=3, fault="noise=0.1", fault_at=500)
    player = Player(box, run, 50.0)
    player.await_verdict(box.start_monitor("cartpole", **PATIENT))
    assert not player.play(rate=50, seconds=0.4).stopped
    assert player.play(rate=500, seconds=2).stopped


def test_the_gate_is_timed_from_the_monitors_death(box, player):
    assert Driver(box, player).time_to_zero("cartpole", signal.SIGSTOP, random.Random(0)) > 0
