"""A monitor from demonstrations alone, guarding a policy."""

import numpy as np
import pytest
from support.cli import cli

from benchmarks.pick import HEALTHY, guard
from ood_monitor import Monitor
from ood_monitor.sim import pick


@pytest.fixture(scope="module")
def policy():
    return pick.Policy([pick.demo(seed, seed % 3) for seed in range(12)])


def outcomes(model, policy, seeds=range(3), **options):
    monitor = Monitor.load(model)
    return [guard(monitor, pick.rollout(policy, 500 + seed, 4, **options)) for seed in seeds]


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_policy_is_not_stopped(picker, policy, name):
    if goal := [*HEALTHY[name].get("goal", ())]:
        policy = pick.Policy([pick.demo(100 + seed, 2, np.array(goal)) for seed in range(5)])
    assert [each.stop for each in outcomes(picker, policy, **HEALTHY[name])] == [None] * 3


@pytest.mark.parametrize("fault", ["wild", "spike"])
def test_a_wild_command_is_refused_before_it_is_sent(picker, policy, fault):
    for each in outcomes(picker, policy, size=30, fault=fault):
        assert (each.refused, each.delay, each.stop.kind) == (True, 0, "command")


@pytest.mark.parametrize("fault", ["table", "obstacle", "stall"])
def test_a_blocked_arm_stops_soon_and_no_servo_is_blamed(picker, policy, fault):
    for each in outcomes(picker, policy, size=30, fault=fault):
        assert 0 < each.delay < 1.5
        assert each.stop.kind == "blocked", each.stop.detail


def test_marks_make_a_lost_cube_a_stop_which_unmarked_failures_do_not_undo(
    picker, policy, tmp_path
):
    model, marks = tmp_path / "model", tmp_path / "marks.yaml"
    for day in 1, 2:
        faults = enumerate(["miss", "drop", "drop", *[None] * 5])
        runs = [pick.rollout(policy, 100 * day + at, 3, size=30, fault=x) for at, x in faults]
        pick.write(tmp_path / f"day{day}", runs)
    marks.write_text("".join(f"- {{recording: day1@{at}, mark: fault}}\n" for at in range(3)))
    assert cli("calibrate", picker, tmp_path / "day1", "--marks", marks, "-o", model).status == 0
    assert "until `ood-monitor review`" in cli("calibrate", model, tmp_path / "day2").out
    for fault in "miss", "drop", None:
        stopped = [bool(each.stop) for each in outcomes(model, policy, size=30, fault=fault)]
        assert stopped == [bool(fault)] * 3
    assert all(each.refused for each in outcomes(model, policy, size=30, fault="spike"))
