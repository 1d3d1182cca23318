"""Against the other half of a real bond, where `bondpy` is installed."""

import pytest
from support.ros import ros_args, wait_for
from support.ros_monitor import Observer

bondpy = pytest.importorskip("bondpy.bondpy")


def test_the_bond_lasts_for_as_long_as_the_monitor_is_active(graph):
    monitor = Observer(graph)
    graph.start("run", "cartpole", *ros_args(autostart=False))
    assert monitor.transition("configure")
    for _ in range(2):
        events = []
        bond = bondpy.Bond(graph.node, "bond", "ood_monitor")
        bond.on_formed = lambda events=events: events.append("formed")
        bond.on_broken = lambda events=events: events.append("broken")
        assert monitor.transition("activate")
        bond.start()
        wait_for(lambda events=events: events)
        monitor.wait_for_heartbeats(10)
        assert events == ["formed"]
        assert monitor.transition("deactivate")
        wait_for(lambda events=events: events == ["formed", "broken"], timeout=3)
