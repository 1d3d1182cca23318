"""The gate's decisions need no ROS, so they are tested outside test/ros."""

import math

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ood_monitor.paths import share_dir
from ood_monitor.safety.gate import ON_DEGRADED, ON_RESUME, ON_STOP, Gate
from ood_monitor.safety.gate_settings import GateSettings
from ood_monitor.safety.heartbeats import Heartbeat

WORDS = {"degraded": "STOPPED", "critical": "STOPPED", "idle": "NOMINAL"}


class Bench:
    """A gate, and the lists that it has run."""

    def __init__(self, escalate_after=math.inf, **changes):
        self.gate, self.now, self.ran = Gate(GateSettings(**changes), escalate_after), 0.0, []
        self._last, self.always_open, self.ever_open = "", True, False

    def beat(self, seconds=1, step=0.05, **monitors):
        """Hear each monitor's word at each step. Those called `trial...` are in shadow mode."""
        for _ in range(round(seconds / step)):
            self.now += step
            self.gate.advance(self.now)
            self.look()
            self.hear(**monitors)
        return self

    def hear(self, **monitors):
        for name, word in monitors.items():
            beat = Heartbeat(name, WORDS.get(word, word), word, "trial" in name, word == "idle")
            self.gate.hear(self.now, beat)
            self.look()

    def look(self):
        self.always_open &= self.open
        self.ever_open |= self.open
        if self.gate.reaction not in ("", self._last):
            self.ran.append(self.gate.reaction)
        self._last = self.gate.reaction

    @property
    def open(self):
        return not self.gate.reason


def running(**changes):
    bench = Bench(**changes).beat(2, a="NOMINAL")
    bench.always_open = True
    return bench


@pytest.mark.parametrize("state", ["NOMINAL", "WARNING", "PAUSED"])
def test_a_gate_that_starts_beside_a_go_runs_nothing(state):
    bench = Bench().beat(0.5).beat(2, a=state)
    assert (bench.open, bench.gate.gain(), bench.ran) == (True, 1, [])


@pytest.mark.parametrize("before", [{}, {"a": "WAITING"}, {"a": "a word of a later version"}])
def test_start_up_holds_and_never_resumes(before):
    bench = Bench().beat(5, **before)
    assert not bench.open
    assert bench.beat(a="NOMINAL").open
    assert bench.ran == [ON_DEGRADED]


@pytest.mark.parametrize("hold", [{}, {"a": "WAITING"}])
def test_a_hold_resumes_only_a_robot_that_was_running(hold):
    assert running().beat(**hold).beat(a="NOMINAL").ran == [ON_DEGRADED, ON_RESUME]
    for still in ("idle", "PAUSED"):
        assert running().beat(a=still).beat(**hold).beat(a="NOMINAL").ran == [ON_DEGRADED]


@pytest.mark.parametrize("commanded", [False, True])
def test_the_gates_own_zeros_are_not_a_running_policy(commanded):
    bench = running()
    bench.gate.in_path, bench.gate.commanded = True, commanded
    assert (ON_RESUME in bench.beat(a="NOMINAL").beat().beat(a="NOMINAL").ran) is commanded


@pytest.mark.parametrize(
    ("word", "reaction"), [("degraded", ON_DEGRADED), ("critical", ON_STOP), ("STOPPED", ON_STOP)]
)
def test_one_heartbeat_decides_a_stop_also_for_a_new_gate_and_a_reset_resumes(word, reaction):
    for bench in (running(), Bench()):
        bench.hear(a=word)
        assert (bench.open, bench.ran) == (False, [reaction])
        assert bench.beat(a="WAITING").beat(a="NOMINAL").ran == [reaction, ON_RESUME]


def test_a_stop_gets_worse_only_by_the_monitors_word_and_never_better():
    bench = running().beat(a="degraded").beat(60)
    assert bench.ran == [ON_DEGRADED]
    bench.beat(a="critical").beat(a="degraded").beat(a="WAITING").beat()
    assert bench.ran == [ON_DEGRADED, ON_STOP]


def test_a_new_monitor_that_knows_of_no_stop_is_no_reset():
    assert running().beat(a="critical").beat().beat(b="NOMINAL").ran == [ON_STOP]


def test_a_hold_escalates_if_asked_and_a_degraded_stop_does_not():
    bench = running(escalate_after=3).beat(2.5, a="WAITING").beat(a="NOMINAL")
    assert ON_STOP not in bench.beat(2.5, a="WAITING").ran
    assert bench.beat(1, a="WAITING").ran[-1] == ON_STOP
    assert bench.beat(2, a="NOMINAL").ran[-1] == ON_STOP
    assert running(escalate_after=3).beat(9, a="degraded").ran == [ON_DEGRADED]


