"""`ood-monitor bench robots`."""

from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.bench import options

DATA = Path("../shared")
Data = Annotated[
    Path,
    typer.Option(envvar="OOD_MONITOR_DATA", help="The folder of recordings/ and edsvm-reference/."),
]


def command(data: Data = DATA, cache: options.Cache = options.CACHE) -> None:
    """Measure stops on recorded Crazyflie flights and Husky runs."""
    from ood_monitor.bench.robots.measure import BUDGET, NOMINAL, measure_robot, outcome_table
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.settings import Settings

    settings, outcomes = Settings(false_stops_per_hour=BUDGET), []
    with show_progress() as report:
        for robot in NOMINAL:
            outcomes += measure_robot(robot, data, cache.expanduser(), settings, report)
    typer.echo(outcome_table(outcomes))
