"""`ood-monitor bench detection`."""

from dataclasses import replace
from typing import Annotated

import typer

from ood_monitor.bench import options


def command(
    environments: Annotated[
        list[str] | None, typer.Argument(metavar="[ENV]...", help="Default: all five.")
    ] = None,
    policies: options.Policies = None,
    quick: options.Quick = False,
    cache: options.Cache = options.CACHE,
    nominal_steps: Annotated[
        int | None, typer.Option(min=1000, help="On which false stops are counted.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(min=50, help="Steps of each fault.")] = None,
) -> None:
    """Measure the default monitor's AUC, false stops and delay on simulated faults."""
    from ood_monitor.bench.detection import tables
    from ood_monitor.bench.detection.measure import Case, Protocol, Sizes
    from ood_monitor.bench.papers.published import EDSVM_ENVIRONMENTS, edsvm_figure
    from ood_monitor.bench.streams import Streams
    from ood_monitor.sim.environments import find_environment
    from ood_monitor.terminal import show_progress

    sizes = Sizes(4000, 10_000, 10_000, 10_000, 2, 600, options.QUICK_EFFORT) if quick else Sizes()
    sizes = replace(sizes, nominal=nominal_steps or sizes.nominal, horizon=horizon or sizes.horizon)
    chosen = [find_environment(name) for name in environments or EDSVM_ENVIRONMENTS]
    cases: dict[tuple[str, str], Case] = {}
    nominal = {}
    with show_progress() as report:
        for environment in chosen:
            name = environment.name
            protocol = Protocol(Streams(environment, policies, cache.expanduser()), sizes, report)
            if name in EDSVM_ENVIRONMENTS:
                cases |= {(name, kind): protocol.case(kind) for kind in ("semantic", "noise")}
            nominal[name] = protocol.nominal()
    paper = {(name, kind): float(edsvm_figure(f"edsvm {kind}", name)) for name, kind in cases}
    if cases:
        typer.echo(tables.case_table(cases, paper) + "\n")
    typer.echo(tables.nominal_table(nominal))
