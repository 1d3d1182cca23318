"""The simulated G1 behind a gate with its shipped reactions. The test plays the monitor."""

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Twist
from support.gate import Heartbeat
from support.ros import ros_args, wait_for

from ood_monitor.msg import GymVector
from ood_monitor.paths import share_dir

SECOND, FAULT_AT = 50, 75  # steps
KNEE = 3


def test_a_degraded_g1_walks_in_place_and_a_critical_one_is_damped(graph, data):
    pytest.importorskip("mujoco")
    graph.environment["OOD_MONITOR_DATA"] = str(data.resolve())
    wishes, states = graph.listen(Twist, "/gym/cmd_vel_in"), graph.listen(GymVector, "/gym/state")
    places, monitor = graph.listen(PointStamped, "/gym/position"), Heartbeat(graph, name="a")

    def speed_over(steps):
        first = len(places)
        wait_for(lambda: len(places) > first + steps)
        start, end = places[first].point, places[first + steps].point
        return np.hypot(end.x - start.x, end.y - start.y) * SECOND / steps

    path = {"command_in": "gym/cmd_vel_in", "command_out": "gym/cmd_vel"}
    reactions = share_dir() / "config/g1.reactions.yaml"
    gate = graph.start("gate", *ros_args(**path, reactions=reactions, timeout=30))
    fault = ("--fault=gain:left_knee=0.6", f"--fault-at={FAULT_AT}")
    bridge = graph.start("bridge", "g1", *fault, *ros_args(wait_for_monitor=True))
    wait_for(lambda: "accepted" in gate.output and "Obeying" in bridge.output, "the first damping")
    monitor.say("NOMINAL")
    wait_for(lambda: "Fault" in bridge.output)
    assert speed_over(SECOND) > 0.15

    monitor.say("STOPPED", "degraded")
    speed_over(SECOND)  # it slows down
    assert speed_over(2 * SECOND) < 0.08
    assert np.mean([np.hypot(each.linear.x, each.linear.y) for each in wishes[-100:]]) > 0.15
    assert np.ptp([each.data[KNEE] for each in states[-SECOND:]]) > 0.2  # it is still stepping
    assert min(each.point.z for each in places) > 0.7

    monitor.say("STOPPED", "critical")
    wait_for(lambda: "Fell" in bridge.output)
