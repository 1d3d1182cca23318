"""`ood-monitor demo`."""

from typing import Annotated

import typer

from ood_monitor.errors import MonitorError

_NOMINAL_SECONDS = 3


def command(
    environment: Annotated[
        str, typer.Argument(metavar="ENV", help="cartpole, pendulum, lunarlander, hopper or arm.")
    ] = "cartpole",
    fault: Annotated[str | None, typer.Option(help="Another fault, such as noise=0.01.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the environment.")] = 0,
) -> None:
    """Watch the monitor stop a simulated robot. Exit 1 if the stop comes early, or never."""
    from ood_monitor.ros.demo.cases import demo_cases
    from ood_monitor.ros.demo.run import Scenario, run_demo
    from ood_monitor.sim.environments import find_environment
    from ood_monitor.sim.faults import parse_fault

    found, cases = find_environment(environment), demo_cases()
    if found.name not in cases:
        raise MonitorError(f"No monitor ships for {found.name}. Choose from: {', '.join(cases)}.")
    case = cases[found.name]
    fault = str(parse_fault(fault or case["fault"], found))
    scenario = Scenario(found, fault, round(_NOMINAL_SECONDS * found.rate), seed, case.get("gate"))
    raise typer.Exit(0 if run_demo(scenario, typer.echo) else 1)
