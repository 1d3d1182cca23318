"""The invariants of a hold, over chosen and over random orders of events."""

import math
import random

import pytest

from ood_monitor.safety.gate import Gate
from ood_monitor.safety.gate_settings import GateSettings
from ood_monitor.safety.heartbeats import Heartbeat
from ood_monitor.safety.joints import Joints, Setpoint
from ood_monitor.safety.readings import FRESH, NEAR

STEP = 0.05


class Arm:
    """Each step gives the gate `word`, the driver's positions `at`, and the policy's `wishes`."""

    def __init__(self, at, **changes):
        self.settings, self.now = GateSettings(**changes), 0.0
        self.word, self.at, self.wishes = "NOMINAL", at, {}
        self.restart_gate()

    def restart_gate(self):
        self.gate = Gate(self.settings)
        self.joints = Joints(self.settings, self.gate)

    def run(self, seconds=STEP, **changes):
        """Return what the last step sent."""
        vars(self).update(changes)
        for _ in range(round(seconds / STEP)):
            self.now += STEP
            self.gate.hear(self.now, Heartbeat("a", self.word))
            self.joints.readings.measure(self.now, self.at)
            sent = self.joints.steer(self.now, self.wishes)
            sent = self.joints.tick(self.now) | sent
        return sent


def running(position, effort=None, **changes):
    arm = Arm({"elbow": position}, **changes)
    wishes = {"elbow": Setpoint(position, None, effort)}
    assert arm.run(1, wishes=wishes) == wishes
    return arm


def test_a_hold_keeps_its_effort_and_does_not_follow_a_sinking_arm_even_across_a_gap():
    arm, held = running(0.5, effort=8.0), {"elbow": Setpoint(0.6, None, 8.0)}
    assert arm.run(word="STOPPED", at={"elbow": 0.6}) == held
    assert arm.run(1, at={"elbow": 0.4}, wishes={"elbow": Setpoint(2.0, None, 99.0)}) == held
    assert arm.run(1, at={}) == {}
    assert arm.run(at={"elbow": 0.4}) == held


@pytest.mark.parametrize("between", [{}, {"elbow": 0.0}, {"elbow": math.nan}])
def test_a_driver_that_restarts_in_a_stop_is_sent_neither_zero_nor_the_old_position(between):
    arm = running(0.5)
    arm.run(word="STOPPED")
    assert arm.run(1, at=between) == {}
    assert arm.run(at={"elbow": 1.2}) == {"elbow": Setpoint(1.2)}


def test_a_restarted_drivers_zeros_start_no_way_back():
    arm = running(1.2)
    arm.run(1, word="WAITING", at={"elbow": 0.0})
    assert arm.run(1, word="NOMINAL") == {}


def test_an_arm_that_is_really_at_zero_is_held_there():
    assert running(0.0).run(1, word="STOPPED") == {"elbow": Setpoint(0.0)}


def test_the_way_back_is_limited_in_speed_and_carries_the_effort_along():
    arm = running(0.5, effort=8.0, resume_speed=2)
    arm.run(1, word="STOPPED", wishes={"elbow": Setpoint(4.5, 3.0, 4.0)})
    assert arm.run(1.25, word="NOMINAL")["elbow"] == pytest.approx((2.5, 0, 6), abs=0.11)
    assert arm.run(1.5) == arm.wishes
    assert arm.run(wishes={"elbow": Setpoint(1.0)}) == arm.wishes


def test_a_single_command_is_followed_to_its_end():
    arm = Arm({"elbow": 0.5})
    arm.run(1)
    arm.run(wishes={"elbow": Setpoint(1.0)})
    sent = [arm.run(wishes={}) for _ in range(30)]
    assert [each for each in sent if each][-1] == {"elbow": Setpoint(1.0)}
    assert sent[-1] == {}


