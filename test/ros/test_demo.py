import re

from support.ros import PATIENCE


def test_the_demo_shows_a_nominal_run_then_the_fault_then_the_stop(graph):
    demo = graph.python("-X", "importtime", "-m", "ood_monitor", "demo")
    assert demo.wait(2 * PATIENCE) == 0
    story = r"NOMINAL.*Fault injected at step 150.*STOPPED.*cause `(ood|drift)`.*Delay.* \d+ steps"
    assert re.search(story, demo.output, re.DOTALL)
    assert "torch" not in demo.output
    assert not list(graph.folder.rglob("latch.json"))
