"""`ood-monitor doctor`."""

from typing import Annotated

import typer

from ood_monitor.errors import MonitorError

_LONGEST = 60  # seconds; every message heard is kept


def command(
    model: Annotated[str, typer.Argument(help="A model folder or a shipped model's name.")],
    seconds: Annotated[int, typer.Option(min=1, max=_LONGEST, help="How long to listen.")] = 3,
    reactions: Annotated[
        str,
        typer.Option(metavar="FILE", help="Also check this reactions file, with no gate running."),
    ] = "",
) -> None:
    """Check the live ROS graph against a model, and say what to change. Exit 1 on a problem.

    Give it the monitor's own namespace, remappings and use_sim_time, after --ros-args.
    """
    from ood_monitor.model.folder import Model
    from ood_monitor.ros.doctor.node import look
    from ood_monitor.ros.doctor.signals import diagnose
    from ood_monitor.ros.doctor.wiring import PROBLEM

    loaded = Model.load(model)
    if loaded.description.tabular:
        raise MonitorError(
            f"{model}: this model reads table columns, not topics. Train one on a bag."
        )
    types = {each.topic: each.message_type for each in loaded.layout.sources}
    sighting = look(types, seconds, reactions)
    findings = diagnose(loaded.description, loaded.layout, loaded.hash, sighting)
    for level, text in findings:
        # Joint names and details come from the graph, and must not drive the terminal.
        typer.echo(f"{level:8} {''.join(c if c.isprintable() else '?' for c in text)}")
    problems = sum(finding.level == PROBLEM for finding in findings)
    typer.echo(f"\nProblems to mend: {problems}." if problems else "\nNo problems found.")
    raise typer.Exit(1 if problems else 0)
