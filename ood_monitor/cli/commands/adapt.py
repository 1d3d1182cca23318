"""`ood-monitor adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.cli import nominal
from ood_monitor.errors import MonitorError, printable

_MODELS = "the model's"


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
    recordings: nominal.Recordings,
    output: nominal.Output,
    config: Annotated[
        Path | None, typer.Option(help="The new robot's robot.yaml.", show_default=_MODELS)
    ] = None,
    add: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Accept one more condition, and keep the old ones."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="SIGNAL", help="It may be absent, or look unlike the model's."),
    ] = None,
    false_stops_per_hour: Annotated[
        float | None, typer.Option(help=nominal.BUDGET_HELP, show_default=_MODELS)
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, help="As in train.", show_default=_MODELS)
    ] = None,
    effort: Annotated[
        float | None, typer.Option(min=0.01, max=100, help="As in train.", show_default=_MODELS)
    ] = None,
    skip: nominal.Skips = None,
    include_unusual: nominal.IncludeUnusual = False,
    start: nominal.Start = None,
    end: nominal.End = None,
    msg_path: nominal.MsgPaths = None,
) -> None:
    """Move a model to another robot, or with --add accept one more condition, such as a payload."""
    from ood_monitor.model.folder import Model
    from ood_monitor.robot.description import load_description

    old, description = Model.load(model), load_description(config) if config else None
    nominal.check_output(output)
    if allow and add is not None:
        raise MonitorError("--allow is for moving a model. With --add, the signals stay the same.")
    from ood_monitor.adaptation.job import Job, add_to, move_to  # torch takes seconds
    from ood_monitor.adaptation.move import settings_of
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.settings import check_settings
    from ood_monitor.training.stretches import Stretch

    settings = settings_of(
        old,
        false_stops_per_hour=false_stops_per_hour,
        seed=seed,
        effort=effort,
        include_unusual=include_unusual,
    )
    check_settings(settings)
    skips = [Stretch.parse(text) for text in skip or ()]
    with show_progress() as report:
        job = Job(old, recordings, description, settings, skips, start, end, msg_path or (), report)
        new, lines = move_to(job, allow or ()) if add is None else add_to(job, add.strip())
    nominal.deliver(new, output)
    typer.echo("\n".join(map(printable, ["", *lines])))
