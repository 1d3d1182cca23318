from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.results import made_up_result, made_up_summary, wearing

from ood_monitor.analysis.overview import overview_of, robot_names
from ood_monitor.analysis.result import Result
from ood_monitor.analysis.trends import find_trends
from ood_monitor.errors import MonitorError


def named(trends):
    return [trend.signal for trend in trends]


def test_a_growing_error_is_named_with_its_size():
    (trend,) = find_trends([made_up_summary(run, error=0.1 * run, scatter=0) for run in range(5)])
    assert trend.signal == "knee"
    assert "last 5 runs: from 1.00 to 1.40 times its usual error" in trend.detail


@pytest.mark.parametrize(("sign", "side"), [(1, "higher"), (-1, "lower")])
def test_a_growing_bias_is_named_with_its_side(sign, side):
    (trend,) = find_trends([made_up_summary(run, bias=sign * 0.1 * run) for run in range(5)])
    assert f"`knee` is {side} than expected" in trend.detail


@pytest.mark.parametrize("statistic", ["error", "bias"])
def test_getting_better_is_no_trend(statistic):
    assert not find_trends([made_up_summary(n, **{statistic: 0.5 - n / 10}) for n in range(6)])


def test_wear_that_sets_in_late_is_found_in_a_long_series():
    runs = [made_up_summary(run, error=0.1 * max(run - 195, 0)) for run in range(200)]
    (trend,) = find_trends(runs)
    assert (trend.signal, "last 6 runs" in trend.detail) == ("knee", True)


def test_one_bad_run_in_the_middle_is_no_trend():
    assert not find_trends([made_up_summary(run, error=2.0 * (run == 5)) for run in range(8)])


@pytest.mark.parametrize("runs", [4, 8, 30])
@pytest.mark.parametrize("scatter", [0.02, 0.3])
def test_runs_that_only_scatter_seldom_show_a_trend(runs, scatter):
    signals = [f"signal_{number}" for number in range(20)]
    series = (
        [made_up_summary((seed, run), scatter=scatter, signals=signals) for run in range(runs)]
        for seed in range(100)
    )
    assert sum(bool(find_trends(each)) for each in series) <= 5


def test_too_few_runs_or_no_signals_show_nothing():
    assert not find_trends([made_up_summary(run, error=run) for run in range(3)])
    assert not find_trends([made_up_summary(run, signals=()) for run in range(9)])


@pytest.mark.parametrize(("clock", "found"), [(1.7e9, ["knee"]), (100.0, [])])
def test_runs_are_ordered_by_date_if_all_have_one_and_else_as_given(clock, found):
    runs = [replace(run, began=clock + day * 86_400) for day, run in enumerate(wearing())]
    overview = overview_of([*runs[::-1], Result("broken", error="not a bag")])
    assert named(trend for _, trend in overview.trends) == found


def test_each_robot_has_its_own_trends():
    results = [*wearing(rate=0), *wearing()]
    overview = overview_of(results, ["sound"] * 6 + ["worn"] * 6)
    assert [(robot, trend.signal) for robot, trend in overview.trends] == [("worn", "knee")]


@pytest.mark.parametrize(("robots", "runs"), [(2, 3), (5, 1), (4, 4)])
def test_the_robot_that_differs_is_named_and_no_other(robots, runs):
    owners = np.repeat(range(robots), runs).tolist()
    summaries = [made_up_summary(at, error=0.8 * (owner == 1)) for at, owner in enumerate(owners)]
    results = [made_up_result(seconds=1, summary=summary) for summary in summaries]
    odd, *rest = overview_of(results, list(map(str, owners))).robots
    assert (odd.name, named(odd.differences)) == ("1", ["knee"])
    assert not any(robot.differences for robot in rest)


def test_a_robot_differs_even_while_its_own_runs_spread_widely():
    worn, sound = overview_of([*wearing(rate=0.5), *wearing(rate=0)], ["a"] * 6 + ["b"] * 6).robots
    assert (named(worn.differences), sound.differences) == (["knee"], [])


@pytest.mark.parametrize(
    ("group_by", "names"),
    [
        ("Folder", ["unit_1/logs", "unit_22/logs"]),
        (r"unit_\d+", ["unit_1", "unit_22"]),
        (r"_(\d+)/", ["1", "22"]),
    ],
)
def test_robots_are_named_by_folder_or_pattern(group_by, names):
    assert robot_names([Path("unit_1/logs/a.mcap"), Path("unit_22/logs/a.mcap")], group_by) == names


@pytest.mark.parametrize(("group_by", "words"), [("*_a", "regular expression"), ("unit", "b.mcap")])
def test_a_pattern_that_names_no_robot_is_refused(group_by, words):
    with pytest.raises(MonitorError, match=words):
        robot_names([Path("unit/a.mcap"), Path("b.mcap")], group_by)