@pytest.mark.parametrize(("continuous", "end"), [(["elbow"], math.tau - 3), ([], -3)])
def test_only_a_continuous_joint_takes_the_short_way_round_and_stays_on_that_turn(continuous, end):
    arm = running(3.0, continuous_joints=continuous)
    arm.run(1, word="STOPPED", wishes={"elbow": Setpoint(-3.0)})
    sent = [arm.run(word="NOMINAL")["elbow"].position for _ in range(150)]
    assert sent == sorted(sent, reverse=end < 0)
    assert sent[-1] == pytest.approx(end)


@pytest.mark.parametrize(
    ("mode", "wish", "stop"),
    [
        ("auto", (1.0, 1.0, None), (0.3, 0, None)),
        ("auto", (None, 1.0, 5.0), (None, 0, 5)),
        ("hold", (None, 1.0, None), (0.3, 0, None)),
        ("zero", (1.0, None, None), (None, 0, None)),
        ("zero", (None, None, 5.0), (None, 0, 0)),
    ],
)
def test_the_stop_command(mode, wish, stop):
    arm = Arm({"elbow": 0.1}, stop_mode=mode)
    arm.run(2, wishes={"elbow": Setpoint(*wish)})
    assert arm.run(word="STOPPED", at={"elbow": 0.3}) == {"elbow": stop}


def test_a_restarted_gate_holds_listed_joints_before_any_command():
    assert Arm({"elbow": 0.3}, joints=["elbow"]).run(word="STOPPED") == {"elbow": (0.3, 0, None)}


@pytest.mark.parametrize("seed", range(60))
def test_the_invariants_hold_in_any_order_of_messages_stops_resets_and_restarts(seed):  # noqa: C901
    """The robot follows its targets with a droop. While its driver is down, it is moved by hand."""
    rng, names, droop = random.Random(seed), ["shoulder", "elbow", "gripper"], 0.02
    true = {name: rng.uniform(1, 3) for name in names}
    goals, effort = dict(true), {"shoulder": 9.0, "elbow": 4.0, "gripper": None}
    arm, down, zeros, last, following = Arm({}), 0, 0, {}, set()
    for _ in range(400):
        event = rng.random()
        if event < 0.06:
            arm.word = rng.choice(["NOMINAL", "NOMINAL", "WAITING", "STOPPED"])
        elif event < 0.07:
            arm.restart_gate()
        elif event < 0.12:
            goals[rng.choice(names)] = rng.uniform(1, 3)
        elif event < 0.14 and arm.word != "NOMINAL":
            down, zeros, last = round(FRESH / STEP) + rng.randint(2, 9), rng.randint(0, 9), {}
            arm.run(FRESH + STEP, at={})  # the time that the driver takes to come back
            true = {name: at + (0.5 if at < 2 else -0.5) for name, at in true.items()}
        ready = not (down or zeros)
        at = dict(true) if ready else {} if down else dict.fromkeys(names, 0.0)
        down, zeros = max(down - 1, 0), max(zeros - (not down), 0)
        if not ready:
            arm.word = "WAITING"  # as a monitor says without its input
        wishes = {
            n: Setpoint(goals[n], None, effort[n]) for n in rng.sample(names, rng.randint(1, 3))
        }
        sent = arm.run(at=at, wishes=wishes | {"never_measured": Setpoint(1.0)})

        assert sent.keys() <= set(names) if ready else not sent
        if ready:
            assert sent.keys() >= wishes.keys()
        if arm.gate.reason:
            following.clear()
        for name, setpoint in sent.items():
            assert setpoint.effort == effort[name]
            if arm.gate.reason or name not in last:
                assert abs(setpoint.position - true[name]) <= NEAR
            elif name not in following:
                assert abs(setpoint.position - last[name]) <= 0.1 + 1e-9
            if not arm.gate.reason and arm.joints.following(name):
                following.add(name)
            last[name], true[name] = setpoint.position, setpoint.position - droop
