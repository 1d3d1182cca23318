import json
import math
from dataclasses import replace

import numpy as np
import pytest
from support.models import rows_of, steps_of
from support.plants import cart, transitions

from ood_monitor import Monitor
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.severity import Ranges
from ood_monitor.training import ranges
from ood_monitor.training.data import Data

WEAK = cart(400, 1, at=100, gain=(0.7, 1))


def leaving(start, end=None):
    """The weak cart, whose tilt is far out of range from state `start` to before `end`."""
    states = np.vstack((WEAK.states, WEAK.next_states[-1]))
    states[start:end, 2] += 20
    return transitions(states, WEAK.actions, 20.0)


def with_ranges(model, run, fit=None):
    fit = np.ones(len(run), bool) if fit is None else fit
    return model.with_files(ranges.fit(Data(rows_of(run), run.starts, fit, Shape(3, 2, False, 20))))


@pytest.fixture(params=["format 1", "own ranges"])
def model(request, stored):
    return stored if request.param == "format 1" else with_ranges(stored, cart(2000, 0))


@pytest.mark.parametrize("settle", [40, 1000])
def test_a_degraded_stop_becomes_critical_when_the_robot_leaves_its_states(model, settle):
    verdicts = steps_of(Monitor(model), leaving(300))
    severities = [each.severity for each in verdicts]
    stopped = severities.index("degraded")
    assert severities == [""] * stopped + ["degraded"] * (300 - stopped) + ["critical"] * 100
    first, last = verdicts[stopped], verdicts[-1]
    assert (last.stop, last.cause, last.signals) == (True, first.cause, first.signals)
    assert last.detail.startswith(f"{first.detail} It has become critical: state `tilt` is outside")

    alarms = Monitor(model).replay(leaving(300), settle).alarms
    assert (alarms[0].row, alarms[0].severity, alarms[0].escalation) == (stopped, "degraded", False)
    worse = next(alarm for alarm in alarms if alarm.severity == "critical")
    assert (worse.row, worse.escalation) == (300, True)


def test_one_wild_sample_does_not_make_a_stop_critical(model):
    assert steps_of(Monitor(model), leaving(300, 301))[-1].severity == "degraded"


def test_a_stop_far_outside_is_critical_at_once(model):
    stop = next(each for each in steps_of(Monitor(model), leaving(50)) if each.stop)
    assert stop.severity == "critical"
    assert "It is critical: state `tilt`" in stop.detail


def test_a_restored_degraded_stop_goes_on_watching(model):
    first, second = Monitor(model), Monitor(model)
    steps_of(first, WEAK[:250])
    second.restore(json.loads(json.dumps(first.snapshot())))
    severities = [each.severity for each in steps_of(second, leaving(300)[250:])]
    assert severities == ["degraded"] * 50 + ["critical"] * 100


def test_invalid_input_makes_a_degraded_stop_critical(stored):
    monitor = Monitor(stored)
    cause = steps_of(monitor, WEAK[:200])[-1].cause
    verdict = monitor.step([0, math.nan, 0], [0, 0], [0, 0, 0])
    assert (verdict.cause, verdict.severity) == (cause, "critical")
    assert verdict.detail.endswith("critical: state `turn` is nan.")


def test_a_stretch_left_out_of_training_does_not_widen_the_ranges(stored):
    model = with_ranges(stored, leaving(300), fit=np.arange(400) < 290)
    assert steps_of(Monitor(model), leaving(300))[-1].severity == "critical"


def test_a_state_that_never_changed_in_training_does_not_count(stored):
    idle = cart(500, 0, at=0, stuck=2)
    assert not Ranges(with_ranges(stored, idle)).left(rows_of(leaving(300))).any()


def test_a_model_without_either_file_knows_no_ranges(stored):
    files = {name: content for name, content in stored.files.items() if name != "regime.npz"}
    assert not Ranges(replace(stored, files=files)).known


def test_a_warning_says_how_the_robot_differs_and_has_no_severity(stored):
    run = cart(2000, 4, at=200, gain=(0.96, 1))[:400]
    verdicts, trace = steps_of(Monitor(stored), run), Monitor(stored).replay(run)
    row = [each.warning for each in verdicts].index(True)
    warning = verdicts[row]
    assert (warning.stop, warning.cause, warning.severity) == (False, "", "")
    assert f"`{warning.signals[0]}`" in warning.detail
    assert (trace.warnings[0].row, trace.warnings[0].cause) == (row, "")
