import numpy as np
import pytest
from support.models import steps_of
from support.plants import cart

from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.rules.base import RULES
from ood_monitor.scoring.rules.river_rules import RiverRule

STANDARD = np.array([[10.0], [2.0], [1.0]])


@pytest.mark.parametrize("name", RULES[1:])
def test_a_shift_is_found_soon_after_it_starts(name):
    values = np.random.default_rng(0).normal(10, 2, (500, 1))
    values[200:] += 8
    assert 200 < len(RiverRule(name, STANDARD).scan(values, values)) < 270


def test_one_wild_score_does_not_stop_page_hinkley():
    values = np.full((100, 1), 10.0)
    values[50] = 1e20
    assert not RiverRule("page-hinkley", STANDARD).scan(values, values).any()


@pytest.mark.parametrize("name", RULES[1:])
def test_the_monitor_stops_on_it_live_as_offline(stored, name):
    run = cart(400, 1, at=150, gain=(0.3, 1))
    live = [verdict.drift for verdict in steps_of(Monitor(stored, name), run)]
    assert live.index(True) == Monitor(stored, name).replay(run).alarms[0].row
