"""Which severity the gate reacts to, and what it makes of several monitors."""

import pytest

from ood_monitor.safety.gate import CRITICAL, DEGRADED, Gate, GateSettings


@pytest.fixture
def gate():
    return Gate(GateSettings(timeout=0.5))


def beat(gate, start, end, **states):
    """Ten heartbeats a second from each monitor. One called `trial` is in shadow mode."""
    for tenth in range(round(10 * start), round(10 * end)):
        gate.advance(tenth / 10)
        for name, state in states.items():
            stop = state in ("WAITING", "STOPPED")
            gate.hear(tenth / 10, state, safe_stop=stop, shadow=name == "trial", monitor=name)


def test_no_monitor_is_critical_once_there_has_been_time_to_find_one(gate):
    beat(gate, 0, 0.5)
    assert not gate.severity
    beat(gate, 0.5, 1.5)
    assert (gate.severity, gate.alarm) == (CRITICAL, False)
    beat(gate, 1.5, 2, a="NOMINAL")
    assert not gate.severity


def test_a_waiting_monitor_is_critical_from_the_start(gate):
    beat(gate, 0, 0.1, a="WAITING")
    assert (gate.severity, gate.alarm) == (CRITICAL, False)


@pytest.mark.parametrize(
    ("found_at", "monitor", "severity"),
    [(0.99, "a", DEGRADED), (1.03, "a", DEGRADED), (1.2, "a", CRITICAL), (0.99, "b", CRITICAL)],
)
def test_a_stop_closes_at_once_and_waits_briefly_for_its_severity(
    gate, found_at, monitor, severity
):
    beat(gate, 0, 1, a="NOMINAL")
    if found_at < 1:
        gate.hear_finding(found_at, DEGRADED, monitor)
    gate.hear(1, "STOPPED", safe_stop=True, monitor="a")
    assert gate.reason
    if found_at > 1:
        gate.advance(found_at)
        gate.hear_finding(found_at, DEGRADED, monitor)
    gate.advance(1.3)
    assert gate.severity == severity


def degraded(gate):
    beat(gate, 0, 1, a="NOMINAL")
    gate.hear_finding(1, DEGRADED, "a")
    beat(gate, 1, 2, a="STOPPED")
    assert gate.severity == DEGRADED


def test_a_stop_gets_worse_and_never_better(gate):
    degraded(gate)
    gate.hear_finding(2, CRITICAL, "a")
    gate.hear_finding(2, DEGRADED, "a")
    assert gate.severity == CRITICAL


def test_the_death_of_the_monitor_makes_a_degraded_stop_critical(gate):
    degraded(gate)
    beat(gate, 2, 3)
    assert gate.severity == CRITICAL


@pytest.mark.parametrize("state", ["WAITING", "NOMINAL"])
def test_a_reset_is_not_critical_and_the_next_stop_is_rated_anew(gate, state):
    degraded(gate)
    gate.hear_finding(2, "", "a")
    beat(gate, 2, 2.2, a=state)
    assert gate.severity == DEGRADED
    beat(gate, 2.2, 3, a="NOMINAL")
    assert not gate.severity
    beat(gate, 3, 3.2, a="STOPPED")
    assert gate.severity == CRITICAL


@pytest.mark.parametrize("other", ["b", "trial"])
def test_a_second_monitor_does_not_hide_a_death_and_a_restart_mends_it(gate, other):
    beat(gate, 0, 1, a="NOMINAL", **{other: "NOMINAL"})
    beat(gate, 1, 5, **{other: "NOMINAL"})
    assert "one of several monitors" in gate.reason
    assert (gate.severity, gate.alarm) == (CRITICAL, True)
    beat(gate, 5, 6, again="NOMINAL", **{other: "NOMINAL"})
    assert not gate.reason


@pytest.mark.parametrize("last_word", ["STOPPED", "WAITING"])
@pytest.mark.parametrize("other", ["b", "trial"])
def test_a_stop_stands_while_its_monitor_dies_beside_another(last_word, other):
    gate = Gate(GateSettings(timeout=2))
    beat(gate, 0, 1, a=last_word, **{other: "NOMINAL"})
    for tenth in range(10, 40):
        beat(gate, tenth / 10, (tenth + 1) / 10, **{other: "NOMINAL"})
        assert gate.reason


@pytest.mark.parametrize("other", ["b", "trial"])
def test_a_second_monitor_does_not_undo_a_warning(other):
    gate = Gate(GateSettings(warning_speed=0.5, ramp_time=0))
    beat(gate, 0, 1, a="WARNING", **{other: "NOMINAL"})
    assert gate.gain() == 0.5
    beat(gate, 1, 2, a="NOMINAL", **{other: "NOMINAL"})
    assert gate.gain() == 1


def test_a_restarted_monitor_need_not_wait_for_the_timeout_of_the_last():
    gate = Gate(GateSettings(timeout=30))
    beat(gate, 0, 1, a="WAITING")
    beat(gate, 2, 2.1, again="NOMINAL")
    assert not gate.reason


def test_the_end_of_a_shadow_monitor_stops_nothing_while_another_lives(gate):
    beat(gate, 0, 1, a="NOMINAL", trial="NOMINAL")
    for tenth in range(10, 30):
        beat(gate, tenth / 10, (tenth + 1) / 10, a="NOMINAL")
        assert not gate.reason


@pytest.mark.parametrize("timeout", [0.5, 3])
def test_each_restart_takes_the_place_of_the_last(timeout):
    gate = Gate(GateSettings(timeout=timeout))
    for number in range(4):
        beat(gate, 2 * number, 2 * number + 1, **{f"monitor_{number}": "NOMINAL"})
    beat(gate, 7, 15, monitor_3="NOMINAL")
    assert not gate.reason


def test_a_gate_that_is_shut_stays_so(gate):
    beat(gate, 0, 1, a="NOMINAL")
    gate.shut("it is ending")
    beat(gate, 1, 2, a="NOMINAL")
    assert (gate.reason, gate.severity, gate.alarm) == ("it is ending", CRITICAL, True)
