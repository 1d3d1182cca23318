import numpy as np

from ood_monitor.bench.causes.cases import Case, servo_cases
from ood_monitor.bench.causes.measure import Outcome
from ood_monitor.bench.causes.tables import cause_table, severity_table
from ood_monitor.scoring.verdict import Alarm
from ood_monitor.sim.environments import SERVO_ROBOTS
from ood_monitor.sim.faults import parse_fault

WEAK = Case("weak", "gain:knee=0.5", ("knee",))


def outcome(kind, signal, critical_at=None, fell_at=None):
    return Outcome(WEAK, Alarm(0, "ood", "", 0, kind=kind, signals=(signal,)), critical_at, fell_at)


def test_every_case_is_a_valid_fault_with_signals_that_exist():
    for robot in SERVO_ROBOTS:
        for case in servo_cases(robot, np.random.default_rng(0)):
            assert parse_fault(case.fault, robot).effects
            assert set(case.signals) <= {*robot.state_names, *robot.action_names}


def test_a_wrong_signal_is_wrong_and_a_right_guess_is_still_unknown():
    said = [("weak", "knee"), ("weak", "hip"), ("push", "knee"), ("unknown", "knee")]
    outcomes = [*(outcome(*each) for each in said), Outcome(WEAK, None, None, None)]
    row = "| g1 | weak | 4 of 5 | 1 (25%) | 1 (25%) | 2 (50%) | 3 (75%) |"
    assert row in cause_table({"g1": outcomes})


def test_a_fall_that_was_critical_late_or_never_is_a_miss():
    times = [(3.0, 3.5), (3.4, 3.5), (None, 3.5), (3.0, None), (None, None)]
    table = severity_table([outcome("weak", "knee", *each) for each in times])
    assert "| weak | 1 of 3 | 0.00 s | 1 of 2 |" in table
