"""The gate's decisions need no ROS, so they are tested outside test/ros."""

import math

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ood_monitor.paths import share_dir
from ood_monitor.safety.gate import Gate, GateSettings

COMMAND = [1.0, 0.0, 0.0, 0.0, 0.0, -2.0]


def hear(gate, now, state):
    gate.hear(now, state, safe_stop=state in ("WAITING", "STOPPED"))


def opened(**changes):
    """A gate at full speed at time 0."""
    gate = Gate(GateSettings(timeout=10, **changes))
    hear(gate, -5, "NOMINAL")
    hear(gate, 0, "NOMINAL")
    return gate


def test_it_is_closed_but_calm_until_a_monitor_says_go():
    gate = Gate(GateSettings())
    assert gate.admit(100, COMMAND) is None
    hear(gate, 101, "WAITING")
    assert gate.admit(101, COMMAND) is None
    assert gate.holding
    assert not gate.alarm


@pytest.mark.parametrize("state", ["NOMINAL", "WARNING", "PAUSED"])
def test_commands_pass_unchanged_by_default(state):
    gate = opened()
    hear(gate, 1, state)
    assert gate.admit(1, COMMAND) == COMMAND
    assert not gate.holding


@pytest.mark.parametrize("state", ["STOPPED", "WAITING"])
def test_a_withdrawn_go_closes_it_and_raises_the_alarm_until_the_next_go(state):
    gate = opened()
    hear(gate, 1, state)
    hear(gate, 2, "WAITING")
    assert (gate.admit(2, COMMAND), gate.holding, gate.alarm) == (None, True, True)
    hear(gate, 3, "NOMINAL")
    assert not gate.alarm


@pytest.mark.parametrize("state", ["NOMINAL", "WAITING"])
def test_a_heartbeat_that_was_seen_times_out(state):
    gate = Gate(GateSettings(timeout=0.5))
    hear(gate, 0, state)
    gate.advance(0.5)
    assert not gate.alarm
    assert gate.admit(0.51, COMMAND) is None
    assert gate.alarm
    assert "heartbeat" in gate.reason


def test_a_second_monitors_go_does_not_undo_a_stop():
    gate = opened(ramp_time=0)
    for tenth in range(10, 30):
        hear(gate, tenth / 10, "STOPPED")
        gate.hear(tenth / 10 + 0.09, "NOMINAL", safe_stop=False, shadow=True)
        assert (gate.admit(tenth / 10 + 0.09, COMMAND), gate.alarm) == (None, True)
    hear(gate, 3.2, "NOMINAL")
    assert gate.admit(3.2, COMMAND) == COMMAND


def test_speed_ramps_up_after_a_reset():
    gate = opened(ramp_time=2)
    hear(gate, 1, "STOPPED")
    hear(gate, 5, "NOMINAL")
    assert gate.admit(5.5, COMMAND) == [0.25, 0, 0, 0, 0, -0.5]
    assert [gate.admit(now, COMMAND)[0] for now in (6, 7, 8)] == [0.5, 1, 1]


def test_a_gate_that_was_itself_frozen_starts_from_standstill():
    gate = opened()
    hear(gate, 60, "NOMINAL")
    assert gate.admit(60, COMMAND)[0] == 0


def test_a_warning_slows_at_once_and_ends_with_a_ramp():
    gate = opened(warning_speed=0.5)
    hear(gate, 1, "WARNING")
    assert gate.admit(1, COMMAND)[0] == 0.5
    hear(gate, 3, "NOMINAL")
    assert [gate.admit(now, COMMAND)[0] for now in (3.25, 4)] == [0.75, 1]


def test_a_shadow_monitor_neither_slows_nor_stops():
    gate = opened(warning_speed=0.5)
    for state in ("WARNING", "STOPPED"):
        gate.hear(1, state, safe_stop=False, shadow=True)
        assert (gate.admit(1, COMMAND), gate.alarm) == (COMMAND, False)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_zeros_stand_in_for_missing_first_and_non_finite_commands(bad):
    gate = opened()
    assert gate.holding
    gate.admit(1, COMMAND)
    assert not gate.holding
    assert gate.admit(2, [*COMMAND[:5], bad]) is None
    assert gate.holding
    assert gate.admit(3, COMMAND) == COMMAND


STATES = st.sampled_from(["WAITING", "NOMINAL", "WARNING", "PAUSED", "STOPPED"])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 0.7), STATES | st.floats()), max_size=40))
def test_no_events_move_the_robot_without_a_fresh_go_or_faster_than_the_ramp(events):
    gate = Gate(GateSettings(timeout=0.5, ramp_time=1, warning_speed=0.5))
    now, go_at, go_since, stop_at = 0.0, -math.inf, 0.0, -math.inf
    for gap, event in events:
        now += gap
        fresh = now - go_at <= 0.5
        if isinstance(event, str):
            hear(gate, now, event)
            go_since = go_since if fresh else now
            stop_at = now if event in ("WAITING", "STOPPED") else stop_at
            go_at = now if now - stop_at >= 0.25 else -math.inf
        elif fresh and math.isfinite(event):
            (sent,) = gate.admit(now, [event])
            assert abs(sent) <= abs(event) * min(1, now - go_since + 1e-9)
        else:
            assert gate.admit(now, [event]) is None
            assert gate.holding


def test_the_example_file_holds_every_default():
    (node,) = yaml.safe_load((share_dir() / "config/gate.yaml").read_text()).values()
    assert node["ros__parameters"] == GateSettings().model_dump()
