"""`ood-monitor bench speed`."""

import os
import tempfile
from contextlib import nullcontext
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ood_monitor.bench import options

if TYPE_CHECKING:
    from ood_monitor.bench.speed.versions import Version
    from ood_monitor.bench.streams import Streams

_TRAINING_MINUTES = 10


class Part(str, Enum):
    """What can be measured."""

    STEP = "step"
    NODE = "node"
    TRAINING = "training"


def command(
    environments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ENV]...", help="Default: g1, humanoid. Training uses the first."),
    ] = None,
    part: Annotated[list[Part] | None, typer.Option(help="Only this; may be repeated.")] = None,
    against: Annotated[
        Path | None, typer.Option(help="A checkout of another version, to time beside this one.")
    ] = None,
    policies: options.Policies = None,
    quick: options.Quick = False,
    data: Annotated[Path | None, typer.Option(help="The data folder, which holds g1/.")] = None,
    cache: options.Cache = options.CACHE,
) -> None:
    """Time a step, the node and training, each beside its yardstick. Use a quiet machine."""
    from threadpoolctl import threadpool_limits

    from ood_monitor.bench.speed import measure, tables
    from ood_monitor.bench.speed.versions import Version
    from ood_monitor.bench.streams import Streams
    from ood_monitor.model.folder import Model
    from ood_monitor.sim.environments import find_environment

    if data:
        os.environ["OOD_MONITOR_DATA"] = str(data)
    parts, ours, other = part or list(Part), Version(), Version(against) if against else None
    chosen = map(find_environment, environments or ("g1", "humanoid"))
    streams = {env.name: Streams(env, policies, cache.expanduser()) for env in chosen}
    steps = options.QUICK_TRAINING_STEPS if quick else options.TRAINING_STEPS
    effort = options.QUICK_EFFORT if quick else 1.0

    if Part.STEP in parts:
        timed = {}
        for name, each in streams.items():
            model, run = Model.load(_model(ours, each, steps, effort)), each.run(steps, seed=1)
            rival = other and other.stepper(_model(other, each, steps, effort), run)
            with threadpool_limits(1), rival or nullcontext() as stepper:
                timed[name] = measure.measure_step(model, run, stepper)
        typer.echo(tables.step_table(timed) + "\n")
    if Part.NODE in parts:
        from ood_monitor.bench.speed.node import measure_node

        nodes = {
            name: measure_node(
                _model(ours, each, steps, effort), each.run(steps, seed=1), 0.5 if quick else 3.0
            )
            for name, each in streams.items()
        }
        typer.echo(tables.node_table(nodes) + "\n")
    if Part.TRAINING in parts:
        first = next(iter(streams.values()))
        env = first.environment
        run = first.run(steps if quick else round(60 * _TRAINING_MINUTES * env.rate), seed=0)
        with tempfile.TemporaryDirectory() as folder:
            costs = [
                version.train(env, run, Path(folder, str(at)), effort)
                for at, version in enumerate(filter(None, (ours, other)))
            ]
        typer.echo(tables.training_table(f"{len(run):,} steps of {env.name}", costs))


def _model(version: "Version", streams: "Streams", steps: int, effort: float) -> Path:
    """Return the folder of the default model that `version` trains."""
    from ood_monitor.bench.version import code_version

    code = code_version(version.checkout / "ood_monitor")
    folder = streams.folder / f"speed-{steps}-{effort:g}-{code[:8]}"
    if not folder.is_dir():
        version.train(streams.environment, streams.run(steps, seed=0), folder, effort)
    return folder
