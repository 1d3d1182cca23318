"""`ood-monitor watch`."""

from typing import Annotated

import typer


def command(
    node: Annotated[str, typer.Option(help="The monitor's node, if several are running.")] = "",
    once: Annotated[bool, typer.Option("--once", help="Print one view, and exit.")] = False,
) -> None:
    """Show a running monitor: its state, evidence, leading signals, rates and last events."""
    from ood_monitor.ros.monitor.console import watch

    watch(node, once)
