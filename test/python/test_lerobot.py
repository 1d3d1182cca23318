"""The guard behind the LeRobot plugin. scripts/test-lerobot runs it under LeRobot itself."""

import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.cli import cli, code_blocks, refusal
from support.signals import EPOCH, header, make, write_messages

from ood_monitor import Monitor, MonitorError
from ood_monitor.inputs.messages import Message
from ood_monitor.lerobot import GuardedArm, StoppedError

pick = pytest.importorskip("ood_monitor.sim.pick", exc_type=ImportError)
arms = pytest.importorskip("ood_monitor.sim.pick_arm")
KEYS = [f"{name}.pos" for name in pick.NAMES]
DEMO = pick.demo(99)
PAGE = Path(__file__).resolve().parents[2] / "docs/lerobot.md"


class Robot:
    """The simulated arm, whose keys are in another order than the data set's."""

    observation_features = action_features = dict.fromkeys(KEYS[::-1], float)

    def __init__(self):
        self.arm, self.sent, self.dead = arms.Arm(np.random.default_rng(99), DEMO.cube), [], False
        self.left_arm = SimpleNamespace(config=SimpleNamespace(disable_torque_on_disconnect=True))

    def get_observation(self):
        return dict(zip(KEYS, self.arm.read()[0] * (not self.dead), strict=True))

    def send_action(self, action):
        self.sent.append(np.array([action[key] for key in KEYS]))
        self.arm.wait(0.01)
        self.arm.data.ctrl[:] = self.sent[-1] / arms.SCALE
        return action

    def disconnect(self):
        pass


@pytest.fixture
def guard(picker, monkeypatch):
    guard = GuardedArm(Robot(), Monitor.load(picker))
    monkeypatch.setattr(time, "perf_counter", lambda: guard.robot.arm.data.time)
    return guard


def play(guard, actions, reading=True):
    for action in actions:
        if reading:
            guard.get_observation()
        guard.send_action(dict(zip(KEYS, action, strict=True)))
        guard.robot.arm.wait(1 / pick.FPS - 0.01)


def test_a_healthy_arm_gets_every_command_even_from_a_loop_that_does_not_read(guard):
    play(guard, DEMO.actions[:100])
    play(guard, DEMO.actions[100:], reading=False)
    np.testing.assert_equal(guard.robot.sent, DEMO.actions)
    guard.disconnect()
    assert guard.robot.left_arm.config.disable_torque_on_disconnect


@pytest.mark.parametrize("jump", [40, np.nan])
def test_a_wild_command_is_never_sent_and_the_arm_holds_with_its_load(guard, jump):
    at = int(np.argmax((DEMO.states[:, 0] > 0) & (np.arange(len(DEMO.states)) > 100)))
    play(guard, DEMO.actions[:at])
    here = guard.robot.arm.read()[0]
    for action in (DEMO.actions[at] + [0, jump, 0, 0, 0, 0], DEMO.actions[at]):
        with pytest.raises(StoppedError, match="shoulder_lift"):
            play(guard, [action])
    [hold] = np.unique(guard.robot.sent[at:], axis=0)
    assert hold == pytest.approx([*here[:5], DEMO.actions[at - 1, 5]], abs=0.2)
    guard.disconnect()
    assert not guard.robot.left_arm.config.disable_torque_on_disconnect


def test_a_seized_joint_is_no_longer_pushed(guard):
    play(guard, DEMO.actions[:150])
    guard.robot.arm.damage("stall")
    with pytest.raises(StoppedError, match="shoulder_pan"):
        play(guard, DEMO.actions[150:])
    assert guard.robot.sent[-1][0] == pytest.approx(guard.robot.arm.read()[0][0], abs=0.5)


@pytest.mark.parametrize("glitch", [0.0, 150.0])
def test_one_wild_reading_is_not_blamed_on_the_policy(picker, tmp_path, glitch):
    monitor, run = Monitor.load(picker), replace(DEMO, states=DEMO.states.copy())
    run.states[100] = glitch
    for state, action, after in zip(run.states, run.actions, run.states[1:], strict=False):
        assert not monitor.check(state, action).stop
        assert not monitor.step(state, action, after).stop
    pick.write(tmp_path / "run", [run])
    assert cli("analyze", picker, tmp_path / "run").status == 0


def test_a_bus_that_reads_zeros_keeps_the_last_target(guard):
    play(guard, DEMO.actions[:40])
    guard.robot.dead = True
    play(guard, DEMO.actions[40:55])
    assert len(np.unique(guard.robot.sent[45:], axis=0)) == 1
    assert not guard.monitor.verdict.stop


def test_analyze_lists_a_wild_chunk_once_as_the_policys_fault(picker, tmp_path):
    run = pick.rollout(pick.Policy([DEMO]), 99, size=10, fault="wild")
    pick.write(tmp_path / "wild", [run])
    [result] = cli("analyze", picker, tmp_path / "wild", "--json").recordings
    assert [stop["step"] for stop in result["stops"] if stop["cause"] == "command"] == [run.onset]


def test_a_model_of_another_robot_is_refused(stored):
    with pytest.raises(MonitorError, match="`speed`, which this robot does not have"):
        GuardedArm(Robot(), Monitor(stored))


@pytest.mark.parametrize("fault", [None, "stall"])
def test_the_pages_topics_let_the_model_judge_ros_messages(picker, tmp_path, fault):
    (topics := tmp_path / "topics.yaml").write_text(code_blocks(PAGE, "yaml"))
    assert cli("connect", picker, topics, "-o", tmp_path / "ros").status == 0
    run, none = pick.rollout(pick.Policy([DEMO]), 99, fault=fault), np.empty(0)
    messages = [
        Message(topic, at, make("sensor_msgs/JointState", header(at), pick.NAMES, row, none, none))
        for step, pair in enumerate(zip(run.states, run.actions, strict=False))
        for topic, row, late in zip(
            ("/joint_states", "/joint_commands"), pair / arms.SCALE, (0, 0.002), strict=True
        )
        for at in [EPOCH + step / pick.FPS + late]
    ]
    bag = write_messages(tmp_path / "run.mcap", messages)
    [result] = cli("analyze", tmp_path / "ros", bag, "--json").recordings
    assert result["transitions"] >= len(run.actions) - 2
    assert bool(result["stops"]) == bool(fault)
    assert all(stop["step"] > run.onset for stop in result["stops"])

    topics.write_text(topics.read_text().replace("elbow_flex", "elbow"))
    assert "elbow_flex" in refusal("connect", picker, topics, "-o", tmp_path / "other")
