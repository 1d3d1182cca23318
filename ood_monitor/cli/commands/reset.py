"""`ood-monitor reset`."""

import sys
from typing import Annotated

import typer

from ood_monitor.errors import MonitorError


def command(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[REASON]", help="Why the robot may go on.")
    ] = None,
    reason: Annotated[str, typer.Option(help="The same, as an option.")] = "",
    node: Annotated[str, typer.Option(help="The monitor's node, if several are running.")] = "",
) -> None:
    """Clear a running monitor's stop, and record why. The robot may then move at once."""
    reason = " ".join([reason, *(words or ())]).strip()
    if not reason and sys.stdin.isatty():
        reason = typer.prompt("Why may the robot go on?").strip()
    if not reason:
        raise MonitorError('Say why, for the log of resets: ood-monitor reset "cable replaced".')
    from ood_monitor.ros.monitor.console import reset

    accepted, answer = reset(node, reason)
    typer.echo(answer)
    raise typer.Exit(0 if accepted else 1)
