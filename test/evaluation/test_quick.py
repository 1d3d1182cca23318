import numpy as np
import pytest
from support.plants import cart

from ood_monitor.evaluation.quick import read_sample, with_quick_check
from ood_monitor.model.folder import Model
from ood_monitor.model.sensitivity import FILE, read_sensitivity, sensitivity_lines


@pytest.fixture(scope="module")
def checked(stored):
    return with_quick_check(stored, [cart(1000, 5)])


def test_the_check_and_its_sample_are_saved_with_the_model(checked, tmp_path):
    checked.save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    (line,) = sensitivity_lines(model)
    assert "a frozen state, 3 of 3" in line
    assert "no feedback" in line
    first = read_sample(model)[0].run
    np.testing.assert_allclose(first.states[1:], first.next_states[:-1])


def test_no_check_is_shown_for_an_older_model_or_for_other_thresholds(stored, checked):
    assert sensitivity_lines(stored) == []
    assert sensitivity_lines(checked.with_files({"calibration.npz": b"other"})) == []


def test_a_blind_signal_is_named(checked):
    found = read_sensitivity(checked)
    for probe in found.probes:
        if "tilt" in probe.signal:
            probe.warns = probe.stops = None
    lines = sensitivity_lines(checked.with_files({FILE: found.model_dump_json().encode()}))
    assert "a frozen state, 2 of 3" in lines[0]
    assert "blind to these faults on state `tilt`." in lines[1]
