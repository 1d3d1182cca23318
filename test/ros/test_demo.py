import re

import pytest
from support.ros import PATIENCE

from ood_monitor.msg import MonitorStatus
from ood_monitor.ros.demo.run import Scenario, conclude
from ood_monitor.sim.environments import find_environment


def test_the_demo_shows_a_nominal_run_then_the_fault_then_the_stop(graph):
    demo = graph.python("-X", "importtime", "-m", "ood_monitor", "demo")
    assert demo.wait(2 * PATIENCE) == 0
    story = r"NOMINAL.*Fault injected at step 150.*STOPPED.*cause `(ood|drift)`.*Delay.* \d+ steps"
    assert re.search(story, demo.output, re.DOTALL)
    assert "torch" not in demo.output
    assert not list(graph.folder.rglob("latch.json"))


def test_the_hopper_demo_names_the_weak_joint(graph):
    pytest.importorskip("mujoco")
    demo = graph.start("demo", "hopper")
    assert demo.wait(2 * PATIENCE) == 0
    assert re.search(r"STOPPED.*?: command `leg`: .*weaker", demo.output)


@pytest.mark.parametrize(
    ("state", "cause", "steps", "words"),
    [
        ("NOMINAL", "", 1150, "no stop"),
        ("STOPPED", "drift", 150, "came early"),
        ("STOPPED", "stale", 200, "not the cause"),
    ],
)
def test_any_other_ending_is_a_failure(state, cause, steps, words):
    scenario, lines = Scenario(find_environment("cartpole"), "force=13", 150, 0), []
    assert not conclude(scenario, MonitorStatus(state=state, cause=cause), steps, lines.append)
    assert words in lines[-1]


def test_the_arm_demo_ends_with_the_arm_held_against_its_controller(graph):
    pytest.importorskip("mujoco")
    demo = graph.start("demo", "arm")
    assert demo.wait(2 * PATIENCE) == 0
    asked, moved = re.search(r"a move of (\S+) rad, and the arm moved (\S+)", demo.output).groups()
    assert float(moved) < 0.01 < 0.3 < float(asked)
