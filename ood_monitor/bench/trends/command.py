"""`ood-monitor bench trends`."""

from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.bench.options import CACHE, Cache

_STEPS = 3000  # a minute
_TRAINING_RUNS, _HEALTHY_RUNS, _WEARING_RUNS = 10, 8, 5


def command(
    model: Annotated[
        Path | None, typer.Option(help="A model of `g1`. Default: train one on ten minutes.")
    ] = None,
    healthy: Annotated[int, typer.Option(min=0, max=100, help="Healthy series.")] = 20,
    knees: Annotated[int, typer.Option(min=0, max=100, help="Series with a wearing knee.")] = 10,
    cache: Cache = CACHE,
) -> None:
    """Count the series of runs of a simulated G1 in which `analyze` names a trend."""
    from ood_monitor.bench.streams import cached_model
    from ood_monitor.bench.tables import table
    from ood_monitor.bench.trends.measure import Series, first_named, rows
    from ood_monitor.model.folder import Model
    from ood_monitor.robot.description import gym_description
    from ood_monitor.robot.layout import gym_layout
    from ood_monitor.sim.environments import find_environment
    from ood_monitor.sim.rollout import rollout
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.fit import fit_model
    from ood_monitor.training.settings import Settings

    robot, folder = find_environment("g1"), cache.expanduser() / "trends"
    signals = robot.state_names, robot.action_names, robot.discrete, robot.rate
    settings = Settings(detectors=("dynamics",))  # trends read no other
    others = [joint for joint in robot.action_names if not joint.endswith("knee")]
    planned = [
        *(Series(at, _HEALTHY_RUNS) for at in range(healthy)),
        *(
            Series(100 + at, _WEARING_RUNS, ("left_knee", "right_knee")[at % 2])
            for at in range(knees)
        ),
        *(Series(200 + at, _WEARING_RUNS, joint) for at, joint in enumerate(others)),
    ]
    with show_progress() as report:

        def train() -> Model:
            runs = [rollout(robot, _STEPS, seed) for seed in range(_TRAINING_RUNS)]
            return fit_model(
                runs, gym_description(*signals), gym_layout(*signals), settings, report
            )

        trained = Model.load(model) if model else cached_model(folder / "g1", settings, train)
        named: dict[Series, list[str]] = {}
        for series in planned:
            report("Simulating and analysing series", len(named), len(planned))
            named[series] = first_named(trained, series.record(robot, _STEPS, folder))
    header = "Series", "How many", "With a trend", "With the worn joint first"
    typer.echo(table(header, rows(named)))
