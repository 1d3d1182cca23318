import numpy as np
import pytest
from support.conformance import check_detector
from support.models import rows_of
from support.plants import cart

from ood_monitor.scoring.detectors.base import longest_window
from ood_monitor.scoring.detectors.catalog import DETECTORS, open_detectors

pytestmark = pytest.mark.parametrize("name", DETECTORS)
ROWS = rows_of(cart(600, 1))


def test_it_conforms(stored, name):
    check_detector(lambda: open_detectors(stored)[0][name], ROWS)


def test_it_looks_back_two_seconds_at_most(stored, name):
    window = longest_window(stored.layout.rate)
    whole = open_detectors(stored)[0][name].score(ROWS)
    late = open_detectors(stored)[0][name].score(ROWS[300:])
    assert window == 40
    np.testing.assert_allclose(late[window:], whole[300 + window :], rtol=1e-6, atol=1e-8)


def test_explaining_changes_no_history(stored, name):
    detector, whole = open_detectors(stored)[0][name], open_detectors(stored)[0][name].score(ROWS)
    detector.score(ROWS[:300])
    findings = detector.explain(ROWS[:300], 280)
    assert findings
    assert all(len(found.measured) == len(found.expected) == 300 for found in findings)
    np.testing.assert_allclose(detector.score(ROWS[300:]), whole[300:], rtol=1e-6, atol=1e-8)
