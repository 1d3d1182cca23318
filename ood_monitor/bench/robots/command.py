"""`ood-monitor bench robots`."""

from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.bench import options
from ood_monitor.errors import MonitorError

DATA = Path("../shared")
Data = Annotated[
    Path,
    typer.Option(envvar="OOD_MONITOR_DATA", help="The folder of recordings/ and logs/."),
]


def command(
    robots: Annotated[
        list[str] | None, typer.Argument(metavar="[ROBOT]...", help="Default: all six.")
    ] = None,
    data: Data = DATA,
    cache: options.Cache = options.CACHE,
    seeds: Annotated[int, typer.Option(min=1, max=20, help="Models for each split.")] = 3,
    effort: options.Effort = None,
) -> None:
    """Measure stops and warnings on recordings of real robots, beside a plain baseline."""
    from ood_monitor.bench.robots.measure import (
        BUDGET,
        Outcomes,
        claim_table,
        measure_robot,
        outcome_table,
    )
    from ood_monitor.bench.robots.sets import ROBOTS
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.settings import Settings

    chosen = [robot.lower() for robot in robots or ROBOTS]
    if unknown := [robot for robot in chosen if robot not in ROBOTS]:
        raise MonitorError(f"{unknown[0]}: no such robot. Choose from: {', '.join(ROBOTS)}.")
    settings = Settings(false_stops_per_hour=BUDGET, effort=effort or 1.0)
    outcomes: Outcomes = {}
    with show_progress() as report:
        for robot in chosen:
            outcomes |= measure_robot(robot, data, cache.expanduser(), settings, seeds, report)
    typer.echo(f"{outcome_table(outcomes)}\n\n{claim_table(outcomes)}")
