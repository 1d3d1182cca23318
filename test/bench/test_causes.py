import numpy as np

from benchmarks.causes import Case, Outcome, cases, cause_rows, measure, severity_row
from ood_monitor.model.folder import Model
from ood_monitor.scoring.verdict import Alarm
from ood_monitor.sim.environments import SERVO_ROBOTS, find_environment
from ood_monitor.sim.faults import parse_fault

WEAK = Case("weak", "gain:knee=0.5", ("knee",))


def outcome(kind, signal, *times):
    return Outcome(WEAK, Alarm(0, "ood", "", 0, kind=kind, signals=(signal,)), *times)


def test_every_case_is_a_valid_fault_with_signals_that_exist():
    for robot in SERVO_ROBOTS:
        for case in cases(robot, np.random.default_rng(0)):
            assert parse_fault(case.fault, robot).effects
            assert set(case.signals) <= {*robot.state_names, *robot.action_names}


def test_a_wrong_signal_is_wrong_and_a_right_guess_is_still_unknown():
    said = [("weak", "knee"), ("weak", "hip"), ("push", "knee"), ("unknown", "knee")]
    outcomes = [*(outcome(*each) for each in said), Outcome(WEAK, None)]
    assert next(cause_rows(outcomes)) == ["weak", "4 of 5", 1, 1, 2]


def test_a_fall_that_was_critical_late_or_never_is_a_miss():
    times = [(3.0, 3.5), (3.4, 3.5), (None, 3.5), (3.0, None), (None, None)]
    outcomes = [*(outcome("weak", "knee", *each) for each in times), Outcome(WEAK, None, None, 4)]
    assert severity_row(outcomes) == ["3 of 4", "1 of 4", "0.00 s", "1 of 2"]


def test_a_round_on_the_shipped_arm_stops_both_jams():
    outcomes = list(measure(find_environment("arm"), Model.load("arm"), rounds=1, seed=0))
    assert [bool(each.stop) for each in outcomes if each.case.kind == "stuck"] == [True, True]
    assert not any(each.early for each in outcomes)
