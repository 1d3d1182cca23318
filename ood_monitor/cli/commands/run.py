"""`ood-monitor run`."""

from typing import Annotated

import typer


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Report everything, and never ask for a stop.")
    ] = False,
) -> None:
    """Run the monitor node. Parameters and remappings follow --ros-args."""
    from ood_monitor.ros.monitor.node import run_monitor

    run_monitor({"model": model} | ({"shadow": True} if shadow else {}))
