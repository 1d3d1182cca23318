"""`ood-monitor bench causes`."""

from typing import Annotated

import typer

from ood_monitor.bench import options

_ROBOTS = ("g1", "arm", "hopper", "halfcheetah", "ant")


def command(
    environments: Annotated[
        list[str] | None, typer.Argument(metavar="[ENV]...", help=f"Default: {', '.join(_ROBOTS)}.")
    ] = None,
    rounds: Annotated[
        int | None,
        typer.Option(min=1, max=100, help="Of faults. Default: 8 for g1 and arm, else 2."),
    ] = None,
    seed: options.Seed = 1,
    policies: options.Policies = None,
    cache: options.Cache = options.CACHE,
) -> None:
    """Measure whether stops name the right fault, and whether a G1's falls are critical in time."""
    from ood_monitor.bench.causes.measure import measure
    from ood_monitor.bench.causes.tables import cause_table, severity_table
    from ood_monitor.bench.streams import Streams
    from ood_monitor.sim.environments import find_environment
    from ood_monitor.terminal import show_progress

    results = {}
    with show_progress() as report:
        for robot in [find_environment(name) for name in environments or _ROBOTS]:
            count = rounds or (8 if robot.servos else 2)
            streams = Streams(robot, None if robot.servos else policies, cache.expanduser())
            results[robot.name] = measure(streams, count, seed, report)
    typer.echo(cause_table(results))
    if "g1" in results:
        typer.echo("\n" + severity_table(results["g1"]))
