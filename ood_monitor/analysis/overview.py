"""What recordings show together: their order, their ranking, trends, and the robot that differs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from ood_monitor.analysis.result import Result, Summary
from ood_monitor.analysis.trends import FEWEST_RUNS, Trend, find_differences, find_trends
from ood_monitor.errors import MonitorError

_DATED = 1e9  # seconds: a clock that reads less counts from a boot or a simulator's start


@dataclass(frozen=True)
class Robot:
    """One robot's runs. Recordings that are not grouped are all of one robot, with no name."""

    name: str
    runs: dict[int, Summary]  # by index of the result, oldest first
    dated: bool  # that order is by recording time; else as given
    trends: list[Trend]
    differences: list[Trend]  # from the other robots

    @property
    def strangeness(self) -> float:
        """The median of its runs'."""
        return median(run.strangeness for run in self.runs.values())


@dataclass(frozen=True)
class Overview:
    """A whole analysis. Recordings in which nothing was scored are in `results` alone."""

    results: Sequence[Result]
    names: Sequence[str]  # of each result's robot
    robots: list[Robot]  # strangest first
    ranks: dict[int, int]  # from 1, by index of the result, strangest first

    @property
    def trends(self) -> list[tuple[str, Trend]]:
        """Every robot's, with its name, strongest first."""
        named = [(robot.name, trend) for robot in self.robots for trend in robot.trends]
        return sorted(named, key=lambda pair: -pair[1].size)

    @property
    def compared(self) -> bool:
        """Whether any robot has enough runs, and the model any residuals, to look for trends."""
        return any(
            len(robot.runs) >= FEWEST_RUNS and any(run.columns for run in robot.runs.values())
            for robot in self.robots
        )

    @property
    def exit_status(self) -> int:
        """2 if any recording failed, else 1 if any stopped, else 0."""
        if any(result.error for result in self.results):
            return 2
        return int(any(result.stops for result in self.results))


def robot_names(paths: Sequence[Path], group_by: str) -> list[str]:
    """Name each recording's robot: by its folder, or by what a pattern finds in its path."""
    if group_by.lower() == "folder":
        return _folder_names([path.absolute().parent for path in paths])
    try:
        pattern = re.compile(group_by)
    except re.error as error:
        raise MonitorError(
            f"--group-by {group_by}: that is neither `folder` nor a regular expression ({error})."
        ) from error
    names = []
    for path in paths:
        found = pattern.search(str(path))
        if not (name := found and found[min(pattern.groups, 1)]):
            raise MonitorError(
                f"--group-by {group_by}: it finds no name in {path}. "
                "Give `folder`, or a pattern for the robot's name, such as 'unit_\\d+'."
            )
        names.append(name)
    return names


def _folder_names(folders: Sequence[Path]) -> list[str]:
    """Use as few of each folder's last parts as tell the folders apart."""
    distinct = set(folders)
    depth = 1
    while len({folder.parts[-depth:] for folder in distinct}) < len(distinct):
        depth += 1
    return [str(Path(*folder.parts[-depth:])) for folder in folders]


def overview_of(results: Sequence[Result], names: Sequence[str] = ()) -> Overview:
    """Compare the results. `names` gives each one's robot."""
    names = names or [""] * len(results)
    scored = {index: result.summary for index, result in enumerate(results) if result.summary}
    groups: dict[str, list[int]] = {}
    for index in scored:
        groups.setdefault(names[index], []).append(index)
    robots = []
    for name, indices in groups.items():
        if dated := all(results[index].began > _DATED for index in indices):
            indices.sort(key=lambda index: results[index].began)
        runs = {index: scored[index] for index in indices}
        own, others = list(runs.values()), [scored[at] for at in scored if at not in runs]
        found = find_trends(own, len(groups)), find_differences(own, others, len(groups))
        robots.append(Robot(name, runs, dated, *found))
    robots.sort(key=lambda robot: -robot.strangeness)
    ranking = sorted(scored, key=lambda index: -scored[index].strangeness)
    return Overview(results, names, robots, {index: at for at, index in enumerate(ranking, 1)})
