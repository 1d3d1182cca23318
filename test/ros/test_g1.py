"""The table of docs/ros.md, on the simulated G1 behind a real gate and a real monitor."""

import signal

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Twist
from support.failure_table import outcomes
from support.gate import is_zero
from support.models import tiny_model
from support.ros import ros_args, wait_for
from support.ros_monitor import PATIENT, Observer

from ood_monitor.paths import share_dir
from ood_monitor.robot.description import gym_description
from ood_monitor.robot.layout import gym_layout
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout

SECOND = 50  # steps
GATE = {
    "command_in": "gym/cmd_vel_in",
    "command_out": "gym/cmd_vel",
    "reactions": share_dir() / "config/g1.reactions.yaml",
}


@pytest.fixture
def model(data, tmp_path, monkeypatch):
    pytest.importorskip("mujoco")
    monkeypatch.setenv("OOD_MONITOR_DATA", str(data.resolve()))
    g1 = find_environment("g1")
    signals = g1.state_names, g1.action_names, False, g1.rate
    runs = [rollout(g1, 30 * SECOND, seed=seed) for seed in range(1, 7)]
    tiny_model(runs, gym_description(*signals), gym_layout(*signals)).save(tmp_path / "model")
    return tmp_path / "model"


def test_the_g1_stays_on_its_feet_whatever_our_software_does_and_is_damped_if_it_falls(
    model, graph
):
    table, observer = outcomes("When our own software fails", page="ros.md"), Observer(graph)
    speeds, places = (
        graph.listen(Twist, "/gym/cmd_vel"),
        graph.listen(PointStamped, "/gym/position"),
    )

    def start_gate():
        return graph.start("gate", *ros_args(**GATE))

    def start_monitor():
        return graph.start("run", model, *ros_args(**PATIENT, incident_quota_mb=0))

    def steps(count):
        last = len(places) + count
        wait_for(lambda: len(places) >= last, "the robot")

    def expect(event):
        outcome, first = table.pop(event), len(speeds)
        if outcome == "is stopped":
            assert observer.wait_for("STOPPED").severity == "degraded"
        if outcome == "goes":
            wait_for(lambda: sum(not is_zero(each) for each in speeds[first:]) > SECOND, event)
        else:
            assert outcome in ("is held", "is stopped")
            if gate.poll() is None:
                wait_for(lambda: all(map(is_zero, speeds[first:][-20:])) and speeds[first + 20 :])
            steps(SECOND // 2)
            assert is_zero(speeds[-1]), event
        assert "Damped" not in robot.output, event
        assert min(each.point.z for each in places) > 0.7, event

    robot, gate = graph.start("bridge", "g1"), start_gate()
    wait_for(lambda: "No monitor publishes" in gate.output and "Obeying" in robot.output)
    expect("The gate starts first")
    monitor = start_monitor()
    expect("The monitor starts")
    monitor.send_signal(signal.SIGSTOP)
    expect("The monitor stalls")
    monitor.send_signal(signal.SIGCONT)
    expect("The monitor recovers")
    gate.send_signal(signal.SIGSTOP)
    steps(SECOND)
    gate.send_signal(signal.SIGCONT)
    expect("The gate stalls, then recovers")
    assert gate.interrupt() == 0
    expect("The gate is ended")
    gate = start_gate()
    expect("The gate starts beside a running monitor")
    monitor.kill()
    expect("The monitor is killed")
    monitor = start_monitor()
    expect("The killed monitor is started again")
    gate.kill()
    gate = start_gate()
    wait_for(lambda: "the monitor is STOPPED" in gate.output)
    expect("The gate is killed and respawned")
    observer.rearm()
    expect("A person resets the stop")
    assert monitor.interrupt() == 0
    expect("The monitor is ended")
    steps(SECOND)
    start, end = ((each.point.x, each.point.y) for each in (places[-SECOND], places[-1]))
    assert np.hypot(*np.subtract(end, start)) < 0.15  # it walks in place
    assert robot.interrupt() == 0
    assert "Fell" not in robot.output

    start_monitor()
    fault = ("--fault=gain:left_knee=0.05", f"--fault-at={3 * SECOND}")
    robot = graph.start("bridge", "g1", *fault, *ros_args(wait_for_monitor=True))
    assert table == {"The robot really falls": "is damped"}
    wait_for(lambda: "Damped" in robot.output, lambda: f"damping: {observer.statuses[-1]}")
    assert robot.output.index("Fault") < robot.output.index("Damped")
    assert observer.statuses[-1].severity == "critical"
