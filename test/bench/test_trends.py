import pytest

pytest.importorskip("mujoco")

from ood_monitor.bench.trends.measure import Series, first_named, rows
from ood_monitor.model.folder import Model
from ood_monitor.sim.environments import find_environment


def test_a_wearing_leg_is_found_by_the_fourth_run_and_a_healthy_hopper_is_left_alone(tmp_path):
    hopper, model = find_environment("hopper"), Model.load("hopper")
    planned = Series(0, 4), Series(1, 4, "leg")
    named = {each: first_named(model, each.record(hopper, 300, tmp_path)) for each in planned}
    assert [row[:3] for row in rows(named)] == [
        ("Healthy, at any run up to 4", 1, 0),
        ("Wearing leg, at run 4", 1, 1),
    ]
