"""`ood-monitor calibrate`."""

from typing import Annotated

import typer

from ood_monitor.cli import nominal


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
    recordings: nominal.Recordings,
    output: nominal.Output,
    false_stops_per_hour: Annotated[
        float | None, typer.Option(help=nominal.BUDGET_HELP, show_default="the model's")
    ] = None,
    start: nominal.Start = None,
    end: nominal.End = None,
    skip: nominal.Skips = None,
    include_unusual: nominal.IncludeUnusual = False,
    msg_path: nominal.MsgPaths = None,
) -> None:
    """Set new thresholds from nominal recordings that training did not use, with no refit."""
    from ood_monitor.evaluation.quick import checked_again, with_quick_check
    from ood_monitor.model.conditions import FILE as CONDITIONS
    from ood_monitor.model.folder import Model
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.calibration import calibrate, check_budget

    old = Model.load(model)
    nominal.check_output(output)
    if false_stops_per_hour is not None:
        check_budget(false_stops_per_hour)
    with show_progress() as report:
        data = nominal.read(
            recordings,
            old.description,
            skip,
            layout=old.layout,
            start=start,
            end=end,
            msg_paths=msg_path or (),
            report=report,
        )
        new = calibrate(old, data.runs, false_stops_per_hour, report, data.notes, include_unusual)
        if CONDITIONS in new.files:  # its sample holds every condition, and these recordings one
            new = checked_again(new, report)
        else:
            new = with_quick_check(new, list(data.runs.values()), report)
    nominal.deliver(new, output)
