"""What the analysis page plots of each robot's runs."""

from datetime import datetime, timezone
from typing import Any

import numpy as np

from ood_monitor.analysis.overview import Overview, Robot
from ood_monitor.analysis.result import Result
from ood_monitor.report.html import numbers

_SIGNALS = 4


def robot_plots(overview: Overview) -> list[dict[str, Any]]:
    """Return each robot's strangeness and worst signals by run, as the page's script reads them."""
    return [
        {
            "dated": robot.dated,
            "runs": [_run_name(overview.results[index], robot.dated) for index in robot.runs],
            "strangeness": numbers([run.strangeness for run in robot.runs.values()], 3),
            "signals": _worst_signals(robot),
        }
        for robot in overview.robots
    ]


def _run_name(result: Result, dated: bool) -> str:
    if not dated:
        return result.path
    return f"{datetime.fromtimestamp(result.began, timezone.utc):%Y-%m-%d %H:%M} UTC, {result.path}"


def _worst_signals(robot: Robot) -> list[dict[str, Any]]:
    """Choose the signals that were named, or else those with the largest errors in any run."""
    runs = list(robot.runs.values())
    means = np.array([run.means for run in runs])
    named = [(int(each.bias), each.column) for each in (*robot.trends, *robot.differences)]
    largest = [(0, column) for column in np.argsort(-means[:, 0].max(axis=0)).tolist()]
    return [
        {
            "label": f"{runs[0].columns[column].name}, {('error', 'bias')[row]}",
            "values": numbers(means[:, row, column], 3),
        }
        for row, column in list(dict.fromkeys(named or largest))[:_SIGNALS]
    ]
