"""`ood-monitor calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.cli import nominal
from ood_monitor.errors import MonitorError, printable


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
    recordings: Annotated[
        list[Path] | None, typer.Argument(help="Shadow recordings; DATASET@0-79 chooses episodes.")
    ] = None,
    marks: nominal.Marks = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The model folder to write.", show_default="MODEL"),
    ] = None,
    false_stops_per_hour: Annotated[
        float | None, typer.Option(help=nominal.BUDGET_HELP, show_default="the model's")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A robot.yaml, for its `limits`.")] = None,
    undo: Annotated[
        bool, typer.Option("--restore", help="Go back to the calibration before.")
    ] = False,
    start: nominal.Start = None,
    end: nominal.End = None,
    skip: nominal.Skips = None,
    msg_path: nominal.MsgPaths = None,
) -> None:
    """Add shadow recordings to the evidence behind a model's limit, without learning a fault."""
    from ood_monitor.analysis.replay import Options
    from ood_monitor.evaluation.learn import learn
    from ood_monitor.evaluation.outcomes import Marked, check_budget
    from ood_monitor.model.folder import SHIPPED, Model, find_model
    from ood_monitor.recordings.sources import find_recordings
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.calibration import restore

    old, folder = Model.load(model), output or find_model(model).resolve()
    if not output and folder.parent == SHIPPED.resolve():
        raise MonitorError(f"{model} is a shipped model. Give a folder for the result with -o.")
    nominal.check_output(folder)
    if undo:
        if recordings or marks or config or false_stops_per_hour:
            raise MonitorError("--restore takes only the model, and -o.")
        nominal.deliver(restore(old), folder)
        return
    budget = check_budget(false_stops_per_hour, old)
    only_settings = (config or false_stops_per_hour) and not (recordings or marks or skip)
    found = [] if only_settings else find_recordings(recordings or (), old.description)
    data = Marked.read(found, Options(start, end, msg_paths=msg_path or ()), marks, skip)
    with show_progress() as report:
        new, lines = learn(old, data, budget, config, report)
    nominal.deliver(new, folder)
    typer.echo("\n".join(map(printable, ["", *lines, *nominal.unused_marks(marks)])))
