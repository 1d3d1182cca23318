"""`ood-monitor connect`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.cli import nominal
from ood_monitor.errors import MonitorError


def command(
    model: Annotated[str, typer.Argument(help="A model trained from a data set or arrays.")],
    topics: Annotated[Path, typer.Argument(help="A robot.yaml with a topic for each signal.")],
    output: nominal.Output,
) -> None:
    """Copy a model so that it reads ROS topics, for `run`, `gate` and `doctor`."""
    from ood_monitor.inputs.learning.topics import layout_for_topics
    from ood_monitor.model.folder import DESCRIPTION, Model
    from ood_monitor.robot.description import dump_description, load_description
    from ood_monitor.safety.limits import Limits

    trained, description = Model.load(model), load_description(topics)
    if description.tabular:
        raise MonitorError(f"{topics}: give each source a `topic` and `fields`, not `columns`.")
    try:
        layout = layout_for_topics(trained.layout, description)
    except MonitorError as error:
        raise MonitorError(f"{topics}: {error}") from error
    limits = (*trained.description.limits, *description.limits)
    Limits(limits, layout)
    text = dump_description(description.model_copy(update={"limits": limits}))
    copy = replace(trained, manifest=trained.manifest.model_copy(update={"layout": layout}))
    copy.with_files({DESCRIPTION: text.encode()}).save(output)
    typer.echo(f"Wrote {output}. It reads {', '.join(description.topics)}.")
