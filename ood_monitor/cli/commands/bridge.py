"""`ood-monitor bridge`."""

from typing import Annotated

import typer


def command(
    environment: Annotated[str, typer.Argument(metavar="ENV", help="Such as cartpole or hopper.")],
    policy: Annotated[
        str | None, typer.Option(help="An ONNX policy, in place of the shipped one.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the environment.")] = None,
    fault: Annotated[str | None, typer.Option(help="Such as gain=0.7 or noise=0.01.")] = None,
    fault_at: Annotated[int | None, typer.Option(help="The fault's first step.")] = None,
    speed: Annotated[
        float | None,
        typer.Option(
            help="Times real time. Above 1, or at 0 for no limit, each verdict is awaited."
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Exit after this many steps.")] = None,
) -> None:
    """Publish a simulated robot on /gym/state and /gym/action. It halts on a stop.

    The arm and the G1 obey a gate instead, if there is one: see docs/ros.md.
    """
    from ood_monitor.ros.bridge.node import run_bridge

    options = {
        "environment": environment,
        "policy": policy,
        "seed": seed,
        "fault": fault,
        "fault_at": fault_at,
        "speed": speed,
        "steps": steps,
    }
    run_bridge({name: value for name, value in options.items() if value is not None})