@pytest.mark.parametrize(("last", "ran"), [("NOMINAL", []), ("critical", [ON_STOP])])
def test_a_stalled_gate_acts_only_on_the_last_of_what_it_missed(last, ran):
    bench = running()
    bench.now += 5
    for word in ("NOMINAL", "critical", "WAITING", "NOMINAL", last):
        bench.hear(a=word)
    assert bench.beat(a=last).ran == ran


def test_an_old_go_does_not_open_a_stalled_gate():
    bench = Bench().beat(a="critical")
    bench.now += 5
    bench.hear(a="NOMINAL")
    assert not bench.beat(a="critical").ever_open


def test_a_gate_that_is_stalled_all_the_time_still_stops():
    assert running().beat(1.2, step=0.4, a="critical").ran == [ON_STOP]


def test_a_shadow_monitor_stops_nothing_by_starting_or_ending():
    for bench in (Bench(shadow=True).beat(), Bench().beat(trial="WAITING")):
        bench.always_open = True
        bench.beat(5).beat(trial="WAITING").beat(trial="critical").beat(5)
        assert bench.always_open
        bench.gate.shut(bench.now, "it is ending")
        assert bench.beat().ran == []
    assert running().beat(a="NOMINAL", trial="critical").beat(a="NOMINAL").always_open


def test_a_gate_that_expects_a_real_monitor_takes_no_shadows_go():
    bench = Bench(shadow=False).beat(5, trial="NOMINAL")
    assert (bench.ever_open, bench.ran) == (False, [ON_DEGRADED])


@pytest.mark.parametrize("last_word", ["NOMINAL", "critical", "WAITING"])
@pytest.mark.parametrize("other", ["b", "trial"])
def test_no_other_monitor_hides_a_death_and_a_restart_mends_it(other, last_word):
    bench = running().beat(a=last_word, **{other: "NOMINAL"}).beat(**{other: "NOMINAL"})
    assert not bench.beat(5, new_trial="NOMINAL", **{other: "NOMINAL"}).open
    assert bench.beat(again="NOMINAL", **{other: "NOMINAL"}).open


@pytest.mark.parametrize("timeout", [0.5, 30])
def test_each_restart_takes_the_place_of_the_last_without_waiting_for_its_timeout(timeout):
    bench = Bench(timeout=timeout)
    for number in range(4):
        bench.beat(0.1, **{f"monitor_{number}": "WAITING"}).beat(0.1)
    assert bench.beat(last="NOMINAL").open


def test_velocities_ramp_up_and_any_real_monitors_warning_cuts_them_at_once():
    bench = Bench(warning_speed=0.5, ramp_time=2).beat(1.3, a="NOMINAL")
    assert bench.gate.gain() == pytest.approx(0.5, abs=0.05)
    assert bench.beat(2, a="NOMINAL", trial="WARNING").gate.gain() == 1
    bench.hear(b="WARNING", a="NOMINAL")
    assert bench.gate.gain() == 0.5


def test_a_refusal_lasts_until_the_monitor_has_latched_it_and_is_reset():
    bench = running()
    bench.gate.refuse(bench.now, "too far.")
    assert not bench.beat(5, a="NOMINAL", trial="degraded").open
    assert not bench.beat(a="degraded").gate.refusal
    assert bench.beat(a="NOMINAL").ran == [ON_DEGRADED, ON_RESUME]


def test_a_gate_that_ends_holds_for_good():
    bench = running()
    bench.gate.shut(bench.now, "it is ending")
    assert (bench.beat(a="NOMINAL").gate.reason, bench.ran) == ("it is ending", [ON_DEGRADED])


WORD = st.sampled_from(["NOMINAL", "idle", "WAITING", "degraded", "critical"])
SPANS = st.tuples(st.sampled_from([0.05, 0.3, 1]), st.dictionaries(st.sampled_from("ab"), WORD))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(SPANS, max_size=12), WORD)
def test_in_any_order_only_a_critical_word_stops_and_only_a_go_opens(spans, trial):
    bench, said = Bench().beat(0.05, a="WAITING"), set()
    for seconds, monitors in spans:
        bench.beat(seconds, trial=trial, **monitors)
        said |= set(monitors.values())
        assert (ON_STOP in bench.ran) == ("critical" in said)
        if {"WAITING", "degraded", "critical"} & set(monitors.values()):
            assert not bench.open
        if seconds == 1 and not monitors:
            assert not bench.open
        if ON_RESUME in bench.ran:
            assert {"degraded", "critical"} & said or (bench.ever_open and "NOMINAL" in said)


def test_the_example_file_holds_the_defaults():
    file = yaml.safe_load((share_dir() / "config/gate.yaml").read_text())
    defaults = GateSettings().model_dump(exclude={"model", "shadow"})
    assert file["/**/ood_gate"]["ros__parameters"] == defaults
