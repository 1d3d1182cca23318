"""`ood-monitor calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ood_monitor.cli import nominal
from ood_monitor.errors import MonitorError

if TYPE_CHECKING:
    from ood_monitor.model.folder import Model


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
    config: Annotated[
        Path | None, typer.Option(help="The model's robot.yaml with other `limits`.")
    ] = None,
) -> None:
    """Set new thresholds from nominal recordings that training did not use, with no refit."""
    from ood_monitor.model.folder import Model
    from ood_monitor.safety.limits import check_limits
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.calibration import calibrate, check_budget

    old = Model.load(model)
    old = _with_limits(old, config) if config else old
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
        broken = check_limits(old.description.limits, old.layout, list(data.runs.values()))
        notes = [*data.notes, *broken]
        new = calibrate(old, data.runs, false_stops_per_hour, report, notes, include_unusual)
    nominal.deliver(new, output)


def _with_limits(model: "Model", config: Path) -> "Model":
    from ood_monitor.model.folder import DESCRIPTION
    from ood_monitor.robot.description import dump_description, load_description

    limited = model.description.model_copy(
        update={"limits": (new := load_description(config)).limits}
    )
    if changed := [name for name, value in new if value != getattr(limited, name)]:
        raise MonitorError(
            f"{config}: `{changed[0]}` is not as in the model's {DESCRIPTION}. Only `limits` can "
            "change without training again."
        )
    return model.with_files({DESCRIPTION: dump_description(limited).encode()})
