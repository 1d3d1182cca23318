"""`ood-monitor bench speed`."""

import tempfile
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.bench import options
from ood_monitor.bench.robots.command import DATA, Data


class Part(str, Enum):
    """What can be measured."""

    STEP = "step"
    NODE = "node"
    TRAINING = "training"


def command(
    environments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ENV]...", help="Default: halfcheetah, cartpole, humanoid."),
    ] = None,
    part: Annotated[list[Part] | None, typer.Option(help="Only this; may be repeated.")] = None,
    policies: options.Policies = None,
    quick: options.Quick = False,
    data: Data = DATA,
    cache: options.Cache = options.CACHE,
) -> None:
    """Time a step, the node and training, each beside its yardstick. Use a quiet machine."""
    from threadpoolctl import threadpool_limits

    from ood_monitor.bench.speed import measure, tables
    from ood_monitor.bench.streams import Streams
    from ood_monitor.sim.environments import find_environment
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.settings import Settings

    chosen = map(find_environment, environments or ("halfcheetah", "cartpole", "humanoid"))
    streams = {env.name: Streams(env, policies, cache.expanduser()) for env in chosen}
    steps = options.QUICK_TRAINING_STEPS if quick else options.TRAINING_STEPS
    settings = Settings(effort=options.QUICK_EFFORT if quick else 1.0)
    with show_progress() as report:
        models = {name: each.model(steps, settings, report) for name, each in streams.items()}
        runs = {name: each.run(steps, seed=1) for name, each in streams.items()}

    parts = part or list(Part)
    if Part.STEP in parts:
        timed = {}
        for name, each in streams.items():
            pipeline = data / "edsvm-reference" / f"{each.environment.id}.pkl"
            with threadpool_limits(1):
                timed[name] = measure.measure_step(models[name], runs[name], pipeline)
        typer.echo(tables.step_table(timed) + "\n")
    if Part.NODE in parts:
        from ood_monitor.bench.speed.node import measure_node

        nodes = {}
        for name, model in models.items():
            with tempfile.TemporaryDirectory() as folder:
                model.save(Path(folder))
                nodes[name] = measure_node(Path(folder), runs[name], 0.5 if quick else 3.0)
        typer.echo(tables.node_table(nodes) + "\n")
    if Part.TRAINING in parts:
        name, first = next(iter(streams.items()))
        costs = {size: measure.measure_training(first, size) for size in (steps, 10 * steps)}
        typer.echo(tables.training_table(name, costs))
