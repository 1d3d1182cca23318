"""`ood-monitor bench adaptation`."""

from typing import Annotated

import typer

from ood_monitor.bench import options

_SEEDS = (2,)  # the method was developed on seed 1, and the simulator's model has seed 0


def command(
    seed: Annotated[
        list[int] | None, typer.Option(min=1, help="May be repeated.", show_default="2")
    ] = None,
    effort: Annotated[float, typer.Option(min=0.01, max=100, help="As in train.")] = 0.3,
    cache: options.Cache = options.CACHE,
) -> None:
    """Measure `adapt` and `adapt --add` on the simulated G1, against `calibrate` and `train`."""
    from ood_monitor.bench.adaptation.measure import measure, outcome_table
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.settings import Settings

    settings = Settings(effort=effort, edsvm_trials=3)
    folder = cache.expanduser() / "adaptation"
    with show_progress() as report:
        outcomes = [o for each in seed or _SEEDS for o in measure(each, settings, folder, report)]
    typer.echo(outcome_table(outcomes))
