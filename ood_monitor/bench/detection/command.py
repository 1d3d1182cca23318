"""`ood-monitor bench detection`."""

from typing import Annotated

import typer

from ood_monitor.bench import options

_BLAMED = ("hopper", "halfcheetah", "ant")


def command(
    environments: Annotated[
        list[str] | None, typer.Argument(metavar="[ENV]...", help="Default: all six.")
    ] = None,
    policies: options.Policies = None,
    quick: options.Quick = False,
    cache: options.Cache = options.CACHE,
) -> None:
    """Measure the default monitor's AUC, false stops, delay and blame on simulated faults."""
    from ood_monitor.bench.detection import tables
    from ood_monitor.bench.detection.measure import Case, Protocol, Sizes
    from ood_monitor.bench.papers.published import EDSVM_ENVIRONMENTS, edsvm_figure
    from ood_monitor.bench.streams import Streams
    from ood_monitor.sim.environments import find_environment
    from ood_monitor.terminal import show_progress

    sizes = Sizes(4000, 10_000, 10_000, 10_000, 2, 600, options.QUICK_EFFORT) if quick else Sizes()
    chosen = [find_environment(name) for name in environments or (*EDSVM_ENVIRONMENTS, "ant")]
    cases: dict[tuple[str, str], Case] = {}
    nominal, blame = {}, {}
    with show_progress() as report:
        for environment in chosen:
            name = environment.name
            protocol = Protocol(Streams(environment, policies, cache.expanduser()), sizes, report)
            if name in EDSVM_ENVIRONMENTS:
                cases |= {(name, kind): protocol.case(kind) for kind in ("semantic", "noise")}
            if name in _BLAMED:
                blame[name] = protocol.blame()
            if name in EDSVM_ENVIRONMENTS or name not in _BLAMED:
                nominal[name] = protocol.nominal()
    paper = {(name, kind): float(edsvm_figure(f"edsvm {kind}", name)) for name, kind in cases}
    if cases:
        typer.echo(tables.case_table(cases, paper) + "\n")
    if nominal:
        typer.echo(tables.nominal_table(nominal) + "\n")
    if blame:
        typer.echo(tables.blame_table(blame))
